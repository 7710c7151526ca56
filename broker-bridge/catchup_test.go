package bridge_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/internal/testkit"
)

func TestTheLatestStateIsCaughtUpAfterAStop(t *testing.T) {
	r := newRig(t)
	r.trigger().Attributes = []string{"flow"}
	r.write(plain("urn:idle", 1), plain("urn:changed", 1), result("urn:idle:judge", "e", 4), result("urn:changed:judge", "e", 4))
	r.start().write(plain("urn:notified", 1))
	expect(t, r.flows(1), "urn:notified=1")
	r.stop()
	r.write(plain("urn:changed", 2), plain("urn:new", 1), result("urn:changed:judge", "e", 7), `{"id":"urn:idle","type":"Machine","unwatched":1}`)
	got := r.start().flows(3)
	slices.Sort(got)
	expect(t, got, "urn:changed:judge=7", "urn:changed=2", "urn:new=1")

	r.post("late", plain("urn:changed", 2)) // the catch-up has overtaken it
	r.post("next", plain("urn:changed", 2))
	expect(t, r.flows(4), "urn:changed=2")
}

func TestAnOvertakenNotificationLeavesTheLatestStateLast(t *testing.T) {
	r := newRig(t)
	r.trigger().Backfill = true
	r.write(plain("urn:a", 2))
	r.start().flows(1)
	r.post("late", plain("urn:a", 1), plain("urn:a", 2))
	expect(t, r.flows(2), "urn:a=1", "urn:a=2")
}

func TestAMachineOfAnUnlistedGatewayIsCaughtUpOnceTheOthersHaveAnswered(t *testing.T) {
	r := newRig(t)
	g := r.addGateway()
	r.start().write(machine("urn:a", "e", 1))
	r.keys(1)
	r.stop()
	g.away.Store(true)
	r.write(machine("urn:a", "e", 2), plain("urn:b", 1))
	expect(t, r.start().flows(1), "urn:b=1")
	g.away.Store(false)
	expect(t, r.keys(2), "a/e/2")
}

func TestBackfillBeginsWithThePresentState(t *testing.T) {
	r := newRig(t)
	r.trigger().Backfill, r.trigger().Q = true, "flow>1"
	r.write(plain("urn:a", 1), plain("urn:b", 2))
	expect(t, r.start().flows(1), "urn:b=2")
}

func TestAFailedNotificationIsCaughtUpWithoutAPause(t *testing.T) {
	r := newRig(t).start()
	handler := r.handler.Swap(nil)
	r.write(plain("urn:a", 1))
	expect(t, r.flows(1), "urn:a=1")

	testkit.Await(t, "the pause", func() bool {
		r.write(plain("urn:a", 1))
		return strings.Contains(r.log.String(), "had paused the subscription")
	})
	r.handler.Store(handler)
	r.write(plain("urn:a", 2))
	testkit.Await(t, "the change", func() bool { return slices.Contains(r.flows(2), "urn:a=2") })
}

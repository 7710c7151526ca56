package alarm_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/functions/wildfire"
	"github.com/pipit-fn/pipit/functions/wildfire/detect"
	"github.com/pipit-fn/pipit/functions/wildfire/filter"
	"github.com/pipit-fn/pipit/functions/wildfire/preprocess"
	"github.com/pipit-fn/pipit/internal/firetest"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/faastest"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// scene returns the findings in an image of 30 m pixels, of which the first of its top row burn.
func scene(t *testing.T, burning int, easting float64) wildfire.Findings {
	t.Helper()
	file := firetest.Landsat(image.Pt(32, 32), 10, func(x, y int) firetest.Counts {
		if y == 0 && x < burning {
			return firetest.Hot
		}
		return firetest.Ground
	})
	file.Tags = firetest.Placed(32610, easting, 4200000, 30)
	findings, err := faastest.Step[wildfire.Findings](faastest.New(t, faas.Bundle(preprocess.New(), filter.New(), detect.New())), file.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	return findings
}

func (p *plant) show(f wildfire.Findings) alarm.Outcome {
	p.t.Helper()
	outcome, err := faastest.Step[alarm.Outcome](p.Harness, f)
	if err != nil {
		p.t.Fatal(err)
	}
	return outcome
}

func TestAFireIsOneIncidentWithItsAreaAndPlace(t *testing.T) {
	hook := newReceiver(t, http.StatusOK)
	p := newPlant(t, "clearAfter", "2", "webhook", hook.url)
	var got []string
	for _, burning := range []int{0, 2, 5, 0, 3, 0, 0, 0, 1} {
		if id := p.show(scene(t, burning, 500000)).Alarm; id == "" {
			got = append(got, "-")
		} else {
			p.last = p.held(id)
			got = append(got, fmt.Sprintf("%.1s%d:%.0f", p.last.Status, p.last.Incident, *p.last.Area/900))
		}
	}
	if got, want := strings.Join(got, " "), "- r1:2 r1:5 r1:5 r1:3 r1:3 c1:3 - r2:1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	hook.expect(t, 3, "raised1 cleared1 raised2")

	e, _ := p.Broker().Entity(t.Context(), p.last.ID)
	if at := p.last.Centre.Coordinates; e.Attributes["location"].Kind != ngsild.GeoProperty || len(p.last.Location.Coordinates) != 1 ||
		fmt.Sprintf("%.2f", at) != "[-123.00 37.95]" || e.Attributes["area"].UnitCode != "MTK" || p.last.Source != p.EntityID {
		t.Errorf("at %v: %+v", at, e)
	}
}

func TestAnImageThatCouldShowNoFireClearsNone(t *testing.T) {
	p, empty := newPlant(t, "clearAfter", "1"), scene(t, 0, 500000)
	empty.Image.Blind = wildfire.Empty
	id := p.show(scene(t, 2, 500000)).Alarm
	if p.show(empty); p.held(id).Status != alarm.Raised {
		t.Errorf("got %+v", p.held(id))
	}
	if p.show(scene(t, 0, 500000)); p.held(id).Status != alarm.Cleared {
		t.Errorf("a clear view leaves %+v", p.held(id))
	}
}

func TestAFireElsewhereIsAnotherAlarm(t *testing.T) {
	p := newPlant(t)
	here := p.show(scene(t, 2, 500000)).Alarm
	if err := p.command(alarm.Command{Action: alarm.Acknowledge, Alarm: here}); err != nil {
		t.Fatal(err)
	}
	if there := p.show(scene(t, 2, 600000)).Alarm; p.held(there).Status != alarm.Raised || p.held(here).Status != alarm.Acknowledged {
		t.Errorf("got %+v and %+v", p.held(here), p.held(there))
	}
}

func TestAnImageWithoutASourceRaisesOneAlarm(t *testing.T) {
	p, fire := newPlant(t), scene(t, 2, 500000)
	p.EntityID = ""
	if got := p.show(scene(t, 0, 500000)); got.Fire || got.Alarm != "" {
		t.Errorf("without fire: %+v", got)
	}
	id := p.show(fire).Alarm
	if err := p.command(alarm.Command{Action: alarm.Clear, Alarm: id}); err != nil {
		t.Fatal(err)
	}
	if p.show(fire).Alarm != id || p.held(id).Status != alarm.Cleared || !strings.HasPrefix(id, "urn:ngsi-ld:Image:") {
		t.Errorf("the same file again leaves %+v", p.held(id))
	}

	after := newPlant(t)
	cleared, err := p.Broker().Entity(t.Context(), id)
	if err = errors.Join(err, after.Broker().Replace(t.Context(), cleared)); err != nil {
		t.Fatal(err)
	}
	if after.EntityID = ""; after.show(fire).Alarm != id || after.held(id).Status != alarm.Cleared {
		t.Errorf("once the state is lost, it leaves %+v", after.held(id))
	}
}

func TestASourceMustBeAnEntity(t *testing.T) {
	p := newPlant(t)
	p.EntityID = "tower 3"
	_, err := faastest.Step[alarm.Outcome](p.Harness, scene(t, 2, 500000))
	testkit.WantError(t, err, "status 422: the image's source")
}

// sendFire calls the step as a workflow's caller would, with one key however often it tries.
func (s *site) sendFire(status int) {
	s.t.Helper()
	s.sendImage(scene(s.t, 2, 500000), status)
}

func (s *site) sendImage(findings wildfire.Findings, status int) {
	s.t.Helper()
	value, _ := findings.EncodeState()
	stored, err := s.steps.Write(s.t.Context(), host.StepOutput{Function: detect.Name, Value: value})
	if err != nil {
		s.t.Fatal(err)
	}
	header := http.Header{host.HeaderStateKey: {stored.Key}, host.HeaderIdempotencyKey: {"image-1"}, host.HeaderEntity: {"urn:tower"}}
	if resp := s.instance.Invoke(s.t.Context(), host.Request{Header: header.Get}); resp.Status != status {
		s.t.Errorf("got %d %s, want %d", resp.Status, resp.Body, status)
	}
}

func TestAFireIsToldWhileTheBrokerIsDown(t *testing.T) {
	hook := newReceiver(t, http.StatusOK)
	s := newSite(t, hook.url, func(string) int { return http.StatusNoContent })
	s.down.Store(true)
	s.sendFire(http.StatusServiceUnavailable)
	hook.expect(t, 1, "raised1")
	s.down.Store(false)
	s.sendFire(http.StatusOK)
	if hook.expect(t, 1, "raised1"); !s.holds(alarm.Raised) {
		t.Error("the repeat did not write the alarm")
	}
}

func TestAnImageWithoutFireNeedsNoBroker(t *testing.T) {
	s := newSite(t, "", func(string) int { return http.StatusNoContent })
	s.down.Store(true)
	s.sendImage(scene(t, 0, 500000), http.StatusOK)
}

func TestAFireFailsItsCallUntilTheWebhookHasIt(t *testing.T) {
	t.Parallel()
	hook := newReceiver(t, http.StatusBadGateway)
	s := newSite(t, hook.url, func(string) int { return http.StatusNoContent })
	if s.sendFire(http.StatusServiceUnavailable); !s.holds(alarm.Raised) {
		t.Error("the broker waits for the webhook")
	}
	hook.answer(http.StatusOK)
	s.sendFire(http.StatusOK)
	hook.expect(t, 5, "raised1")
}

func TestAnOutlineThatTheBrokerRefusesGivesWayToTheCentre(t *testing.T) {
	s := newSite(t, "", func(body string) int {
		if strings.Contains(body, "MultiPolygon") {
			return http.StatusBadRequest
		}
		return http.StatusNoContent
	})
	s.sendFire(http.StatusOK)
	var batch []json.RawMessage
	if err := json.Unmarshal([]byte(s.written), &batch); err != nil {
		t.Fatal(err)
	}
	if a, err := alarm.Parse(batch[0]); err != nil || a.Centre == nil || a.Location != nil || a.Status != alarm.Raised {
		t.Errorf("got %s, %v", s.written, err)
	}
}

func TestAFireTooLargeForTheWebhookGoesWithoutItsOutline(t *testing.T) {
	hook := newReceiver(t, http.StatusOK)
	strict := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		if req.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte("MultiPolygon")) {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		} else {
			hook.ServeHTTP(w, req)
		}
	}))
	t.Cleanup(strict.Close)
	p := newPlant(t, "webhook", strict.URL)
	id := p.show(scene(t, 2, 500000)).Alarm
	if hook.expect(t, 1, "raised1"); t.Failed() || hook.taken[0].Alarm.Centre == nil || p.held(id).Location == nil {
		t.Errorf("the webhook has %+v, and the broker %+v", hook.taken, p.held(id))
	}
}

package bridge

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sync/semaphore"

	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const (
	// headerSecret is not Authorization, in which Orion-LD forwards the writer's own.
	headerSecret    = "X-Bridge-Token"
	maxNotification = 16 << 20
	// roomTimeout is how long a notification waits for a full queue. That holds up
	// the writer and loses nothing, so it is just short of Orion-LD's four seconds.
	roomTimeout = 3 * time.Second
	// eventOverhead is what an event costs in memory besides its entity.
	eventOverhead = 400
	// maxKey keeps an Idempotency-Key within what platforms allow for a header.
	maxKey = 512
)

// event is one entity of one notification.
type event struct {
	route          *route
	tenant, entity string
	stamp          ngsild.Stamp // zero if the entity has none
	key            string
	body           []byte
	arrived        time.Time
	room           *semaphore.Weighted // where its size is counted
	// reminder is the header that marks one, and empty for an event from the broker.
	reminder string
}

func (e event) keyOf(identity string) string {
	key := fmt.Sprintf("%s/%s/%s/%s", e.route.Name, url.PathEscape(e.tenant), url.PathEscape(e.entity), identity)
	if len(key) > maxKey {
		return digest(key)
	}
	return key
}

func (e event) size() int64 { return int64(len(e.body)) + eventOverhead }

type notification struct {
	ID             string            `json:"id"`
	SubscriptionID string            `json:"subscriptionId"`
	Data           []json.RawMessage `json:"data"`
}

// notify answers 200 with an empty body, the one answer that all brokers count as delivered.
func (b *Bridge) notify(w http.ResponseWriter, req *http.Request) {
	req.Body = http.MaxBytesReader(w, req.Body, maxNotification)
	if status, err := b.accept(req); err != nil {
		b.config.Logger.Warn("notification refused", "status", status, "error", err)
		listen.Fail(w, status, err.Error())
	}
}

func (b *Bridge) accept(req *http.Request) (int, error) {
	if b.secret != "" && subtle.ConstantTimeCompare([]byte(req.Header.Get(headerSecret)), []byte(b.secret)) != 1 {
		return http.StatusUnauthorized, fmt.Errorf("the notification lacks the %s that the bridge put in its subscription", headerSecret)
	}
	n, err := readNotification(req.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge, fmt.Errorf("the notification is over %d MiB", maxNotification>>20)
	} else if err != nil {
		return http.StatusBadRequest, err
	}
	r := b.routes[n.SubscriptionID]
	if r == nil {
		return http.StatusNotFound, fmt.Errorf("no trigger has the subscription %.200q", n.SubscriptionID)
	}
	events, err := r.split(n, cmp.Or(req.Header.Get(faas.HeaderTenant), b.config.Broker.Tenant()))
	if len(events) == 0 && err != nil {
		return http.StatusBadRequest, err
	} else if err != nil { // refusing the rest too would lose them, and soon pause the subscription
		r.logger.Error("part of a notification is malformed", "malformed", len(n.Data)-len(events), "error", err)
	}
	ctx, cancel := context.WithTimeout(req.Context(), roomTimeout)
	defer cancel()
	lost := 0
	for _, e := range events {
		if e.room = b.findRoom(ctx, e); e.room == nil {
			lost++
		} else if !b.lanes.add(e) {
			e.room.Release(e.size())
			return http.StatusServiceUnavailable, errors.New("the bridge is stopping")
		}
	}
	if lost > 0 { // a refusal would not bring them back, and would pause the subscription for every entity
		r.logger.Error("the queue is full, so events are lost; the function is failing or too slow", "lost", lost)
	}
	return http.StatusOK, nil
}

// findRoom returns where it has taken room for an event, or nil. It waits for room
// until ctx ends, unless the entity is stuck: that would only hold up the others.
func (b *Bridge) findRoom(ctx context.Context, e event) *semaphore.Weighted {
	r := e.route
	if r.room.TryAcquire(e.size()) {
		return r.room
	}
	switch waiting, busy := b.lanes.backlog(e); {
	case waiting < shortLane && r.reserve.TryAcquire(e.size()):
		return r.reserve
	case busy < roomTimeout && r.room.Acquire(ctx, e.size()) == nil:
		return r.room
	}
	return nil
}

func readNotification(body io.Reader) (notification, error) {
	var n notification
	data, err := io.ReadAll(body)
	if err != nil {
		return n, err
	}
	err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &n)
	mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case isMismatch && mismatch.Field == "":
		return n, fmt.Errorf("the notification is a JSON %s; want an object", mismatch.Value)
	case isMismatch:
		return n, fmt.Errorf("the notification's %q cannot be a JSON %s", mismatch.Field, mismatch.Value)
	case err != nil:
		return n, fmt.Errorf("the notification is not JSON: %w", err)
	case n.SubscriptionID == "":
		return n, errors.New(`the notification has no "subscriptionId"`)
	case n.Data == nil:
		return n, errors.New(`the notification has no "data" array`)
	}
	return n, nil
}

// split returns the well-formed events, and what is wrong with the first that is not.
func (r *route) split(n notification, tenant string) (events []event, malformed error) {
	for i, raw := range n.Data {
		var entity ngsild.Entity
		err := entity.UnmarshalJSON(raw)
		if err == nil && strings.ContainsFunc(entity.ID, unicode.IsControl) { // it travels in a header
			err = fmt.Errorf("the entity's id %.200q has a control character", entity.ID)
		}
		if err != nil {
			if malformed == nil {
				malformed = fmt.Errorf("data[%d]: %w", i, err)
			}
			continue
		}
		e := event{route: r, tenant: tenant, entity: entity.ID, body: raw, arrived: time.Now()}
		var identity string
		if stamp, ok := entity.Stamp(); ok {
			e.stamp, identity = stamp, fmt.Sprintf("%s/%d", url.PathEscape(stamp.Epoch), stamp.Seq)
		} else {
			// Content alone would not do: a value that returns is a new event.
			identity = digest(fmt.Sprintf("%q %d %s", cmp.Or(n.ID, rand.Text()), i, raw))
		}
		e.key = e.keyOf(identity)
		events = append(events, e)
	}
	return events, malformed
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:32] }

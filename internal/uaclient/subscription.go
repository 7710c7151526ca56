package uaclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/uaclient/channel"
	"github.com/pipit-fn/pipit/internal/uaclient/wire"
)

const (
	// serverQueue is how much the server is asked to keep while we are not reading.
	serverQueue = 30 * time.Second
	// lifetime is how long it is asked to keep the session and subscription without us.
	lifetime = 2 * serverQueue
	// maxPerMessage bounds the changes in one message, and in one item's queue.
	maxPerMessage = 10_000
)

// Item is a variable to watch.
type Item struct {
	Node string
	// Sampling is how often the server looks at it.
	Sampling time.Duration
}

// Request says what to subscribe to.
type Request struct {
	Items []Item
	// Publishing is how often the server sends changes, by default every 100 ms.
	// KeepAlive is how often it reports without any, by default every second.
	Publishing, KeepAlive time.Duration
	// Bookmark is that of an earlier subscription, or nil.
	Bookmark []byte
	// Problem is told, by Subscribe and Next, what is wrong with an item.
	Problem func(item int, what string)
}

// Subscription gives a server's changes, once and in order. It is not safe for concurrent use.
type Subscription struct {
	session *Session
	request Request
	nodes   []wire.Node
	position
	resumed bool
	err     error

	// publishing is the server's interval, known only to the process that subscribed.
	publishing time.Duration
	call       *channel.Call // a publish request that is under way since asked
	asked      time.Time
	answered   time.Time
	// ahead has come, but waits for the messages from wanted up to it.
	ahead  *published
	wanted uint32
	// The server keeps messages until it is told, which it is once they are on disk.
	reported, stored []uint32

	behind  bool // the server has more ready
	changes []Change
	upkeep
}

// Subscribe opens a session of its own. With a bookmark of the same items it takes
// the old subscription up again, if the server allows, and Next goes on from there.
func Subscribe(ctx context.Context, server Server, request Request) (*Subscription, error) {
	s := &Subscription{request: request, nodes: make([]wire.Node, len(request.Items))}
	if request.Problem == nil {
		s.request.Problem = func(int, string) {}
	}
	var err error
	for i, item := range request.Items {
		if s.nodes[i], err = wire.ParseNode(item.Node); err != nil {
			return nil, err
		} else if item.Sampling <= 0 {
			return nil, fmt.Errorf("node %s has no sampling interval", item.Node)
		}
	}
	old, err := readBookmark(request.Bookmark)
	if err != nil && server.Logger != nil {
		server.Logger.Warn("subscribing anew", "endpoint", server.Endpoint, "error", err)
	}
	if err = s.open(ctx, server, old); err != nil {
		return nil, err
	}
	if s.due = time.Now().Add(time.Second); s.resumed {
		return s, nil
	}
	if err = s.create(ctx); err == nil {
		err = s.monitor(ctx)
	}
	if err != nil {
		s.Delete()
		return nil, err
	}
	return s, nil
}

func (s *Subscription) create(ctx context.Context) error {
	asked, keepAlive := cmp.Or(s.request.Publishing, 100*time.Millisecond), cmp.Or(s.request.KeepAlive, time.Second)
	counts := func(publishing time.Duration) (toKeepAlive, toExpiry uint32) {
		toKeepAlive = uint32(max(keepAlive/publishing, 1))
		return toKeepAlive, max(uint32(lifetime/publishing), 3*toKeepAlive)
	}
	granted := func(publishing float64, toKeepAlive uint32) {
		s.publishing, s.keepAlive = fromMilliseconds(publishing), fromMilliseconds(publishing*float64(toKeepAlive))
	}
	toKeepAlive, toExpiry := counts(asked)
	created, err := ask[ua.CreateSubscriptionResponse](ctx, s.session, &ua.CreateSubscriptionRequest{
		RequestedPublishingInterval: milliseconds(asked), RequestedMaxKeepAliveCount: toKeepAlive,
		RequestedLifetimeCount: toExpiry, MaxNotificationsPerPublish: maxPerMessage, PublishingEnabled: true,
	})
	if err != nil {
		return fmt.Errorf("creating the subscription: %w", err)
	}
	s.position = position{id: created.SubscriptionID, next: 1, holds: math.MaxInt64, items: make([]item, len(s.nodes)), digest: digestItems(s.request)}
	s.answered = time.Now()
	if granted(created.RevisedPublishingInterval, created.RevisedMaxKeepAliveCount); s.publishing <= asked {
		return nil
	}
	// Most PLCs publish more slowly than asked, which stretches the counts with it.
	toKeepAlive, toExpiry = counts(s.publishing)
	modified, err := ask[ua.ModifySubscriptionResponse](ctx, s.session, &ua.ModifySubscriptionRequest{
		SubscriptionID: s.id, RequestedPublishingInterval: milliseconds(s.publishing), RequestedMaxKeepAliveCount: toKeepAlive,
		RequestedLifetimeCount: toExpiry, MaxNotificationsPerPublish: maxPerMessage,
	})
	if err == nil { // a server that cannot modify it still serves, with rarer keep-alives
		granted(modified.RevisedPublishingInterval, modified.RevisedMaxKeepAliveCount)
	}
	return nil
}

// Resumed reports whether this is the bookmark's subscription. If not, values since the bookmark are missing.
func (s *Subscription) Resumed() bool { return s.resumed }

// Acknowledge says that all reported so far is on disk, so that the server may forget it.
func (s *Subscription) Acknowledge() {
	s.stored, s.reported = newest(append(s.stored, s.reported...)), s.reported[:0]
}

// newest bounds a list of messages by more than any server keeps.
func newest(sequence []uint32) []uint32 { return sequence[max(len(sequence)-4096, 0):] }

var errClosed = errors.New("the subscription has been closed")

// Close ends the connection. The subscription stays on the server for a minute, to be resumed.
func (s *Subscription) Close() {
	s.err = cmp.Or(s.err, errClosed)
	s.session.leave()
}

// Delete ends the connection, and removes the session and subscription from the server.
func (s *Subscription) Delete() {
	s.err = cmp.Or(s.err, errClosed)
	s.session.Close()
}

// Package broker is the in-memory NGSI-LD broker that "pipit dev" and tests embed.
//
// It serves the part of the API that Pipit uses, as Orion-LD does when run with
// -mongocOnly -multiservice. The behaviour follows Orion-LD's source (develop
// 36a8d17) and has not been compared with a running broker. The quirks are kept
// on purpose, so that code which would trip on them in production trips here:
//
//   - Floats come back with six decimals, and a one-element array as its element.
//   - Concurrent upserts of one entity can lose each other's attributes.
//   - A slow subscriber delays the next write on the writer's connection.
//   - A failed notification is not retried, and three in a row pause the subscription.
//
// No @context is ever downloaded and names are not expanded: they match as they
// are written. A writer and a subscriber whose contexts disagree, and who would
// miss each other in Orion-LD, therefore meet here.
//
// What Orion-LD has and this broker lacks, such as MQTT, geo-queries and periodic
// notifications, is refused with 501. A tenant, entity or subscription beyond the
// broker's capacity is refused with 507.
//
// The package shares no code with Pipit's NGSI-LD client, so that it is an
// independent check on that client.
package broker

import (
	"cmp"
	"log/slog"
	"net/http"
	"sync"
	"time"
)

// Options configures a Broker. The zero value is ready to use.
type Options struct {
	// Logger hears of failed notifications and paused subscriptions. Nil discards.
	Logger *slog.Logger

	// NotifyTimeout is how long a subscriber has to take a notification and
	// answer it. Zero means 5 s.
	NotifyTimeout time.Duration

	// StoreLatency is a pause between an upsert's read and its replace. It stands
	// for the trip to the database, and makes lost updates easy to provoke.
	StoreLatency time.Duration
}

// A Broker is an [http.Handler] for the paths under /ngsi-ld/v1/. It starts no
// goroutines and so needs no closing: the one that serves a write also sends its
// notifications, and [http.Server.Shutdown] waits for those.
//
// A [http.ResponseWriter] wrapped around the server's own must let
// [http.ResponseController] flush it, or writers wait for their subscribers.
type Broker struct {
	opts     Options
	capacity capacity
	now      func() time.Time
	mux      *http.ServeMux

	mu      sync.Mutex // guards tenants and all they hold; never held across I/O
	tenants map[string]*tenant
}

// New returns an empty broker. It has room for 100 named tenants, and for
// 100,000 entities and 1,000 subscriptions in each.
func New(opts Options) *Broker {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	opts.NotifyTimeout = cmp.Or(opts.NotifyTimeout, 5*time.Second)
	b := &Broker{
		opts:     opts,
		capacity: capacity{tenants: 100, entities: 100_000, subscriptions: 1000},
		now:      time.Now,
	}
	b.tenants = map[string]*tenant{"": newTenant(b.capacity)}
	b.mux = b.routes()
	return b
}

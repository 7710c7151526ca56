package bridge

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/history"
)

const (
	pollEvery = time.Second
	// A poll that is asked for comes no sooner after the last than this, or than pollAgain if that one failed.
	pollSoonest, pollAgain = 20 * time.Millisecond, 250 * time.Millisecond
	// inFlight is the time that a notification gets to follow its write, before the window is fetched.
	inFlight = 250 * time.Millisecond
	// maxFetches bounds the answers of one gateway that are in memory.
	maxFetches = 4
)

// gateways is what the bridge knows of the configured ones.
type gateways struct {
	all    []*gateway
	logger *slog.Logger
	// news is closed, and replaced, whenever a poll ends.
	news atomic.Pointer[chan struct{}]
}

type gateway struct {
	url            string
	client         *history.Client
	report         atomic.Pointer[report]
	asked, fetches chan struct{}
}

// report is the outcome of a gateway's polls. The times are when those began.
type report struct {
	// epochs and answered are from the last that succeeded, and tried and err from the last of all.
	epochs          map[entityID][]heldEpoch
	answered, tried time.Time
	err             error
}

type entityID struct{ tenant, id string }

// heldEpoch is one that a gateway has listed.
type heldEpoch struct {
	history.Epoch
	gateway *gateway
	// began is by the bridge's clock, and listed is when the poll began.
	began, listed time.Time
}

// knowledge is what the gateways have said of one entity.
type knowledge struct {
	epochs []heldEpoch // oldest first
	// Every gateway has answered a poll that began at answered or later, and been tried likewise.
	answered, tried time.Time
}

func newGateways(c Config) *gateways {
	gs := &gateways{logger: c.Logger}
	gs.news.Store(new(make(chan struct{})))
	for _, url := range slices.Compact(slices.Sorted(slices.Values(c.Gateways))) {
		g := &gateway{url: url, client: history.NewClient(url, c.Token, c.trust), asked: make(chan struct{}, 1), fetches: make(chan struct{}, maxFetches)}
		g.report.Store(new(report))
		gs.all = append(gs.all, g)
	}
	return gs
}

func (gs *gateways) know(tenant, entity string, now time.Time) knowledge {
	k := knowledge{answered: now, tried: now}
	for _, g := range gs.all {
		r := g.report.Load()
		k.answered, k.tried = earlier(k.answered, r.answered), earlier(k.tried, r.tried)
		// A gateway's own order holds even if its clock was set back, so its epochs stay together.
		if own := r.epochs[entityID{tenant, entity}]; len(own) > 0 && len(k.epochs) > 0 && own[0].began.Before(k.epochs[0].began) {
			k.epochs = slices.Concat(own, k.epochs)
		} else {
			k.epochs = append(k.epochs, own...)
		}
	}
	return k
}

func earlier(t, u time.Time) time.Time {
	if u.Before(t) {
		return u
	}
	return t
}

// ask has every gateway polled soon.
func (gs *gateways) ask() {
	for _, g := range gs.all {
		signal(g.asked)
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// poll keeps a gateway's report up to date until ctx ends.
func (gs *gateways) poll(ctx context.Context, g *gateway) {
	defer g.client.Close()
	for failures := 0; ctx.Err() == nil; {
		r, pause := g.list(ctx), pollSoonest
		if ctx.Err() != nil {
			return
		}
		g.report.Store(r)
		close(*gs.news.Swap(new(make(chan struct{}))))
		if r.err == nil {
			failures = 0
		} else if failures, pause = failures+1, pollAgain; backoff.Notable(failures) {
			gs.logger.Warn("cannot ask the gateway what it has written; trying again", "gateway", g.url, "attempts", failures, "error", r.err)
		}
		backoff.Sleep(ctx, pause)
		select {
		case <-g.asked:
		case <-time.After(pollEvery - pause):
		case <-ctx.Done():
		}
	}
}

func (g *gateway) list(ctx context.Context) *report {
	r := *g.report.Load()
	r.tried = time.Now()
	var rows []history.Epoch
	if rows, r.err = g.client.Epochs(ctx); r.err != nil {
		return &r
	}
	now := time.Now()
	r.answered, r.epochs = r.tried, make(map[entityID][]heldEpoch, len(rows))
	for _, row := range rows {
		id := entityID{row.Tenant, row.ID}
		r.epochs[id] = append(r.epochs[id], heldEpoch{row, g, now.Add(-time.Duration(row.Age * float64(time.Second))), r.tried})
	}
	return &r
}

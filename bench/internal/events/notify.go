package events

import (
	"context"
	"fmt"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/errgroup"

	"github.com/pipit-fn/pipit/internal/backoff"
)

const (
	// atOnce is how many writes a gateway has in flight, and so how many notifications a broker has.
	atOnce = 4
	// maxBacklog keeps an unpaced load to a rate at which the events are also delivered.
	maxBacklog = 5000
)

// Load says how to notify.
type Load struct {
	URL string
	// Rate is in events a second. With none, each notification follows as soon as it can.
	Rate int
	// For is how long notifications are due. Each entity has at least one.
	For time.Duration
	// Calls says that the receiver delivers the events to [Plant.Function].
	Calls bool
}

// Outcome is what a load came to.
type Outcome struct {
	Events int64
	// Took lasts until the last event was answered for, or with calls until it was delivered.
	Took time.Duration
	// Waits are the milliseconds from when a notification was due until its answer, or with calls until each of those.
	Waits []float64
}

// Notify sends each entity's next windows in order. As with Orion-LD, each notification has a connection of its own.
// With calls, it fails unless each event is delivered once, whole and in order.
func (p *Plant) Notify(ctx context.Context, load Load) (Outcome, error) {
	client, turns := &fasthttp.Client{ReadTimeout: time.Minute}, make(chan struct{}, atOnce)
	var between time.Duration
	if load.Rate > 0 {
		between = time.Second * time.Duration(p.PerNotification) / time.Duration(load.Rate)
	}
	before, began := p.sent.Load(), time.Now()
	senders, sending := errgroup.WithContext(ctx)
	for i := range p.batches {
		senders.Go(func() error {
			for round := 0; ; round++ {
				due := began.Add(between * time.Duration(round*len(p.batches)+i))
				if round > 0 && (due.Sub(began) >= load.For || load.Rate == 0 && time.Since(began) >= load.For) {
					return nil
				} else if !backoff.Sleep(sending, time.Until(due)) {
					return sending.Err()
				}
				turns <- struct{}{}
				err := p.send(sending, client, load, &p.batches[i], due)
				if <-turns; err != nil {
					return err
				}
			}
		})
	}
	err := senders.Wait()
	if err == nil && load.Calls {
		err = p.awaitCalls(ctx, 0)
	}
	return Outcome{p.sent.Load() - before, time.Since(began), p.takeWaits()}, err
}

func (p *Plant) send(ctx context.Context, client *fasthttp.Client, load Load, b *batch, due time.Time) error {
	if load.Rate == 0 && load.Calls {
		if err := p.awaitCalls(ctx, maxBacklog); err != nil {
			return err
		}
	}
	req, resp := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(req)
	defer fasthttp.ReleaseResponse(resp)
	req.SetRequestURI(load.URL)
	req.SetConnectionClose()
	req.Header.SetMethod(fasthttp.MethodPost)
	req.Header.SetContentType("application/json")
	seq, number := b.answered.Load()+1, p.sent.Add(int64(len(b.machines)))
	body := fmt.Appendf(req.SwapBody(nil), `{"id":"urn:ngsi-ld:Notification:%d","type":"Notification","subscriptionId":"urn:ngsi-ld:Subscription:%s","data":[`, number, Trigger)
	for i := range b.machines {
		body = append(b.machines[i].appendTo(body, seq), ',')
	}
	req.SwapBody(append(body[:len(body)-1], "]}"...))

	b.due[seq%uint64(len(b.due))].Store(&due)
	if err := client.Do(req, resp); err != nil {
		return err
	} else if resp.StatusCode() != fasthttp.StatusOK {
		return fmt.Errorf("a notification was answered with %d %s", resp.StatusCode(), resp.Body())
	}
	if b.answered.Store(seq); !load.Calls {
		p.noteWait(due)
	}
	return nil
}

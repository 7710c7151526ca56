package gateway

import (
	"context"
	"fmt"
	"time"

	"github.com/gopcua/opcua"
	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const (
	// answerTimeout is how long a server may be silent beyond what it has promised.
	answerTimeout = 3 * time.Second
	// stallAfter is how late a keep-alive may be before the silence counts as a gap.
	stallAfter = time.Second
	// itemsPerRequest stays well below the 1,500 at which gopcua's channel breaks.
	itemsPerRequest = 250
	// serverQueue is how much the server is asked to keep while we are not reading.
	serverQueue = 30 * time.Second
	// A report is gathered from at most maxParts messages of at most maxChanges each.
	maxChanges, maxParts = 10_000, 20
)

// session is one connection to a machine, with one subscription.
//
// It sends its own publish requests. gopcua's loop hides the keep-alives, which
// carry the server's clock and show that the connection lives, and its reconnect
// can report Connected while it delivers nothing.
type session struct {
	client       *opcua.Client
	sensors      int
	subscription uint32
	keepAlive    time.Duration
	acks         []*ua.SubscriptionAcknowledgement
	// refused holds the status of each sensor that the server would not monitor.
	refused map[int]ua.StatusCode
	// problem is told of a value that is not a number, and of a server's queue that overflowed.
	problem func(sensor int, what string)
	began   bool
}

func connect(ctx context.Context, m Machine, problem func(sensor int, what string)) (*session, error) {
	client, err := opcua.NewClient(m.Endpoint,
		opcua.SecurityMode(ua.MessageSecurityModeNone), opcua.AutoReconnect(false),
		opcua.ApplicationName("Pipit gateway"), opcua.SessionTimeout(time.Minute),
		opcua.DialTimeout(answerTimeout), opcua.RequestTimeout(2*time.Minute)) // each request has a shorter deadline
	if err != nil {
		return nil, err
	}
	s := &session{client: client, sensors: len(m.Sensors), refused: map[int]ua.StatusCode{}, problem: problem}
	ctx, cancel := context.WithTimeout(ctx, 3*answerTimeout)
	defer cancel()
	if err = client.Connect(ctx); err == nil {
		err = s.subscribe(ctx, m)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.client.Close(ctx) // it never fails
}

func send[R ua.Response](ctx context.Context, client *opcua.Client, req ua.Request) (resp R, err error) {
	err = client.Send(ctx, req, func(r ua.Response) error {
		var ok bool
		if resp, ok = r.(R); !ok {
			return fmt.Errorf("the server answered %T with %T", req, r)
		}
		return nil
	})
	return resp, err
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func fromMilliseconds(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

// createSubscription asks for publishing that is faster than sampling, so that a
// window's last sample waits little, and for a keep-alive at least every second.
func (s *session) createSubscription(ctx context.Context, step time.Duration) error {
	asked := min(max(step/10, 2*time.Millisecond), 100*time.Millisecond)
	keepAlive := min(max(step, 100*time.Millisecond), time.Second)
	counts := func(publishing time.Duration) (toKeepAlive, toExpiry uint32) {
		toKeepAlive = uint32(max(keepAlive/publishing, 1))
		return toKeepAlive, max(uint32(2*serverQueue/publishing), 3*toKeepAlive)
	}
	toKeepAlive, toExpiry := counts(asked)
	created, err := send[*ua.CreateSubscriptionResponse](ctx, s.client, &ua.CreateSubscriptionRequest{
		RequestedPublishingInterval: milliseconds(asked), RequestedMaxKeepAliveCount: toKeepAlive,
		RequestedLifetimeCount: toExpiry, MaxNotificationsPerPublish: maxChanges, PublishingEnabled: true,
	})
	if err != nil {
		return fmt.Errorf("creating the subscription: %w", err)
	}
	granted := fromMilliseconds(created.RevisedPublishingInterval)
	s.subscription, s.keepAlive = created.SubscriptionID, granted*time.Duration(created.RevisedMaxKeepAliveCount)
	if granted <= asked {
		return nil
	}
	// Most PLCs publish more slowly than asked, which stretches the counts with it.
	toKeepAlive, toExpiry = counts(granted)
	modified, err := send[*ua.ModifySubscriptionResponse](ctx, s.client, &ua.ModifySubscriptionRequest{
		SubscriptionID: s.subscription, RequestedPublishingInterval: milliseconds(granted), RequestedMaxKeepAliveCount: toKeepAlive,
		RequestedLifetimeCount: toExpiry, MaxNotificationsPerPublish: maxChanges,
	})
	if err == nil { // a server that cannot modify it still serves, with rarer keep-alives
		s.keepAlive = fromMilliseconds(modified.RevisedPublishingInterval) * time.Duration(modified.RevisedMaxKeepAliveCount)
	}
	return nil
}

func (s *session) subscribe(ctx context.Context, m Machine) error {
	if err := s.createSubscription(ctx, m.step()); err != nil {
		return err
	}
	for first := 0; first < len(m.Sensors); first += itemsPerRequest {
		req := &ua.CreateMonitoredItemsRequest{SubscriptionID: s.subscription, TimestampsToReturn: ua.TimestampsToReturnBoth}
		for i, sensor := range m.Sensors[first:min(first+itemsPerRequest, len(m.Sensors))] {
			item := opcua.NewMonitoredItemCreateRequestWithDefaults(ua.MustParseNodeID(sensor.Node), ua.AttributeIDValue, uint32(first+i))
			item.RequestedParameters.SamplingInterval = milliseconds(sensor.sampling())
			item.RequestedParameters.QueueSize = uint32(min(max(serverQueue/sensor.sampling(), 10), maxChanges))
			req.ItemsToCreate = append(req.ItemsToCreate, item)
		}
		resp, err := send[*ua.CreateMonitoredItemsResponse](ctx, s.client, req)
		if err != nil {
			return fmt.Errorf("subscribing to the sensors: %w", err)
		}
		for i, result := range resp.Results[:min(len(resp.Results), len(req.ItemsToCreate))] {
			if !ngsild.Quality(result.StatusCode).Good() {
				s.refused[first+i] = result.StatusCode
				s.problem(first+i, "the server refuses the node: "+result.StatusCode.Error())
			}
		}
	}
	return nil
}

// next waits for the server's next report. With an error, it holds what came before that.
func (s *session) next(ctx context.Context) (report, error) {
	var r report
	for range maxParts {
		more, err := s.publish(ctx, &r)
		if err != nil {
			return r, err
		}
		if !more {
			break
		}
	}
	if !s.began {
		s.began = true
		for sensor, status := range s.refused { // dated as a stale first value, which sets no clock
			r.changes = append(r.changes, change{sensor: sensor, Sample: ngsild.Sample{Time: r.at.AddDate(0, 0, -1).Truncate(time.Microsecond), Quality: ngsild.Quality(status)}})
		}
	}
	return r, nil
}

func (s *session) publish(ctx context.Context, r *report) (more bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.keepAlive+answerTimeout)
	defer cancel()
	asked := time.Now()
	resp, err := send[*ua.PublishResponse](ctx, s.client, &ua.PublishRequest{SubscriptionAcknowledgements: s.acks})
	if err != nil {
		return false, fmt.Errorf("waiting for the server: %w", err)
	}
	r.stalled = r.stalled || time.Since(asked) > s.keepAlive+stallAfter
	message := resp.NotificationMessage
	s.acks = nil
	if len(message.NotificationData) > 0 {
		s.acks = []*ua.SubscriptionAcknowledgement{{SubscriptionID: s.subscription, SequenceNumber: message.SequenceNumber}}
	}
	r.at = firstKnown(message.PublishTime, resp.ResponseHeader.Timestamp, time.Now())
	for _, data := range message.NotificationData {
		switch notification := data.Value.(type) {
		case *ua.StatusChangeNotification:
			return false, fmt.Errorf("the server ended the subscription: %w", notification.Status)
		case *ua.DataChangeNotification:
			for _, item := range notification.MonitoredItems {
				if int64(item.ClientHandle) >= int64(s.sensors) || item.Value == nil {
					continue
				}
				sample, problem := toSample(item.Value, r.at)
				if problem != "" {
					s.problem(int(item.ClientHandle), problem)
				}
				r.changes = append(r.changes, change{int(item.ClientHandle), sample, firstKnown(item.Value.ServerTimestamp)})
			}
		}
	}
	return resp.MoreNotifications, nil
}

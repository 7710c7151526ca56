package uaclient

import (
	"context"
	"fmt"
	"slices"

	"github.com/gopcua/opcua/ua"
)

type itemState uint8

// Bookmarks hold these numbers.
const (
	missing itemState = iota // refused or vanished, and to be tried again
	fresh                    // its first value has yet to come
	live
	stale // its latest value may have been in a lost message
)

// item is what is known of one on the server.
type item struct {
	id    uint32 // the server's, or 0
	state itemState
	// active is set by each value, and cleared by each audit.
	active bool
	// told is the fault that was last reported, so that it is not at each try.
	told ua.StatusCode
	// last is a hash of the latest sample. A bookmark keeps its lower half.
	last uint64
}

func (s *Subscription) inState(state itemState) (indexes []int) {
	for i, it := range s.items {
		if it.state == state {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// tell reports a fault unless it was the last, and says whether it has.
func (s *Subscription) tell(i int, status ua.StatusCode, what string) bool {
	if s.items[i].told == status {
		return false
	}
	s.items[i].told = status
	s.request.Problem(i, what)
	return true
}

func (s *Subscription) refuse(i int, status ua.StatusCode, cause error) {
	if s.items[i].state = missing; s.tell(i, status, "the server refuses the node, which is tried again: "+cause.Error()) {
		change := Change{Item: i, Initial: true}
		change.Quality, s.items[i].last = quality(status), 0
		s.refusals = append(s.refusals, change)
	}
}

// monitor asks the server for the missing items.
func (s *Subscription) monitor(ctx context.Context) error {
	var wanted []*ua.MonitoredItemCreateRequest
	for _, i := range s.inState(missing) {
		node, err := s.session.resolve(s.nodes[i])
		if err != nil {
			s.refuse(i, ua.StatusBadNodeIDUnknown, err)
			continue
		}
		sampling := s.request.Items[i].Sampling
		wanted = append(wanted, &ua.MonitoredItemCreateRequest{
			ItemToMonitor: attributeOf(node, ua.AttributeIDValue), MonitoringMode: ua.MonitoringModeReporting,
			RequestedParameters: &ua.MonitoringParameters{
				ClientHandle: uint32(i), SamplingInterval: milliseconds(sampling), DiscardOldest: true,
				QueueSize: uint32(min(max(serverQueue/sampling, 10), maxPerMessage)),
			},
		})
	}
	results, err := inBatches[ua.MonitoredItemCreateResult](ctx, s.session, wanted, func(batch []*ua.MonitoredItemCreateRequest) ua.Request {
		return &ua.CreateMonitoredItemsRequest{SubscriptionID: s.id, TimestampsToReturn: ua.TimestampsToReturnBoth, ItemsToCreate: batch}
	})
	if status, said := s.session.refusal(err); said { // as a PLC does that is at its limit
		results, err = append(results, slices.Repeat([]ua.MonitoredItemCreateResult{{StatusCode: status}}, len(wanted)-len(results))...), nil
	}
	warned := false
	for n, result := range results {
		i := int(wanted[n].RequestedParameters.ClientHandle)
		if isBad(result.StatusCode) {
			s.refuse(i, result.StatusCode, result.StatusCode)
		} else if shortfall := s.granted(i, result); shortfall != "" && !warned {
			s.request.Problem(i, shortfall+"; that may hold for other nodes too")
			warned = true
		}
	}
	if err != nil {
		return fmt.Errorf("subscribing to the nodes: %w", err)
	}
	return nil
}

// granted notes a new item, and says how the server falls short of what was asked, if it does.
func (s *Subscription) granted(i int, result ua.MonitoredItemCreateResult) (shortfall string) {
	s.items[i].id, s.items[i].state = result.MonitoredItemID, fresh
	asked := s.request.Items[i].Sampling
	sampling, queue := max(fromMilliseconds(result.RevisedSamplingInterval), asked), max(result.RevisedQueueSize, 1)
	holds := fromMilliseconds(milliseconds(sampling) * float64(queue))
	switch s.holds = min(s.holds, holds); {
	case holds < s.publishing:
		return fmt.Sprintf("the server queues %d values and publishes every %s, so it drops faster changes", queue, s.publishing)
	case sampling > asked+asked/10:
		return fmt.Sprintf("the server samples the node every %s, not %s", sampling, asked)
	}
	return ""
}

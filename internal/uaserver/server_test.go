package uaserver_test

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/gopcua/opcua"
	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/uaserver"
)

// With gopcua's own subscription loop, which the gateway does not use.
func TestReportsEveryChangeAndNothingElse(t *testing.T) {
	ctx := t.Context()
	server, listener := uaserver.New([]string{"x"}), testkit.Listen(t)
	testkit.Run(t, func(ctx context.Context) error { return server.Serve(ctx, listener) })
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	client, err := opcua.NewClient("opc.tcp://"+listener.Addr().String(), opcua.AutoReconnect(false))
	check(err)
	check(client.Connect(ctx))
	defer func() { _ = client.Close(ctx) }()
	notifications := make(chan *opcua.PublishNotificationData)
	subscription, err := client.Subscribe(ctx, &opcua.SubscriptionParameters{Interval: 50 * time.Millisecond}, notifications)
	check(err)
	node := ua.MustParseNodeID(uaserver.NodeID("x"))
	_, err = subscription.Monitor(ctx, ua.TimestampsToReturnBoth, opcua.NewMonitoredItemCreateRequestWithDefaults(node, ua.AttributeIDValue, 7))
	check(err)

	const changes = 60_000 // more than the queue holds, so the machine has to wait
	began := time.Now().Truncate(time.Second)
	go func() {
		for row := range 2*changes + 2 {
			value := float64(row / 2)
			if row >= 2*changes {
				value = math.NaN()
			}
			_ = server.Scan(ctx, began.Add(time.Duration(row)*time.Millisecond), []float64{value})
		}
	}()
	for next := 0; next <= changes; {
		n := <-notifications
		check(n.Error)
		for _, item := range n.Value.(*ua.DataChangeNotification).MonitoredItems {
			v := item.Value
			if !v.SourceTimestamp.Equal(began.Add(time.Duration(2*next)*time.Millisecond)) || next < changes && v.Value.Float() != float64(next) {
				t.Fatalf("change %d is %v at %s", next, v.Value, v.SourceTimestamp)
			}
			next++
		}
	}
	read, err := client.Read(ctx, &ua.ReadRequest{NodesToRead: []*ua.ReadValueID{{NodeID: node}}})
	if check(err); read.Results[0].Status != ua.StatusBadSensorFailure {
		t.Errorf("a failed sensor reads %v", read.Results[0].Status)
	}
}

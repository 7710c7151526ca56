package uaserver_test

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/gopcua/opcua"
	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/uaserver"
)

func connect(t *testing.T, options ...opcua.Option) (*uaserver.Server, *opcua.Client) {
	t.Helper()
	server, listener := uaserver.New([]string{"x"}), testkit.Listen(t)
	testkit.Run(t, func(ctx context.Context) error { return server.Serve(ctx, listener) })
	client, err := opcua.NewClient("opc.tcp://"+listener.Addr().String(), append(options, opcua.AutoReconnect(false))...)
	if err == nil {
		err = client.Connect(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close(context.Background()) })
	return server, client
}

func TestChannelOutlivesItsFirstToken(t *testing.T) {
	t.Parallel()
	_, client := connect(t, opcua.Lifetime(3*time.Second)) // renewed after two seconds
	time.Sleep(3500 * time.Millisecond)                    // the first has expired
	node := ua.MustParseNodeID(uaserver.NodeID("x"))
	if _, err := client.Read(t.Context(), &ua.ReadRequest{NodesToRead: []*ua.ReadValueID{{NodeID: node}}}); err != nil {
		t.Error(err)
	}
}

// With gopcua's own subscription loop, which the gateway does not use.
func TestReportsEveryChangeAndNothingElse(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	server, client := connect(t)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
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

func TestWhatCanBeWrittenCanBeMonitored(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	server, client := connect(t)
	server.OnWrite("setpoint", func(float64) error { return nil })
	node := ua.MustParseNodeID(uaserver.NodeID("setpoint"))
	notifications := make(chan *opcua.PublishNotificationData)
	subscription, err := client.Subscribe(ctx, &opcua.SubscriptionParameters{Interval: 10 * time.Millisecond}, notifications)
	if err != nil {
		t.Fatal(err)
	}
	monitored, err := subscription.Monitor(ctx, ua.TimestampsToReturnBoth, opcua.NewMonitoredItemCreateRequestWithDefaults(node, ua.AttributeIDValue, 7))
	if err != nil || monitored.Results[0].StatusCode != ua.StatusOK {
		t.Fatalf("got %+v, %v", monitored, err)
	}
	value := &ua.DataValue{EncodingMask: ua.DataValueValue, Value: ua.MustVariant(1.2)}
	_, err = client.Write(ctx, &ua.WriteRequest{NodesToWrite: []*ua.WriteValue{{NodeID: node, AttributeID: ua.AttributeIDValue, Value: value}}})
	if err := errors.Join(err, server.Scan(ctx, time.Now(), []float64{0})); err != nil {
		t.Fatal(err)
	}
	n := <-notifications
	if changes, ok := n.Value.(*ua.DataChangeNotification); !ok || changes.MonitoredItems[0].Value.Value.Float() != 1.2 {
		t.Errorf("got %+v", n)
	}
}

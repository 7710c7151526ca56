package remote

import (
	"context"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/testkit"
)

// counting returns a server that answers every request, and signals each connection's end.
func counting(t *testing.T) (url string, closed <-chan struct{}) {
	signal := make(chan struct{}, 16)
	return scripted(t, func(p peer) {
		for p.next() {
			p.say(ok)
		}
		signal <- struct{}{}
	}), signal
}

func TestIdleConnectionsCloseWithoutFurtherTraffic(t *testing.T) {
	url, closed := counting(t)
	c := open(t, Config{URL: url})
	c.pool.life = 16 * time.Millisecond
	for range 2 { // the sweeper stops, and must start again
		body(t, c, request(t, "GET f", ""))
		<-closed
		testkit.Await(t, "the sweeper's end", func() bool {
			c.pool.mu.Lock()
			defer c.pool.mu.Unlock()
			return c.pool.sweeper == nil && len(c.pool.idle) == 0
		})
	}
}

func TestCloseLetsExchangesFinish(t *testing.T) {
	url, closed := counting(t)
	c := open(t, Config{URL: url})
	x := c.Start(context.Background(), request(t, "GET f", ""), far())
	x.Wait(far())
	body(t, c, request(t, "GET f", ""))
	c.Close()
	<-closed
	result, _ := finish(x)
	wantFlags(t, result, "")
	body(t, c, request(t, "GET f", ""))
	<-closed
	if <-closed; idle(c) > 0 {
		t.Error("a connection was kept")
	}
}

func TestThePoolIsBounded(t *testing.T) {
	for hosts, want := range map[int]int{1: 2 * maxHosts, 3 * maxHosts: maxHosts} {
		p := pool{life: time.Hour, limit: 2 * maxHosts}
		for i := range 3 * maxHosts {
			p.put(&conn{socket: new(net.TCPConn), key: fmt.Sprint(i % hosts)})
		}
		if p.count != want || len(p.idle) > maxHosts {
			t.Errorf("of %d hosts, kept %d with %d connections", hosts, len(p.idle), p.count)
		}
		p.close()
	}
}

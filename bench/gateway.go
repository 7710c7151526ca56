package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/pipit-fn/pipit/bench/internal/process"
	"github.com/pipit-fn/pipit/bench/internal/stats"
	"github.com/pipit-fn/pipit/internal/backoff"
)

const (
	counterSensors = 1000
	// The steady period gives 100,000 values a second, and the other more than the server can send.
	steadyPeriod, floodPeriod = 10 * time.Millisecond, time.Millisecond
	steadyRounds              = 3
	warmUp, gatewayTurn       = 3 * time.Second, 10 * time.Second
	cpuTarget                 = 0.7
)

// counters is the running OPC UA server.
type counters struct {
	*process.Running
	period time.Duration
}

func (b bench) startCounters(ctx context.Context, period time.Duration) (counters, error) {
	binary, err := b.compile(ctx, "./bench/servers/counters")
	if err != nil {
		return counters{}, err
	}
	r, err := process.Server{Name: "the OPC UA server", Command: func(ctx context.Context, address string) (*exec.Cmd, error) {
		return exec.CommandContext(ctx, binary, "-listen", address, "-sensors", strconv.Itoa(counterSensors), "-period", period.String()), nil
	}}.Start(ctx)
	backoff.Sleep(ctx, time.Second) // Telegraf ends if it finds no server
	return counters{r, period}, err
}

// gateway sets the gateway beside Telegraf, at a steady rate and at the server's highest.
func (b bench) gateway(ctx context.Context) error {
	pipit, err := b.pipitBinary(ctx)
	if err != nil {
		return err
	}
	clients := []client{gatewayClient(pipit)}
	if peer, err := telegrafClient(ctx, b.telegraf); err != nil {
		fmt.Printf("Telegraf: skipped, as %v; put it on PATH or name it with -telegraf\n", err)
	} else {
		clients = append(clients, peer)
	}
	if err := b.takeTurns(ctx, clients, steadyPeriod, steadyRounds); err != nil {
		return err
	}
	if err := b.takeTurns(ctx, clients, floodPeriod, 1); err != nil {
		return err
	}
	return b.outage(ctx, pipit)
}

// takeTurns has the clients read one server, each alone.
func (b bench) takeTurns(ctx context.Context, clients []client, period time.Duration, rounds int) error {
	server, err := b.startCounters(ctx, period)
	if err != nil {
		return err
	}
	defer server.Stop()
	fmt.Printf("\n%d sensors every %s, which is %d values a second if the server keeps up; turns of %s\n", counterSensors, period, counterSensors*time.Second/period, gatewayTurn)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "\tvalues/s\tmissing\tCPU µs/value\tpeak MB\tcores\tserver's cores")
	var ratios []float64
	var lost error
	for range rounds {
		var costs []float64
		for i, c := range clients {
			t, err := b.turn(ctx, c, server)
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			if i == 0 { // the gateway; what its peer misses is only shown
				lost = cmp.Or(lost, t.lost())
			}
			costs = append(costs, t.cpu.Seconds()*1e6/float64(t.arrived))
			fmt.Fprintf(w, "%s\t%.0f\t%d\t%.2f\t%.1f\t%.2f\t%.2f\n", c.name, float64(t.arrived)/t.took.Seconds(), t.missing,
				costs[len(costs)-1], t.peakMB, t.cpu.Seconds()/t.took.Seconds(), t.serverCPU.Seconds()/t.took.Seconds())
		}
		if len(costs) == 2 {
			ratios = append(ratios, costs[0]/costs[1])
		}
	}
	if err := w.Flush(); err != nil || lost != nil || len(ratios) == 0 {
		return cmp.Or(err, lost)
	}
	fmt.Printf("the gateway's CPU for a value is %.2f of Telegraf's (%.2f to %.2f); the target is %.2f\n", stats.Median(ratios), slices.Min(ratios), slices.Max(ratios), cpuTarget)
	return nil
}

// turn is what happened after the warm-up, except that missing and peakMB are from the start.
type turn struct {
	counts
	took, cpu, serverCPU time.Duration
	peakMB               float64
}

func (b bench) turn(ctx context.Context, c client, server counters) (turn, error) {
	dir, err := os.MkdirTemp(b.dir, "turn")
	if err != nil {
		return turn{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	r, err := c.start(ctx, dir, server)
	if err != nil {
		return turn{}, err
	}
	backoff.Sleep(ctx, warmUp)
	began, cpu, serverCPU, before := time.Now(), r.CPU(), server.CPU(), r.mark()
	backoff.Sleep(ctx, gatewayTurn)
	t, after := turn{took: time.Since(began), cpu: r.CPU() - cpu, serverCPU: server.CPU() - serverCPU, peakMB: r.PeakMemory()}, r.mark()
	err = cmp.Or(ctx.Err(), server.Err(), r.Err())
	if r.stop(); err != nil {
		return turn{}, err
	}
	first := before()
	t.counts = after()
	if t.arrived -= first.arrived; first.arrived == 0 || t.arrived == 0 {
		return turn{}, errors.Join(errors.New("no value arrived during the warm-up, or none after it"), first.err, t.err, r.Err())
	}
	return t, cmp.Or(first.err, t.err)
}

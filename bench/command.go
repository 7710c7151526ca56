package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/pipit-fn/pipit/bench/internal/stats"
	"github.com/pipit-fn/pipit/internal/machine"
)

const (
	// A window has the casting line's ten rows. Their period is shorter, to save time, and
	// shares no factor with the publishing interval, so that every wait for that occurs.
	commandRows, commandPeriod = 10, 7130 * time.Microsecond
	commandWindow              = commandRows * commandPeriod
	// The first commands open the connections, and are not counted.
	commandsTimed, commandsUntimed = 500, 10
	commandTarget                  = 25 * time.Millisecond
)

// command times the way from a window's last sample to the halt that it leads to.
func (b bench) command(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	p := &commandPlant{plant: b.newPlant("command")}
	defer func() { stop(); p.running.Wait() }()
	if err := p.start(ctx); err != nil {
		return err
	}
	playErr := p.play(ctx)
	hops, err := p.trace.hops()
	if err = errors.Join(playErr, err, p.failure()); err != nil {
		return err
	}
	bare, err := p.bareCosts(ctx)
	if err != nil {
		return err
	}

	total := hops[len(hops)-1]
	fmt.Printf("%d commands, with %s\n", len(total.ms), p.redisKind)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "ms\tp50\tp99\tmost")
	for _, t := range slices.Concat(hops, bare) {
		fmt.Fprintf(w, "%s\t%.2f\t%.2f\t%.2f\n", t.name, stats.Median(t.ms), stats.Percentile(t.ms, 99), slices.Max(t.ms))
	}
	fmt.Fprintf(w, "the target for the whole\t\t%.2f\n", commandTarget.Seconds()*1e3)
	return w.Flush()
}

// play makes every other window anomalous. It does not wait for the commands, so a slow one delays those after it.
func (p *commandPlant) play(ctx context.Context) error {
	// The heat is enough for its own window, and too little to show in the next one's noise.
	const windows, overheating = 2 * (commandsTimed + commandsUntimed), 7
	healthy := machine.HealthyCaster(2, (windows+10)*commandRows) // ten more carry the last one through
	for row := range windows * commandRows {
		if row/commandRows%2 == 1 {
			healthy.Sensors[1].Values[row] += overheating
		}
	}
	waiting, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := p.server.AwaitSubscriber(waiting); err != nil {
		return fmt.Errorf("waiting for the gateway: %w", err)
	}
	row := 0
	return machine.Replay(healthy, commandPeriod).Play(ctx, func(at time.Time, scan machine.Scan) error {
		if row++; row%commandRows == 0 {
			p.trace.sampled(at)
		}
		return p.server.Scan(ctx, at, scan.Values)
	})
}

// timing is one row of the table.
type timing struct {
	name string
	ms   []float64
}

func (t *timing) add(d time.Duration) { t.ms = append(t.ms, d.Seconds()*1e3) }

// bareCosts times what the hops are made of, with a pause before each, as they have.
func (p *commandPlant) bareCosts(ctx context.Context) ([]timing, error) {
	file, err := os.Create(filepath.Join(p.dir, "fsync"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	server, err := p.bare(ctx)
	if err != nil {
		return nil, err
	}
	peer, err := p.launch(ctx, server)
	if err != nil {
		return nil, err
	}
	costs := []timing{{name: "bare: a loopback request"}, {name: "bare: one on a new connection, as a notification is"}, {name: "bare: an append and fsync"}}
	for i, do := range []func() error{
		func() error { return post(peer.URL, false) },
		func() error { return post(peer.URL, true) },
		func() error {
			_, err := file.Write(make([]byte, 512))
			return errors.Join(err, file.Sync())
		},
	} {
		for range commandsTimed {
			time.Sleep(2 * time.Millisecond)
			began := time.Now()
			if err := do(); err != nil {
				return nil, err
			}
			costs[i].add(time.Since(began))
		}
	}
	return costs, nil
}

func post(url string, newConnection bool) error {
	req, err := http.NewRequest(http.MethodPost, url, strings.NewReader("{}"))
	if err != nil {
		return err
	}
	req.Close = newConnection
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return errors.Join(err, resp.Body.Close())
}

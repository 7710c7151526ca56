package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/bench/internal/events"
	"github.com/pipit-fn/pipit/bench/internal/process"
	"github.com/pipit-fn/pipit/bench/internal/stats"
	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/listen"
)

// bridgeRate is the events a second that the bridge is to sustain.
const bridgeRate = 10_000

var bridgeShapes = []events.Shape{
	{Entities: 1000, PerNotification: 100, Sensors: 1},
	{Entities: 1000, PerNotification: 10, Sensors: 1},
	{Entities: 1000, PerNotification: 100, Sensors: 8},
}

// bridge compares the bridge with a server that only receives and syncs the same notifications.
func (b bench) bridge(ctx context.Context) error {
	pipit, pipitErr := b.pipitBinary(ctx)
	baseline, baselineErr := b.compile(ctx, "./bench/servers/fsync")
	if err := errors.Join(pipitErr, baselineErr); err != nil {
		return err
	}
	for _, shape := range bridgeShapes {
		plant := events.NewPlant(shape)
		fmt.Printf("bridge: %d entities, %d a notification, %d x 10 samples and %d bytes each\n", shape.Entities, shape.PerNotification, shape.Sensors, plant.EventSize())
		if err := b.loadBridge(ctx, pipit, plant); err != nil {
			return err
		}
		bare := b.inOwnFolder("receive and fsync", baseline, "", func(string) []string { return nil })
		if err := b.notify(ctx, bare, events.NewPlant(shape), false); err != nil {
			return err
		}
	}
	fmt.Println("bridge: every event reached the function once, whole and in order")
	return nil
}

// loadBridge gives the bridge a broker to subscribe to, a gateway to poll and a function to call.
func (b bench) loadBridge(ctx context.Context, pipit string, plant *events.Plant) error {
	function, err := listen.Loopback()
	if err != nil {
		return err
	}
	defer func() { _ = function.Close() }()
	go func() { _ = fasthttp.Serve(function, plant.Function) }() // until the listener closes
	routes := http.NewServeMux()
	routes.Handle("/ngsi-ld/", broker.New(broker.Options{}))
	routes.HandleFunc("/entities", func(w http.ResponseWriter, _ *http.Request) { listen.Answer(w, http.StatusOK, plant.Epochs()) })
	others := httptest.NewServer(routes)
	defer others.Close()

	config := fmt.Sprintf("broker: {url: %q}\ngateway: {url: %[1]q}\nproxy: {url: %q}\ntriggers: [{name: %s, type: %s, function: check}]\n",
		others.URL, listen.URL(function), events.Trigger, events.Type)
	server := b.inOwnFolder("bridge", pipit, config, func(address string) []string { return []string{"bridge", "--listen", address} })
	return errors.Join(b.notify(ctx, server, plant, true), plant.Err())
}

// inOwnFolder is a server whose working directory is new, but for its pipit.yaml.
func (b bench) inOwnFolder(name, binary, config string, args func(address string) []string) process.Server {
	return process.Server{Name: name, Ready: "/healthz", Command: func(ctx context.Context, address string) (*exec.Cmd, error) {
		dir, err := os.MkdirTemp(b.dir, "")
		if err != nil {
			return nil, err
		}
		cmd := exec.CommandContext(ctx, binary, args(address)...)
		cmd.Dir, cmd.Env = dir, []string{"PIPIT_LISTEN=" + address}
		return cmd, os.WriteFile(filepath.Join(dir, "pipit.yaml"), []byte(config), 0o600)
	}}
}

// notify loads a server at the set rate and then without pacing, each for all the rounds without a pause.
func (b bench) notify(ctx context.Context, server process.Server, plant *events.Plant, calls bool) error {
	running, err := server.Start(ctx)
	if err != nil {
		return err
	}
	defer running.Stop()
	load := events.Load{URL: running.URL + "/notify", Calls: calls}
	if _, err := plant.Notify(ctx, load); err != nil { // each entity's first window
		return errors.Join(err, running.Err())
	}
	load.For = time.Duration(b.rounds) * b.duration
	for _, load.Rate = range []int{bridgeRate, 0} {
		before := running.CPU()
		got, err := plant.Notify(ctx, load)
		if err != nil {
			return errors.Join(err, running.Err())
		}
		pace, waits := "unpaced", ""
		if load.Rate > 0 {
			pace, waits = "paced", fmt.Sprintf(", wait p50 %.1f ms, p99 %.1f ms", stats.Median(got.Waits), stats.Percentile(got.Waits, 99))
		}
		fmt.Printf("  %-26s %7.0f events/s, %5.1f us of CPU each, %5.1f MB at most%s\n", server.Name+", "+pace,
			float64(got.Events)/got.Took.Seconds(), (running.CPU()-before).Seconds()*1e6/float64(got.Events), running.PeakMemory(), waits)
	}
	return nil
}

package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"syscall"
	"time"

	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/httpfaas"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// These make the test binary the broker at an address, the counting function,
// or a process with a small disk of its own in a folder.
const beBroker, beCounter, haveDisk = "PIPIT_TEST_BE_BROKER", "PIPIT_TEST_BE_COUNTER", "PIPIT_TEST_HAVE_DISK"

func init() {
	if dir := os.Getenv(haveDisk); dir != "" {
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=8m"); err != nil {
			log.Fatal(err)
		}
	}
	if address := os.Getenv(beBroker); address != "" {
		log.Fatal((&http.Server{Addr: address, Handler: broker.New(broker.Options{}), ReadHeaderTimeout: time.Minute}).ListenAndServe())
	}
	if os.Getenv(beCounter) != "" {
		httpfaas.Main(faas.OnEntity("count", count))
		os.Exit(0)
	}
}

// tally is the counting function's state for a machine. A window that is lost, out
// of order or applied twice leaves a fault in it for good.
type tally struct {
	// Epochs has the last window of each.
	Epochs []ngsild.Stamp
	// Next is the value that the counter should have next, or 0 at first.
	Next float64
	// Holes has the gateway's cause for each run of missing values.
	Holes  []string
	Faults []string
	// Excuse is a gap that was reported since the last value.
	Excuse string
}

type counted struct {
	Tally tally `ngsi:"tally"`
}

func count(ctx context.Context, in struct {
	Counter ngsild.Window `ngsi:"counter"`
},
) (counted, error) {
	t, err := faas.State[tally](ctx)
	if err != nil {
		return counted{}, err
	}
	t.add(in.Counter)
	return counted{*t}, nil
}

func (t *tally) add(w ngsild.Window) {
	if n := len(t.Epochs); n == 0 || t.Epochs[n-1].Epoch != w.Epoch {
		t.Epochs = append(t.Epochs, ngsild.Stamp{Epoch: w.Epoch})
	}
	last := &t.Epochs[len(t.Epochs)-1]
	if w.Seq != last.Seq+1 {
		t.Faults = append(t.Faults, fmt.Sprintf("window %d follows %d", w.Seq, last.Seq))
	}
	if *last = w.Stamp; w.Gap != "" {
		t.Excuse = w.Gap
	}
	for _, s := range w.Samples {
		switch {
		case !s.Usable():
			continue
		case t.Next == 0 || s.Value == t.Next:
		case s.Value > t.Next && t.Excuse != "":
			t.Holes = append(t.Holes, t.Excuse)
		default:
			t.Faults = append(t.Faults, fmt.Sprintf("window %d has %v where %v is due", w.Seq, s.Value, t.Next))
		}
		t.Next, t.Excuse = s.Value+1, w.Gap
	}
	if w.Gap == "" && len(w.Samples) > 0 {
		t.Excuse = ""
	}
}

package main

import (
	"cmp"
	"testing"

	"github.com/pipit-fn/pipit/bench/internal/results"
	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/testkit"
)

func TestEachLossFailsTheSoak(t *testing.T) {
	for want, spoil := range map[string]func(*ledger){
		"":                          func(*ledger) {},
		"never subscribed to b":     func(l *ledger) { *l.made["b"], l.gateway.Machines[1].Samples = output{}, 0 },
		"a made 400 values, and 39": func(l *ledger) { l.gateway.Machines[0].Samples--; l.gateway.Machines[1].Samples++ },
		"gave only 9 windows":       func(l *ledger) { l.made["b"].rows = 110 },
		"reads 2 of 3 machines":     func(l *ledger) { l.made["c"] = new(output) },
		"19 windows gave 18":        func(l *ledger) { l.results.Scored-- },
		"1 holes":                   func(l *ledger) { l.results.Holes++ },
		"1 without a score":         func(l *ledger) { l.results.Unjudged++ },
		"alarm took 18 of 19":       func(l *ledger) { l.bridge.Triggers[1].Delivered-- },
		"findings gave up on 1":     func(l *ledger) { l.bridge.Triggers[1].Missed++ },
		"late":                      func(l *ledger) { l.results.ByMs = map[int]int{5000: 18, 5001: 1} },
	} {
		l := ledger{
			made:    map[string]*output{"a": {100, 400}, "b": {100, 400}},
			gateway: gateway.Status{Machines: []gateway.MachineStatus{{Entity: "a", Samples: 400, Windows: 10}, {Entity: "b", Samples: 400, Windows: 9}}},
			results: results.Tally{Scored: 19, ByMs: map[int]int{5000: 19}},
			bridge:  bridge.Status{Triggers: []bridge.TriggerStatus{{Trigger: "windows"}, {Trigger: "findings", Delivered: 19}}},
		}
		spoil(&l)
		if err := cmp.Or(l.lost(), l.late()); want != "" {
			testkit.WantError(t, err, want)
		} else if err != nil {
			t.Error(err)
		}
	}
}

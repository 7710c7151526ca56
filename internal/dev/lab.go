package dev

import (
	"cmp"
	"maps"
	"math"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/internal/console"
	"github.com/pipit-fn/pipit/internal/machine"
)

const (
	// slowdown is added to each call of a slow provider.
	slowdown = 400 * time.Millisecond
	// shiftSteps is how far a shifted sensor is off, in its usual changes from one scan to the next.
	shiftSteps = 15
)

// lab has the faults that the console's buttons bring about. Each lasts until it is undone.
type lab struct {
	sensors []machine.Sensor
	// report is told of each change.
	report func(text string)

	mu  sync.Mutex
	now console.Conditions
	// last and step are each sensor's latest good value, and its usual change.
	last, step []float64
}

// newLab takes a nil machine if the machines are real.
func newLab(m *machine.Machine, report func(string)) *lab {
	l := &lab{report: report, now: console.Conditions{Sensors: map[string]console.Condition{}, Providers: map[string]console.Condition{}}}
	for _, site := range sites {
		l.now.Providers[site.name] = console.Healthy
	}
	if m != nil {
		l.now.Machine, l.sensors, l.step = m.Entity, m.Sensors, make([]float64, len(m.Sensors))
		for _, sensor := range m.Sensors {
			l.now.Sensors[sensor.Attribute], l.last = console.Healthy, append(l.last, math.NaN())
		}
	}
	return l
}

func (l *lab) Conditions() console.Conditions {
	l.mu.Lock()
	defer l.mu.Unlock()
	return console.Conditions{Machine: l.now.Machine, Sensors: maps.Clone(l.now.Sensors), Providers: maps.Clone(l.now.Providers)}
}

func (l *lab) Set(part console.Part, name string, condition console.Condition) {
	l.mu.Lock()
	if part == console.Sensor {
		l.now.Sensors[name] = condition
	} else {
		l.now.Providers[name] = condition
	}
	l.mu.Unlock()
	l.report("from the console: the " + string(part) + " " + name + " is " + string(condition))
}

func (l *lab) provider(name string) console.Condition {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.now.Providers[name]
}

// repair lets the last windows through at the end of a run.
func (l *lab) repair() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for name := range l.now.Providers {
		l.now.Providers[name] = console.Healthy
	}
}

// distort changes a scan's values to what the sensors now give.
func (l *lab) distort(values []float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, value := range values {
		condition := l.now.Sensors[l.sensors[i].Attribute]
		if change := math.Abs(value - l.last[i]); change > 0 && condition == console.Healthy {
			usual := cmp.Or(l.step[i], change)
			l.step[i] = usual + (min(change, 3*usual)-usual)/20 // a halt's jump is not usual
		}
		switch l.last[i] = value; condition {
		case console.Shifted:
			values[i] += cmp.Or(shiftSteps*l.step[i], 1)
		case console.Failed:
			values[i] = math.NaN()
		}
	}
}

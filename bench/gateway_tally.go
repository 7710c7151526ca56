package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync"
)

// tally follows the counters of bench/servers/counters to where they arrive.
type tally struct {
	mu   sync.Mutex
	last [counterSensors]int64
	counts
}

type counts struct {
	// arrived leaves out repeats, and missing is what the counters have skipped.
	arrived, missing int64
	// err is the first thing that could not be read.
	err error
}

func (c counts) lost() error {
	if c.missing > 0 {
		return fmt.Errorf("%d values were not delivered", c.missing)
	}
	return nil
}

func (t *tally) read() counts {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts
}

// latest is the least count that every sensor has reached.
func (t *tally) latest() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Min(t.last[:])
}

// add takes a sensor's number and its values, separated by commas.
func (t *tally) add(sensor, values []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i, err := strconv.Atoi(string(sensor))
	if err != nil || i < 0 || i >= len(t.last) {
		t.err = cmp.Or(t.err, fmt.Errorf("no sensor has the number %.40q", sensor))
		return
	}
	for value := range bytes.SplitSeq(values, []byte(",")) {
		whole, _, _ := bytes.Cut(value, []byte("."))
		count, err := strconv.ParseInt(string(whole), 10, 64)
		if err != nil && len(values) > 0 {
			t.err = cmp.Or(t.err, fmt.Errorf("sensor %d has the value %.40q", i, value))
		} else if count > t.last[i] {
			if t.last[i] > 0 {
				t.missing += count - t.last[i] - 1
			}
			t.arrived, t.last[i] = t.arrived+1, count
		}
	}
}

// addUpsert reads the windows of an upsert. To decode its JSON would take the cores from what is measured.
func (t *tally) addUpsert(body []byte) {
	for {
		_, rest, found := bytes.Cut(body, []byte(`"sensor`))
		if !found {
			return
		}
		sensor, rest, _ := bytes.Cut(rest, []byte(`"`))
		_, rest, _ = bytes.Cut(rest, []byte(`"values":[`))
		values, rest, _ := bytes.Cut(rest, []byte("]"))
		t.add(sensor, values)
		body = rest
	}
}

// addLine reads a line of Telegraf's, such as: opcua sensor7=12.25,Quality="..." 1772611200000000000
func (t *tally) addLine(line []byte) {
	sensor, rest, _ := bytes.Cut(line[max(bytes.LastIndex(line, []byte("sensor")), 0):], []byte("="))
	t.add(bytes.TrimPrefix(sensor, []byte("sensor")), rest[:max(bytes.IndexAny(rest, ", "), 0)])
}

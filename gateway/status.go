package gateway

import (
	"fmt"
	"time"

	"github.com/pipit-fn/pipit/gateway/command"
	"github.com/pipit-fn/pipit/internal/spool"
)

// Status is the gateway's state, and its counts since the start.
type Status struct {
	// Machines has the configured ones, and then the subscriptions that were added.
	Machines []MachineStatus `json:"machines"`
	Spool    spool.Status    `json:"spool"`
	// BrokerError is why the last write to the broker failed, until one succeeds.
	BrokerError string          `json:"brokerError,omitempty"`
	Commands    *command.Status `json:"commands,omitempty"`
}

// MachineStatus is one entity's part of it.
type MachineStatus struct {
	Entity string `json:"entity"`
	// Epoch is that of its windows.
	Epoch     string `json:"epoch"`
	Connected bool   `json:"connected"`
	// Error is why it is not connected.
	Error string `json:"error,omitempty"`
	// BadSensors has the OPC UA status code of each attribute whose last sample was not good.
	BadSensors map[string]string `json:"badSensors,omitempty"`
	// Samples counts the changes that the server reported, and Windows the writes that were stored.
	Samples int64 `json:"samples"`
	Windows int64 `json:"windows"`
	// Those, and any from before the start, are Waiting until the broker has Written or Rejected them.
	Waiting  int64 `json:"waiting"`
	Written  int64 `json:"written"`
	Rejected int64 `json:"rejected"`
	// Unstored counts the writes that were too large for the spool, and Unreadable those that it has lost to damage.
	Unstored   int64 `json:"unstored"`
	Unreadable int64 `json:"unreadable"`
	// Gaps counts the times at which samples may be missing.
	Gaps    int64 `json:"gaps"`
	LastGap *Gap  `json:"lastGap,omitempty"`
}

// Gap says that samples may be missing between the end of a window and that of the one before.
type Gap struct {
	Seq    uint64    `json:"seq"`
	Before time.Time `json:"before"`
	Cause  string    `json:"cause"`
}

// Status reports on the gateway.
func (g *Gateway) Status() Status {
	status := Status{Machines: g.Machines(), Spool: g.spool.Status()}
	if failure := g.forwarder.failure.Load(); failure != nil {
		status.BrokerError = *failure
	}
	if g.commands != nil {
		status.Commands = new(g.commands.Status())
	}
	return status
}

// Machines reports on each machine.
func (g *Gateway) Machines() []MachineStatus {
	g.mu.Lock()
	defer g.mu.Unlock()
	statuses := make([]MachineStatus, len(g.jobs))
	for i, j := range g.jobs {
		statuses[i] = j.report()
	}
	return statuses
}

func (f *feed) report() MachineStatus {
	f.mu.Lock()
	defer f.mu.Unlock()
	s, o := f.status, f.outlet
	s.Entity, s.Epoch, s.Connected, s.Samples = f.machine.Entity, f.epoch.name, f.connected.Load(), f.samples.Load()
	s.Written, s.Rejected, s.Unreadable = o.written.Load(), o.rejected.Load(), o.unreadable.Load()
	if failure := f.failure.Load(); failure != nil && !s.Connected {
		s.Error = *failure
	}
	for _, e := range o.forwarder.epochs(o.entity) {
		stream := f.spool.Stream(e.stream)
		s.Waiting += int64(stream.Last - stream.Done)
	}
	s.BadSensors = map[string]string{}
	for i, quality := range f.qualities {
		if !quality.Good() {
			s.BadSensors[f.machine.Sensors[i].Attribute] = fmt.Sprintf("0x%08X", uint32(quality))
		}
	}
	return s
}

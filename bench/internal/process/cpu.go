package process

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"time"
)

// CPU is the time that the server has had so far, in user and system mode, to 10 ms. It is 0 once it has ended.
func (r *Running) CPU() (total time.Duration) {
	const tick, utime, stime = 10 * time.Millisecond, 11, 12 // counted from the field after the name
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", r.cmd.Process.Pid))
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= stime {
		return 0
	}
	for _, field := range fields[utime : stime+1] {
		ticks, _ := strconv.Atoi(string(field))
		total += time.Duration(ticks) * tick
	}
	return total
}

// Ticks is how all cores have spent their time.
type Ticks struct{ all, idle, stolen float64 }

// MachineTime reads them.
func MachineTime() (t Ticks) {
	var name string
	var user, nice, system, waiting, interrupts, soft float64
	stat, _ := os.ReadFile("/proc/stat")
	_, _ = fmt.Sscan(string(stat), &name, &user, &nice, &system, &t.idle, &waiting, &interrupts, &soft, &t.stolen)
	t.idle += waiting
	t.all = user + nice + system + t.idle + interrupts + soft + t.stolen
	return t
}

// Since returns the shares of the time that were idle, and that went to other virtual machines.
func (t Ticks) Since(before Ticks) (idle, stolen float64) {
	return (t.idle - before.idle) / (t.all - before.all), (t.stolen - before.stolen) / (t.all - before.all)
}

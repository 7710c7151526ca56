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

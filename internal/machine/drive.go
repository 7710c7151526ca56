package machine

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

// A simulated operator undoes a command after a while, so that the line runs on.
const slowFor, haltFor = 12 * time.Second, 5 * time.Second

// Drive is what moves a simulated machine. It is safe for concurrent use.
type Drive struct {
	full float64

	mu    sync.Mutex
	speed float64
	// left is how long until it is back at full speed, by the machine's own time.
	left   time.Duration
	halted bool
	// news is for the next scan to tell.
	news string
}

// SetSpeed sets the speed for a while. Like a well-programmed PLC, it does not start a halted machine.
func (d *Drive) SetSpeed(speed float64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.halted {
		return errors.New("the machine is halted")
	}
	d.speed, d.left, d.news = speed, slowFor, fmt.Sprintf("goes to speed %g of %g", speed, d.full)
	return nil
}

// Halt stops the machine for a while.
func (d *Drive) Halt() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.speed, d.left, d.halted, d.news = 0, haltFor, true, fmt.Sprintf("halts, for %s", haltFor)
}

// advance moves time on, and returns the share of full speed that is asked for.
func (d *Drive) advance(by time.Duration) (share float64, halted bool, news string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	news, d.news = d.news, ""
	if d.left -= by; d.left <= 0 && d.speed != d.full {
		if news = "returns to full speed"; d.halted {
			news = "restarts"
		}
		d.speed, d.halted = d.full, false
	}
	return d.speed / d.full, d.halted, news
}

package remote

import (
	"slices"
	"sync"
	"time"
)

const (
	// idleLife is under the five seconds of many servers, whose close could cross a request.
	idleLife = 4 * time.Second
	// ticksPerLife is how often the pool is swept in that time. Ages are counted in ticks, which spares calls the clock.
	ticksPerLife = 8
	// maxHosts bounds the hosts with idle connections, since a host may be made of a name that a caller made up.
	maxHosts = 1024
)

// pool holds idle connections. It runs nothing while it is empty.
type pool struct {
	life  time.Duration
	limit int

	mu      sync.Mutex
	idle    map[string][]*conn // by key, oldest first
	count   int
	tick    int
	sweeper *time.Timer // nil unless a sweep is due
	closed  bool
}

// take returns the newest connection on which the peer has been silent, or nil.
// Anything else that it finds has been closed, or is about to be.
func (p *pool) take(key []byte) *conn {
	for {
		c := p.pop(key)
		if c == nil || !c.pending() {
			return c
		}
		c.close()
	}
}

func (p *pool) pop(key []byte) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	conns := p.idle[string(key)]
	if len(conns) == 0 {
		return nil
	}
	last := len(conns) - 1
	c := conns[last]
	p.idle[c.key] = slices.Delete(conns, last, last+1)
	p.count--
	return c
}

// put keeps the connection, or closes it if there is no room.
func (p *pool) put(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	conns, known := p.idle[c.key]
	if p.closed || p.count >= p.limit || !known && len(p.idle) >= maxHosts {
		c.close()
		return
	}
	if p.sweeper == nil {
		p.idle, p.sweeper = map[string][]*conn{}, time.AfterFunc(p.life/ticksPerLife, p.sweep)
	}
	c.idleSince = p.tick
	p.idle[c.key] = append(conns, c)
	p.count++
}

func (p *pool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tick++
	if p.expire(ticksPerLife); p.count == 0 {
		p.sweeper = nil
		return
	}
	p.sweeper.Reset(p.life / ticksPerLife)
}

// expire closes the connections of at least that age, and forgets hosts that have none.
func (p *pool) expire(ticks int) {
	for key, conns := range p.idle {
		old := 0
		for ; old < len(conns) && p.tick-conns[old].idleSince >= ticks; old++ {
			conns[old].close()
		}
		p.count -= old
		if p.idle[key] = slices.Delete(conns, 0, old); old == len(conns) {
			delete(p.idle, key)
		}
	}
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	if p.expire(0); p.sweeper != nil {
		p.sweeper.Stop()
	}
}

//go:build !unix

package remote

import "time"

type probe struct{}

// pending reports whether the peer has sent something or hung up. With no way
// here to look without waiting, it costs each call a glance.
func (c *conn) pending() bool {
	defer func(readBy time.Time) { c.readBy = readBy }(c.readBy)
	return c.await(time.Now().Add(glance))
}

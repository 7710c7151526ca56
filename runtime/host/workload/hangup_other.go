//go:build !unix

package workload

import "net"

// hungUp cannot tell here, so a call runs until its deadline.
func hungUp(net.Conn) bool { return false }

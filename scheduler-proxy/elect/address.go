package elect

import (
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// redisPort is meant by an address without a port.
const redisPort = "6379"

// nodeAt returns the storage node at an address, as a state key holds it: host and
// host:6379 are the same. Of several, it is the one whose name sorts first.
func (t *Topology) nodeAt(address string) (Node, bool) {
	i, ok := t.byAddress()[foldAddress(address)]
	if !ok {
		return Node{}, false
	}
	return t.nodes[i], true
}

// hasAddress reports whether any node has the address, with storage or without.
func (t *Topology) hasAddress(address string) bool {
	address = foldAddress(address)
	return slices.ContainsFunc(t.nodes, func(n Node) bool { return n.Address != "" && foldAddress(n.Address) == address })
}

func indexAddresses(nodes []Node) map[string]int32 {
	index := make(map[string]int32, len(nodes))
	for i, n := range slices.Backward(nodes) {
		if n.Storage && n.Address != "" {
			index[foldAddress(n.Address)] = int32(i)
		}
	}
	return index
}

// foldAddress gives one spelling to the addresses of one Redis. It resolves no name.
func foldAddress(address string) string {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.TrimSuffix(strings.TrimPrefix(address, "["), "]"), redisPort
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		host = ip.String()
	}
	return net.JoinHostPort(fold(host), port)
}

// hostName wants a letter, so that a mistyped IPv4 address does not pass for a name.
var hostName = regexp.MustCompile(`^[\w.-]*[A-Za-z][\w.-]*$`)

// IsAddress reports whether a node can have the address: an IP address or a host name, with a port or without.
func IsAddress(address string) bool {
	if host, port, err := net.SplitHostPort(address); err == nil {
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
			return false
		}
		address = host
	}
	_, err := netip.ParseAddr(address)
	return err == nil || hostName.MatchString(address)
}

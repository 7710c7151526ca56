package wire

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gopcua/opcua/ua"
)

// Node is a node id as people write it, whose namespace may be given by its URI.
type Node struct {
	id  ua.NodeID
	uri string
}

// A URI ends at the first semicolon that an identifier follows; a string identifier may hold anything.
var nodeForm = regexp.MustCompile(`(?s)^(?:ns=(\d+);|nsu=(.+?);)?([isgb])=(.+)$`)

// ParseNode reads a node id in any of its forms.
func ParseNode(text string) (Node, error) {
	parts := nodeForm.FindStringSubmatch(text)
	if parts == nil {
		return Node{}, fmt.Errorf(`node %q is not a node id such as "ns=2;s=Temperature", "ns=2;i=1001" or "nsu=urn:plant;s=Temperature"`, text)
	}
	index, err := strconv.ParseUint("0"+parts[1], 10, 16)
	if err != nil {
		return Node{}, fmt.Errorf("node %q: ns must be at most 65535", text)
	}
	var id *ua.NodeID
	switch namespace, identifier := uint16(index), parts[4]; parts[3] {
	case "i":
		number, err := strconv.ParseUint(identifier, 10, 32)
		if err != nil {
			return Node{}, fmt.Errorf("node %q: i= takes a number up to 4294967295; a name goes after s=", text)
		}
		id = ua.NewNumericNodeID(namespace, uint32(number))
	case "g":
		if id = ua.NewGUIDNodeID(namespace, strings.Trim(identifier, "{}")); id.StringID() == "" {
			return Node{}, fmt.Errorf("node %q: g= takes a GUID such as 72962B91-FA75-4AE6-8D28-B404DC7DAF63", text)
		}
	case "b":
		opaque, err := base64.StdEncoding.DecodeString(identifier)
		if err != nil {
			return Node{}, fmt.Errorf("node %q: b= takes bytes in base64", text)
		}
		id = ua.NewByteStringNodeID(namespace, opaque)
	default:
		id = ua.NewStringNodeID(namespace, identifier)
	}
	return Node{*id, parts[2]}, nil
}

// Resolve returns the id on a server with these namespaces.
func (n Node) Resolve(namespaces []string) (*ua.NodeID, error) {
	if n.uri == "" {
		return &n.id, nil
	}
	index := -1
	if unescaped, err := url.PathUnescape(n.uri); err == nil {
		index = slices.Index(namespaces, unescaped)
	}
	if index < 0 { // as people copy it from a server's list
		index = slices.Index(namespaces, n.uri)
	}
	if index < 0 {
		return nil, fmt.Errorf("the server has no namespace %q, only %q", n.uri, namespaces)
	}
	return &n.id, n.id.SetNamespace(uint16(index))
}

var escapeURI = strings.NewReplacer("%", "%25", ";", "%3B")

// FormatNode writes an id, with its namespace's URI in place of the index unless that is empty.
func FormatNode(id *ua.NodeID, uri string) string {
	text := id.String()
	if uri == "" {
		return text
	}
	if id.Namespace() != 0 {
		_, text, _ = strings.Cut(text, ";")
	}
	return "nsu=" + escapeURI.Replace(uri) + ";" + text
}

// ByURI reports whether the id depends on the server's list of namespaces.
func (n Node) ByURI() bool { return n.uri != "" }

//go:build go1.21

// Package shim runs a function as a child of Nuclio's processor, and relays events
// to it over a pair of sockets.
//
// The processor loads a handler as a Go plugin, which must match it in every module
// that both import. The shim imports only the SDK, so it always does; the function
// is a static binary, and may import anything.
//
// pipit build copies these files, and the processor's image compiles them with its
// own Go. So they import nothing of ours but package frames, which is copied
// too, and their build lines hold them to Go 1.21.
package shim

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"sort"
	"strings"
	"time"

	sdk "github.com/nuclio/nuclio-sdk-go"
)

// These repeat the headers of package host.
const (
	headerKey     = "Idempotency-Key"
	headerEntity  = "X-Pipit-Entity"
	headerTrigger = "X-Pipit-Trigger"
	headerTimeout = "X-Pipit-Timeout-Ms"
	headerNotRun  = "X-Pipit-Not-Run"
)

// steering are the headers of a message that mean what they would in a request.
var steering = []string{headerKey, headerEntity, "Ngsild-Tenant", "X-Pipit-State-Key", headerTimeout}

// maxMessageHeaders keeps a trigger's description within the function's limit on headers.
const maxMessageHeaders = 8 << 10

// Call is an event as an HTTP request. Body is the processor's, which uses it again.
type Call struct {
	Method, Path string
	Query        map[string]any
	Header       map[string]any
	Body         []byte
}

// Get returns the value of a header, or "".
func (c Call) Get(name string) string {
	if value, ok := c.Header[name]; ok {
		return text(value)
	}
	for other, value := range c.Header {
		if strings.EqualFold(other, name) {
			return text(value)
		}
	}
	return ""
}

// trigger encodes as faas.Trigger does.
type trigger struct {
	Kind      string            `json:"kind"`
	Name      string            `json:"name,omitempty"`
	ID        string            `json:"id,omitempty"`
	Topic     string            `json:"topic,omitempty"`
	Partition int               `json:"partition,omitempty"`
	Offset    int               `json:"offset,omitempty"`
	Time      time.Time         `json:"time"`
	Headers   map[string][]byte `json:"headers,omitempty"`
}

func request(event sdk.Event) Call {
	call := Call{Method: event.GetMethod(), Path: event.GetPath(), Query: event.GetFields(), Header: event.GetHeaders(), Body: event.GetBody()}
	if call.Get("X-Nuclio-Invoke-Trigger") == "cron" { // on Kubernetes, a CronJob can stand in for the trigger
		call.Header[headerTrigger] = trigger{Kind: "cron", Time: time.Now()}.encode()
		call.setDefault(headerEntity, "cron")
	}
	return call
}

func message(log logger, t trigger, event sdk.Event) Call {
	t.ID, t.Topic, t.Time = string(event.GetID()), event.GetTopic(), event.GetTimestamp()
	t.Partition, t.Offset = max(event.GetShardID(), 0), event.GetOffset()
	written := t.Time.UnixMilli()
	if written <= 0 || t.Time.Year() > 9999 { // cron's is always 1970
		t.Time, written = time.Now(), 0
	}
	call := Call{Method: http.MethodPost, Path: "/", Header: map[string]any{}, Body: event.GetBody()}
	if t.Kind == "cron" && event.GetPath() != "" {
		call.Path = event.GetPath()
	}
	t.Headers = map[string][]byte{}
	for name, value := range event.GetHeaders() {
		t.Headers[name] = []byte(text(value))
		for _, known := range steering {
			if strings.EqualFold(name, known) {
				call.Header[known] = printable(text(value))
			}
		}
	}
	if dropped := trim(t.Headers); len(dropped) > 0 {
		log.WarnWith("a message's largest headers are not passed on", "headers", dropped, "limit", maxMessageHeaders)
	}
	call.Header[headerTrigger] = t.encode()

	source := t.Topic
	if strings.HasPrefix(t.Kind, "kafka") {
		source = fmt.Sprintf("%s:%d", t.Topic, t.Partition)
		// With the time, as offsets start again when a topic is made anew.
		call.setDefault(headerKey, fmt.Sprintf("%s/%s/%d/%d", t.Name, source, t.Offset, written))
	}
	call.setDefault(headerEntity, source)
	call.setDefault(headerEntity, t.Name)
	// Not the event's id, which MQTT uses again. This one gives our own retries one effect.
	call.setDefault(headerKey, newKey())
	return call
}

func (t trigger) encode() string {
	data, _ := json.Marshal(t) // message has checked the time, and all else always encodes
	return string(data)
}

// trim drops the largest headers until the rest fit, and returns their names.
func trim(headers map[string][]byte) (dropped []string) {
	size := func(name string) int { return len(name) + len(headers[name])*4/3 + 10 }
	var names []string
	total := 0
	for name := range headers {
		names, total = append(names, name), total+size(name)
	}
	sort.Slice(names, func(i, j int) bool { return size(names[i]) > size(names[j]) })
	for ; total > maxMessageHeaders; names = names[1:] {
		total -= size(names[0])
		dropped = append(dropped, names[0])
		delete(headers, names[0])
	}
	return dropped
}

func (c Call) setDefault(name, value string) {
	if c.Get(name) == "" {
		c.Header[name] = printable(value)
	}
}

// printable quotes a value that HTTP would change or refuse.
func printable(value string) string {
	if value != strings.TrimSpace(value) || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return fmt.Sprintf("%q", value)
	}
	return value
}

// text reads a header as triggers give it: as a string, bytes or a number.
func text(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case []byte:
		return string(v)
	}
	return fmt.Sprint(value)
}

func newKey() string {
	var key [16]byte
	_, _ = rand.Read(key[:]) // it does not fail on Linux
	return hex.EncodeToString(key[:])
}

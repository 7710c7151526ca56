//go:build linux && go1.21

package shim

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	sdk "github.com/nuclio/nuclio-sdk-go"

	. "github.com/pipit-fn/pipit/runtime/host/frames" //nolint:revive,staticcheck // pipit build makes the two one package
)

// restartWait is how long a call waits for a function that is being started again.
const restartWait = 10 * time.Second

// Shim serves one child process to all of a processor's workers.
type Shim struct {
	// Payload is a zip archive: the executable named function, and the files that it reads.
	Payload string

	once     sync.Once
	startErr error
	courier  *Courier
	children *supervisor
}

// Init starts the function and waits until it is ready. The processor calls it for each worker.
func (s *Shim) Init(c *sdk.Context) error {
	s.once.Do(func() { s.startErr = s.start(c.Logger) })
	return s.startErr
}

func (s *Shim) start(log logger) (err error) {
	if s.courier, err = NewCourier(s.send); err != nil {
		return err
	}
	dir, err := unpack(s.Payload)
	if err != nil {
		return fmt.Errorf("unpacking the function: %w; set TMPDIR to a folder where files can be written and run", err)
	}
	s.children, err = supervise(dir, log)
	return err
}

// Handle serves an event.
func (s *Shim) Handle(c *sdk.Context, event sdk.Event) (any, error) {
	if err := s.Init(c); err != nil {
		return nil, err
	}
	return s.courier.Deliver(c, event)
}

func (s *Shim) send(call Call) sdk.Response {
	for frame, deadline := toFrame(call), time.Now().Add(restartWait); ; {
		c := s.children.ready(deadline)
		if c == nil {
			refusal := failure(http.StatusServiceUnavailable, "the function has stopped and is being started again; its log has the cause")
			refusal.Headers = map[string]any{headerNotRun: "true"}
			return refusal
		}
		switch answer, err := c.exchange(frame, c.timeout, c.killIfHung); {
		case err == nil:
			return toResponse(answer)
		case errors.Is(err, errNotSent):
			time.Sleep(5 * time.Millisecond) // it is stopping or has died, and the supervisor is about to learn of it
		case errors.Is(err, ErrFrameSize):
			return failure(http.StatusRequestEntityTooLarge, err.Error())
		case errors.Is(err, errTimeout):
			return failure(http.StatusGatewayTimeout, err.Error())
		default:
			return failure(http.StatusBadGateway, err.Error())
		}
	}
}

func toFrame(call Call) Frame {
	query := url.Values{}
	for name, value := range call.Query {
		query.Set(name, text(value))
	}
	path := strings.ReplaceAll(call.Path, "%", "%25") // the processor has decoded it, as the function will
	fields := append(make([]string, 0, 3+2*len(call.Header)), call.Method, path, query.Encode())
	for name, value := range call.Header {
		if relayed(http.CanonicalHeaderKey(name)) {
			fields = append(fields, name, text(value))
		}
	}
	return Frame{Fields: fields, Body: call.Body}
}

func toResponse(answer Frame) sdk.Response {
	if len(answer.Fields) == 0 {
		return failure(http.StatusBadGateway, "the function's answer has no status")
	}
	out := sdk.Response{Body: answer.Body, Headers: make(map[string]any, 4)}
	out.StatusCode, _ = strconv.Atoi(answer.Fields[0])
	for pair := answer.Fields[1:]; len(pair) > 1; pair = pair[2:] {
		if name, value := pair[0], pair[1]; name == "Content-Type" {
			out.ContentType = value
		} else if earlier, repeated := out.Headers[name]; repeated { // the processor drops a list
			out.Headers[name] = text(earlier) + ", " + value
		} else if relayed(name) {
			out.Headers[name] = value
		}
	}
	return out
}

// relayed is false for a header that belongs to the connection, or that would steer
// the processor, which even sends a local file that a response names.
func relayed(canonical string) bool {
	switch canonical {
	case "Connection", "Content-Length", "Date", "Expect", "Host", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade":
		return false
	}
	return !strings.HasPrefix(canonical, "X-Nuclio-")
}

func failure(status int, cause string) sdk.Response {
	body, _ := json.Marshal(map[string]string{"error": cause}) // strings always encode
	return sdk.Response{StatusCode: status, ContentType: "application/json", Body: body}
}

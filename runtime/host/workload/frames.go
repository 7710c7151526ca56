package workload

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/host/frames"
)

// serveFrames serves the Nuclio shim until ctx ends, then lets the calls under way finish. The
// shim answers for a handler that ignores its deadline.
func (p *process) serveFrames(ctx context.Context) error {
	inherited := os.NewFile(3, "the shim's socket")
	conn, err := net.FileConn(inherited) // a copy, which the function's own children do not inherit
	if err = errors.Join(err, inherited.Close()); err != nil {
		return err
	}
	stream := frames.NewStream(conn)
	defer stream.Close()
	var calls sync.WaitGroup
	var admission sync.Mutex // no call is added once they are waited for
	broken := make(chan error, 1)
	go func() {
		// A worker stays, with the stack that it has grown. The shim's workers bound their number.
		for idle := make(chan frames.Frame); ; {
			call, err := stream.Receive()
			if err != nil {
				broken <- err
				return
			}
			admission.Lock()
			taken := ctx.Err() == nil
			if taken {
				calls.Add(1)
			}
			admission.Unlock()
			if !taken {
				_, _ = stream.Send(frames.Frame{ID: call.ID}) // the shim keeps it for the next child
				continue
			}
			select {
			case idle <- call:
			default:
				go func() {
					for w := new(worker); ; call = <-idle {
						w.serve(p, stream, call)
						call = frames.Frame{} // an idle worker holds no body
						calls.Done()
					}
				}()
			}
		}
	}()
	select {
	case err := <-broken:
		return err
	case <-ctx.Done():
	}
	drained := make(chan struct{})
	admission.Lock()
	go func() { calls.Wait(); close(drained) }()
	admission.Unlock()
	select {
	case <-drained:
		_, _ = stream.Send(frames.Frame{}) // for the calls that are still on their way
		return nil
	case <-time.After(p.server.Drain):
		return fmt.Errorf("calls were still under way after %s", p.server.Drain)
	}
}

type worker struct {
	rc     fasthttp.RequestCtx
	fields []string
}

func (w *worker) serve(p *process, stream *frames.Stream, call frames.Frame) {
	req, resp := &w.rc.Request, &w.rc.Response
	defer req.Reset()
	defer resp.Reset()
	resp.Header.SetNoDefaultContentType(true)
	switch {
	case len(call.Fields) < 3:
		Fail(&w.rc, fasthttp.StatusBadRequest, "the shim sent a call without its method, path and query")
	case int64(len(call.Body)) > p.server.MaxBody:
		p.server.refuse(&w.rc, fasthttp.ErrBodyTooLarge)
	default:
		req.Header.SetMethod(call.Fields[0])
		req.Header.SetNoDefaultContentType(true)
		req.URI().SetPath(call.Fields[1])
		req.URI().SetQueryString(call.Fields[2])
		for pair := call.Fields[3:]; len(pair) > 1; pair = pair[2:] {
			req.Header.Set(pair[0], pair[1])
		}
		req.SetBodyRaw(call.Body)
		p.handle(context.Background(), &w.rc)
	}
	if err := w.answer(stream, call.ID); errors.Is(err, frames.ErrFrameSize) {
		resp.ResetBody()
		Fail(&w.rc, fasthttp.StatusInternalServerError, "the answer is too large: "+err.Error())
		_ = w.answer(stream, call.ID) // any other failure means that the shim has gone
	}
}

func (w *worker) answer(stream *frames.Stream, id uint64) error {
	resp := &w.rc.Response
	w.fields = append(w.fields[:0], strconv.Itoa(resp.StatusCode()))
	for name, value := range resp.Header.All() {
		w.fields = append(w.fields, string(name), string(value))
	}
	sent, err := stream.Send(frames.Frame{ID: id, Fields: w.fields, Body: resp.Body()})
	sent.Wait()
	return err
}

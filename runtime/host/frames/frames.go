//go:build go1.21

// Package frames carries many calls at once between the Nuclio shim and its child,
// over one stream. Calls that are ready together share a write, which spares most of
// the switches between the two processes. Hosts use it; handlers do not.
//
// A frame is its id in eight bytes, the lengths of its fields and of its body in four
// each, all big-endian; then each field after its length as a varint; then the body.
// That is version 1. A shim meets runtimes of other releases, so a change is a new one.
//
// pipit build copies this file into the shim's package, so it too is held to Go 1.21.
package frames

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"sync"
)

// FramesAddress is the value of PIPIT_LISTEN with which a child takes frames on its descriptor 3.
const FramesAddress = "frames-v1"

const (
	frameHead      = 16
	maxFrameFields = 1 << 20
	maxFrameBody   = 64 << 20
	// keptBuffer is the largest that a stream keeps between writes.
	keptBuffer = 256 << 10
	// copiedBody is the largest that is copied to share a write.
	copiedBody = 32 << 10
)

// Frame is a call, or the answer with the same ID. A call's Fields are its method,
// path and query, and an answer's its status; then come its headers' names and values.
// An answer without fields says that the child is stopping, and did not take the call.
// With the ID 0 it is the last, and says so of every call that has had no answer.
type Frame struct {
	ID     uint64
	Fields []string
	Body   []byte
}

// Stream sends and receives frames. Only one goroutine may receive.
type Stream struct {
	conn io.ReadWriteCloser
	in   *bufio.Reader
	wake chan struct{}
	done chan struct{}

	mu sync.Mutex
	// sealed is to be written before pending, to which frames are added.
	sealed  []chunk
	pending []byte
	queued  int64
	closed  bool
	written int64 // the writer's own, until it is done
}

type chunk struct {
	data    []byte
	written chan struct{} // nil unless data is a sender's
}

// Sent describes a frame that has been queued.
type Sent struct {
	// End is the offset in the stream of the frame's end.
	End     int64
	written chan struct{}
}

// Wait returns once the sender may change the frame's body: at once, unless that is large.
func (s Sent) Wait() {
	if s.written != nil {
		<-s.written
	}
}

// NewStream takes over conn.
func NewStream(conn io.ReadWriteCloser) *Stream {
	s := &Stream{conn: conn, in: bufio.NewReaderSize(conn, 64<<10), wake: make(chan struct{}, 1), done: make(chan struct{})}
	go s.write()
	return s
}

// Send queues f. It does not block, so the callers' number is what bounds the queue.
func (s *Stream) Send(f Frame) (sent Sent, err error) {
	size := 0
	for _, field := range f.Fields {
		size += binary.MaxVarintLen32 + len(field)
	}
	if size > maxFrameFields || len(f.Body) > maxFrameBody {
		return sent, ErrFrameSize
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return sent, io.ErrClosedPipe
	}
	start := len(s.pending)
	if start == 0 && len(s.sealed) == 0 {
		s.wake <- struct{}{} // the writer has taken the last one, or something would be queued
	}
	s.pending = append(s.pending, make([]byte, frameHead)...)
	for _, field := range f.Fields {
		s.pending = binary.AppendUvarint(s.pending, uint64(len(field)))
		s.pending = append(s.pending, field...)
	}
	head := s.pending[start:]
	binary.BigEndian.PutUint64(head, f.ID)
	binary.BigEndian.PutUint32(head[8:], uint32(len(head)-frameHead))
	binary.BigEndian.PutUint32(head[12:], uint32(len(f.Body)))
	s.queued += int64(len(head) + len(f.Body))
	if sent.End = s.queued; len(f.Body) <= copiedBody {
		s.pending = append(s.pending, f.Body...)
		return sent, nil
	}
	sent.written = make(chan struct{})
	s.sealed = append(s.sealed, chunk{data: s.pending}, chunk{f.Body, sent.written})
	s.pending = nil
	return sent, nil
}

// ErrFrameSize refuses a frame that is too large.
var ErrFrameSize = errors.New("the body is over 64 MiB, or the headers are over 1 MiB")

func (s *Stream) write() {
	defer close(s.done)
	var batch []byte
	var failed error
	put := func(data []byte) {
		if failed == nil && len(data) > 0 { // the receiver learns of a failure
			var n int
			n, failed = s.conn.Write(data)
			s.written += int64(n)
		}
	}
	for range s.wake {
		runtime.Gosched() // so that the calls that are ready join this write
		s.mu.Lock()
		sealed := s.sealed
		batch, s.pending, s.sealed = s.pending, batch[:0], nil
		s.mu.Unlock()
		for _, c := range sealed {
			if put(c.data); c.written != nil {
				close(c.written)
			}
		}
		if put(batch); cap(batch) > keptBuffer {
			batch = nil
		}
	}
}

// Receive returns the next frame, which is the caller's to keep.
func (s *Stream) Receive() (Frame, error) {
	head, err := s.in.Peek(frameHead)
	if err != nil {
		return Frame{}, err
	}
	f := Frame{ID: binary.BigEndian.Uint64(head), Fields: make([]string, 0, 12)}
	fieldsSize, bodySize := binary.BigEndian.Uint32(head[8:]), binary.BigEndian.Uint32(head[12:])
	if fieldsSize > maxFrameFields || bodySize > maxFrameBody {
		return Frame{}, ErrFrameSize
	}
	data := make([]byte, frameHead+fieldsSize+bodySize)
	if _, err := io.ReadFull(s.in, data); err != nil {
		return Frame{}, err
	}
	fields := data[frameHead : frameHead+fieldsSize]
	for text, at := string(fields), 0; at < len(fields); {
		length, n := binary.Uvarint(fields[at:])
		if at += n; n <= 0 || length > uint64(len(fields)-at) {
			return Frame{}, errors.New("a frame's fields are damaged")
		}
		f.Fields = append(f.Fields, text[at:at+int(length)])
		at += int(length)
	}
	f.Body = data[frameHead+fieldsSize:]
	return f, nil
}

// Close writes what is queued, unless the other end has gone, and closes the
// connection. It returns how many bytes that took in all. Call it once.
func (s *Stream) Close() (written int64) {
	s.mu.Lock()
	s.closed = true
	close(s.wake)
	s.mu.Unlock()
	<-s.done
	_ = s.conn.Close()
	return s.written
}

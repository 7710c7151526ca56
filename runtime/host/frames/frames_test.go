package frames_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipit-fn/pipit/runtime/host/frames"
)

type tape struct{ *bytes.Buffer }

func (tape) Close() error { return nil }

// Shims and runtimes of different releases meet, so these bytes must never change.
const version1 = "\x00\x00\x00\x00\x00\x00\x01\x02" + "\x00\x00\x00\x08" + "\x00\x00\x00\x02" + "\x04POST\x01/\x00" + "{}"

func TestVersion1(t *testing.T) {
	want := frames.Frame{ID: 258, Fields: []string{"POST", "/", ""}, Body: []byte("{}")}
	recorded := tape{new(bytes.Buffer)}
	out := frames.NewStream(recorded)
	sent, err := out.Send(want)
	if _, tooLarge := out.Send(frames.Frame{Fields: []string{strings.Repeat("x", 1<<20)}}); !errors.Is(tooLarge, frames.ErrFrameSize) {
		t.Errorf("got %v", tooLarge)
	}
	if written := out.Close(); err != nil || written != sent.End || recorded.String() != version1 {
		t.Fatalf("wrote %q, %d of %d bytes, %v", recorded, written, sent.End, err)
	}
	if _, err := out.Send(want); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("after Close: %v", err)
	}
	in := frames.NewStream(recorded)
	defer in.Close()
	if got, err := in.Receive(); err != nil || !cmp.Equal(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestADamagedFrameIsAnError(t *testing.T) {
	for _, damaged := range []string{
		version1[:5], version1[:len(version1)-1], "HTTP/1.1 200 OK\r\n\r\n",
		strings.Replace(version1, "\x04POST", "\x09POST", 1), strings.Replace(version1, "/\x00", "/\xff", 1),
	} {
		in := frames.NewStream(tape{bytes.NewBufferString(damaged)})
		if got, err := in.Receive(); err == nil {
			t.Errorf("%q gave %+v", damaged, got)
		}
		in.Close()
	}
}

func TestBodiesOfAnySizeArriveWhole(t *testing.T) {
	near, far := net.Pipe()
	out, in := frames.NewStream(near), frames.NewStream(far)
	sizes := []int{0, 1, 32 << 10, 32<<10 + 1, 1 << 20, 7}
	var senders sync.WaitGroup
	for id := range uint64(8) {
		senders.Go(func() {
			for _, size := range sizes {
				body := bytes.Repeat([]byte{byte(id + 1)}, size)
				sent, _ := out.Send(frames.Frame{ID: id, Body: body})
				sent.Wait()
				clear(body)
			}
		})
	}
	received := map[uint64]int{}
	for range 8 * len(sizes) {
		f, err := in.Receive()
		if err != nil || !bytes.Equal(f.Body, bytes.Repeat([]byte{byte(f.ID + 1)}, sizes[received[f.ID]])) {
			t.Fatalf("frame %d of sender %d has %d bytes, or the wrong ones: %v", received[f.ID], f.ID, len(f.Body), err)
		}
		received[f.ID]++
	}
	senders.Wait()
	in.Close()
	lost, _ := out.Send(frames.Frame{Body: make([]byte, 1<<20)})
	if lost.Wait(); out.Close() >= lost.End {
		t.Error("a frame to a closed peer counts as written")
	}
}

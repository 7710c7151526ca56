// Command fsync is the baseline of the bridge: it appends each request's body to a
// file, and answers once that is on the disk. Requests that come together share a sync.
package main

import (
	"log"
	"os"
	"sync"
	"sync/atomic"

	"github.com/valyala/fasthttp"
)

// fileSize is where the file is begun anew, as a spool frees what has been delivered.
const fileSize = 64 << 20

type sink struct {
	file    *os.File
	written atomic.Int64

	mu     sync.Mutex
	synced int64
	size   int
}

func (s *sink) store(body []byte) error {
	if _, err := s.file.Write(body); err != nil {
		return err
	}
	own := s.written.Add(1)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.size += len(body); s.size > fileSize {
		s.size = 0
		if err := s.file.Truncate(0); err != nil {
			return err
		}
	}
	if s.synced >= own {
		return nil
	}
	s.synced = s.written.Load()
	return s.file.Sync()
}

func main() {
	file, err := os.OpenFile("bodies", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	s := &sink{file: file}
	log.Fatal(fasthttp.ListenAndServe(os.Getenv("PIPIT_LISTEN"), func(rc *fasthttp.RequestCtx) {
		if err := s.store(rc.PostBody()); err != nil {
			log.Fatal(err)
		}
	}))
}

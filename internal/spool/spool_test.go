package spool_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/spool"
	"github.com/pipit-fn/pipit/internal/testkit"
)

var small = spool.Options{Limits: spool.Limits{Size: 1 << 20}}

func open(t testing.TB, dir string, o spool.Options) *spool.Spool {
	t.Helper()
	o.Logger = slog.New(slog.DiscardHandler)
	s, err := spool.Open(dir, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func reopen(t *testing.T, s *spool.Spool, dir string, o spool.Options) *spool.Spool {
	t.Helper()
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	return open(t, dir, o)
}

// record is what a stream holds under a number: 8 KiB that do not compress.
func record(stream string, n uint64) []byte {
	b := make([]byte, 8<<10)
	_, _ = rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, stream, n))).Read(b)
	return b
}

func add(s *spool.Spool, stream string, records int) error {
	e, last := spool.Entry{Stream: stream}, s.Stream(stream).Last
	for range records {
		last++
		e.Records = append(e.Records, record(stream, last))
	}
	e.State = fmt.Append(nil, last)
	return s.Append(e)
}

func mustAdd(t *testing.T, s *spool.Spool, stream string, records int) {
	t.Helper()
	if err := add(s, stream, records); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, s *spool.Spool, stream string, done, last uint64) {
	t.Helper()
	if got := s.Stream(stream); got.Done != done || got.Last != last || last > 0 && string(got.State) != fmt.Sprint(last) {
		t.Fatalf("%s is done up to %d of %d, with the state %q; want %d of %d", stream, got.Done, got.Last, got.State, done, last)
	}
	for n := done + 1; n <= last; n++ {
		if got, err := s.Read(stream, n); err != nil || !bytes.Equal(got, record(stream, n)) {
			t.Fatalf("record %d of %s is wrong: %v", n, stream, err)
		}
	}
}

func TestAgreesWithAModel(t *testing.T) {
	t.Parallel()
	for seed, keep := range []time.Duration{0, time.Hour} {
		random, dir, o := rand.New(rand.NewPCG(uint64(seed), 1)), t.TempDir(), small
		o.Keep = keep
		s := open(t, dir, o)
		var done, last [5]uint64
		for step := range 900 {
			i := random.IntN(len(last))
			name := fmt.Sprint("stream/", i)
			switch choice := random.IntN(100); {
			case choice < 55:
				records := 1 + random.IntN(3)
				if err := add(s, name, records); err == nil {
					last[i] += uint64(records)
				} else if waiting := s.Status().Waiting; !errors.Is(err, spool.ErrFull) || waiting < 80 {
					t.Fatalf("step %d, with %d waiting: %v", step, waiting, err)
				}
			case choice < 92 && i > 0: // the first is stuck
				done[i] += random.Uint64N(last[i] - done[i] + 1)
				s.Done(name, done[i])
			case choice >= 92 && choice < 97:
				s.Remove(name)
				done[i], last[i] = 0, 0
			case choice >= 97:
				if s = reopen(t, s, dir, o); s.Status().Damage != "" {
					t.Fatal(s.Status().Damage)
				}
			}
			expect(t, s, name, done[i], last[i])
			if size := s.Status().Bytes; size > int64(o.Size)*9/8 {
				t.Fatalf("step %d: %d bytes", step, size)
			}
		}
	}
}

func TestWritersAndReadersAtOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := open(t, dir, small)
	mustAdd(t, s, "stuck", 3)
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			name := fmt.Sprint(i)
			for n := uint64(1); n <= 100; n++ {
				err := add(s, name, 1)
				got, readErr := s.Read(name, n)
				_, stuckErr := s.Read("stuck", 1+n%3)
				if err = errors.Join(err, readErr, stuckErr); err != nil || !bytes.Equal(got, record(name, n)) {
					t.Errorf("record %d of %s: %v", n, name, err)
					return
				}
				s.Done(name, n-1)
			}
		})
	}
	all.Wait()
	s = reopen(t, s, dir, small)
	expect(t, s, "stuck", 0, 3)
	expect(t, s, "7", 99, 100)
}

// fill adds to a stream until that fails.
func fill(t *testing.T, s *spool.Spool, cause string) uint64 {
	t.Helper()
	for range 1000 {
		if err := add(s, "a", 1); err != nil {
			if testkit.WantError(t, err, cause); !errors.Is(err, spool.ErrFull) || s.Status().Error != err.Error() || s.Status().Refused == 0 {
				t.Errorf("%v, with the status %+v", err, s.Status())
			}
			return s.Stream("a").Last
		}
	}
	t.Fatal("it never filled")
	return 0
}

func TestFullSpoolKeepsWhatItHolds(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := open(t, dir, small)
	last := fill(t, s, "full at its size of 1MiB")
	s = reopen(t, s, dir, small)
	if expect(t, s, "a", 0, last); last < 120 {
		t.Errorf("it took %d records of 8 KiB", last)
	}
	s.Done("a", 20)
	mustAdd(t, s, "a", 1)
	if err := add(s, "a", 70); !errors.Is(err, spool.ErrTooLarge) {
		t.Errorf("over half of its size at once: %v", err)
	}
}

func TestFullDiskKeepsWhatItHoldsAndRecovers(t *testing.T) {
	t.Parallel()
	dir, o := t.TempDir(), spool.Options{Limits: spool.Limits{Size: 4 << 20}, Keep: time.Hour}
	s := open(t, dir, o)
	var capacity atomic.Int64
	capacity.Store(1500 << 10)
	s.LimitDisk(capacity.Load)
	mustAdd(t, s, "idle", 1)
	last := fill(t, s, "no space left")
	capacity.Add(-16 << 10) // something else takes the rest
	expect(t, s, "a", 0, last)
	s.Done("a", last)
	mustAdd(t, s, "a", 1)
	s = reopen(t, s, dir, o)
	expect(t, s, "a", last, last+1)
	if expect(t, s, "idle", 0, 1); s.Status().Damage != "" {
		t.Error(s.Status().Damage)
	}
}

func TestDropOldestCountsWhatItDrops(t *testing.T) {
	t.Parallel()
	dir, o := t.TempDir(), small
	o.WhenFull = spool.DropOldest
	s := open(t, dir, o)
	for range 100 {
		mustAdd(t, s, "a", 3)
	}
	status := s.Status()
	if status.Dropped+status.Waiting != 300 || status.Waiting < 100 || status.Bytes > 1<<20 {
		t.Errorf("%+v", status)
	}
	expect(t, reopen(t, s, dir, o), "a", uint64(status.Dropped), 300)
}

func TestDoneRecordsStayForTheTimeToKeep(t *testing.T) {
	t.Parallel()
	for _, keep := range []time.Duration{time.Hour, time.Millisecond} {
		dir, o := t.TempDir(), small
		o.Keep = keep
		s := open(t, dir, o)
		for range 5 {
			mustAdd(t, s, "a", 10)
		}
		s.Done("a", 50)
		s = reopen(t, s, dir, o)
		if keep < time.Second {
			testkit.Await(t, "the space to be freed", func() bool { return s.Status().Bytes < 1000 })
		} else {
			time.Sleep(300 * time.Millisecond)
		}
		if _, err := s.Read("a", 1); errors.Is(err, spool.ErrGone) != (keep < time.Second) {
			t.Errorf("keeping for %s: %v", keep, err)
		}
		expect(t, reopen(t, s, dir, o), "a", 50, 50)
	}
}

func TestOneProcessAtATime(t *testing.T) {
	dir := t.TempDir()
	open(t, dir, small)
	_, err := spool.Open(dir, small)
	testkit.WantError(t, err, "another process has the spool")
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]spool.Size{"512MiB": 512 << 20, "2 GB": 2e9, "1.5Gi": 3 << 29, "10mb": 1e7, "100": 0, "1,5GB": 0, "-1GB": 0} {
		var got spool.Size
		if err := got.UnmarshalText([]byte(text)); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s is %d: %v", text, got, err)
		}
	}
}

package spool_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/internal/spool"
	"github.com/pipit-fn/pipit/internal/testkit"
)

const firstFile, secondFile, thirdFile = "0000000001.log", "0000000002.log", "0000000003.log"

// stored returns a closed spool of 20 records: eight in each of two files, and four in the third.
func stored(t *testing.T) string {
	dir := t.TempDir()
	s := open(t, dir, small)
	for range 10 {
		mustAdd(t, s, "a", 2)
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestDamageIsReportedAndTheRestKept(t *testing.T) {
	t.Parallel()
	cut := func(n int) func(string) string { return func(text string) string { return text[:n] } }
	for name, c := range map[string]struct {
		file       string
		spoil      func(string) string // nil deletes it
		cause      string
		from, upTo uint64 // the records that are lost
	}{
		"cut in a record":   {thirdFile, cut(30_000), "3.log is cut short", 20, 20},
		"cut in the header": {thirdFile, cut(5), "3.log is cut short", 17, 20},
		"emptied":           {secondFile, cut(0), "2.log is cut short", 9, 16},
		"older one cut":     {firstFile, cut(20_000), "1.log is cut short", 3, 8},
		"zeros at the end":  {thirdFile, func(s string) string { return s[:30_000] + strings.Repeat("\x00", len(s)-30_000) }, "cut short", 20, 20},
		"a changed byte":    {secondFile, func(s string) string { return s[:100] + string([]byte{^s[100]}) + s[101:] }, "2.log is damaged", 9, 9},
		"last file deleted": {thirdFile, nil, "3.log is missing", 17, 20},
		"middle deleted":    {secondFile, nil, "2.log is missing", 9, 16},
	} {
		t.Run(name, func(t *testing.T) {
			dir := stored(t)
			if c.spoil != nil {
				testkit.Write(t, dir, c.file, c.spoil(testkit.Read(t, dir, c.file)))
			} else if err := os.Remove(filepath.Join(dir, c.file)); err != nil {
				t.Fatal(err)
			}
			s := open(t, dir, small)
			if damage := s.Status().Damage; !strings.Contains(damage, c.cause) {
				t.Errorf("the damage is %q", damage)
			}
			mustAdd(t, s, "b", 1)
			s = reopen(t, s, dir, small)
			expect(t, s, "b", 0, 1)
			for n := uint64(1); n <= 20; n++ {
				got, err := s.Read("a", n)
				if lost := c.from <= n && n <= c.upTo; lost != errors.Is(err, spool.ErrGone) || !lost && !bytes.Equal(got, record("a", n)) {
					t.Errorf("record %d: %v", n, err)
				}
			}
		})
	}
}

// A kill or a power cut can leave any part of a commit that nobody was told of.
func TestUnfinishedCommitIsNoDamage(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := open(t, dir, small)
	mustAdd(t, s, "a", 1)
	before, end := testkit.Read(t, dir, firstFile), testkit.Read(t, dir, "end")
	if err := errors.Join(s.Append(spool.Entry{Stream: "a", Records: [][]byte{{1}, {2}}, State: []byte("3")}), s.Close()); err != nil {
		t.Fatal(err)
	}
	after := testkit.Read(t, dir, firstFile)
	for n := len(before); n < len(after); n++ {
		testkit.Write(t, dir, firstFile, after[:n], "end", end)
		s = open(t, dir, small)
		if expect(t, s, "a", 0, 1); s.Status().Damage != "" || s.Close() != nil {
			t.Fatalf("with %d bytes of the commit: %s", n-len(before), s.Status().Damage)
		}
	}
	testkit.Write(t, dir, firstFile, after, "end", end)
	if got := open(t, dir, small).Stream("a"); got.Last != 3 {
		t.Errorf("with all of it: %+v", got)
	}
}

func TestLaterVersionIsLeftAlone(t *testing.T) {
	dir := stored(t)
	testkit.Write(t, dir, firstFile, testkit.Read(t, dir, firstFile)+"torn", thirdFile, "pipit spool 2\nnew")
	_, err := spool.Open(dir, small)
	testkit.WantError(t, err, "format version 2")
	if !strings.HasSuffix(testkit.Read(t, dir, firstFile), "torn") || testkit.Read(t, dir, thirdFile) != "pipit spool 2\nnew" {
		t.Error("a file was changed")
	}
}

// The file is what version 1 wrote, and must always open.
func TestVersion1(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir, firstFile, testkit.Read(t, "testdata", "v1.log"))
	s := open(t, dir, small)
	second, err := s.Read("kept", 2)
	got := fmt.Sprintf("%v %s %v %q", s.Streams(), second, err, s.Status().Damage)
	if want := `[{kept 2 1 2 [115]}] two two two two two two two <nil> ""`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

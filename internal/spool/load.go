package spool

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/internal/folder"
)

var anyHeader = regexp.MustCompile(`^` + headerPrefix + `(\d+)\n`)

// loader reads the log into the index.
type loader struct {
	*Spool
	// synced is how far the log is known to have been stored.
	synced place
	damage []string
	text   bytes.Buffer
}

// load builds the index. It changes no file until it has read them all.
func (s *Spool) load() error {
	ids, err := s.folder.segmentIDs()
	if err != nil {
		return err
	}
	l := &loader{Spool: s, synced: s.folder.readEnd()}
	var last uint32
	for i, id := range ids {
		if i > 0 && id != last+1 {
			l.note(last+1, "is missing")
		}
		if err := l.read(id, i == len(ids)-1); err != nil {
			return err
		}
		last = id
	}
	if last < l.synced.segment {
		l.note(l.synced.segment, "is missing")
	}
	s.status.Damage = strings.Join(l.damage, "; ")
	clear(s.advanced)
	return l.repair()
}

func (l *loader) note(id uint32, format string, args ...any) {
	const most = 5
	if len(l.damage) < most {
		l.damage = append(l.damage, filepath.Base(l.folder.segmentPath(id))+" "+fmt.Sprintf(format, args...))
	}
}

func (l *loader) read(id uint32, isLast bool) error {
	file, err := os.OpenFile(l.folder.segmentPath(id), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	g := &segment{id: id, file: file, size: int64(len(header)), used: time.Now()}
	l.segments = append(l.segments, g)
	if info, err := file.Stat(); err == nil && !isLast { // restarts must not keep it for ever
		g.used = info.ModTime()
	}
	l.text.Reset()
	if _, err := l.text.ReadFrom(file); err != nil {
		l.note(id, "cannot be read past byte %d: %v", l.text.Len(), err)
		g.unreadable = true
	}
	text := l.text.Bytes()
	if found := anyHeader.FindSubmatch(text); found != nil && string(found[1]) != version {
		return fmt.Errorf("%s has format version %s and this Pipit reads %s; update Pipit", filepath.Base(file.Name()), found[1], version)
	}
	// stored is how much of the file was acknowledged, as far as is known.
	stored := max(len(text), len(header))
	switch {
	case id == l.synced.segment && isLast:
		stored = int(l.synced.offset)
	case id == l.synced.segment:
		stored = max(stored, int(l.synced.offset))
	case id > l.synced.segment && isLast:
		stored = 0
	}
	if end := l.scan(g, text, stored); end < stored {
		l.note(id, "is cut short at byte %d", end)
	}
	return nil
}

// scan applies a segment's frames, but for those of a last commit that was never
// finished. It returns where the last whole frame ends.
func (l *loader) scan(g *segment, text []byte, stored int) (end int) {
	var commit []staged
	end = min(len(header), len(text))
	for offset := end; offset < len(text); {
		f, size := parseFrame(text[offset:], uint32(offset))
		if size == 0 {
			offset++
			continue
		}
		if offset > end {
			l.note(g.id, "is damaged from byte %d to %d", end, offset)
		}
		commit = append(commit, staged{frame: f, at: place{g.id, uint32(offset), uint32(size)}})
		offset += size
		if end = offset; !f.more || end <= stored {
			for _, f := range commit {
				l.replay(f)
			}
			commit, g.size = commit[:0], int64(end)
		}
	}
	return end
}

func (l *loader) replay(f staged) {
	t := l.streams[f.stream]
	if t == nil {
		t = &stream{name: f.stream}
		l.streams[t.name] = t
	}
	if f.kind == kindMark {
		f.data = slices.Clone(f.data)
	}
	l.apply(t, f.frame, f.at, l.active().used)
	if l.options.Keep == 0 {
		t.forget(t.done)
	}
}

// repair cuts off what follows each segment's last frame, and leaves one to append to.
func (l *loader) repair() error {
	for _, g := range l.segments {
		if info, err := g.file.Stat(); err != nil {
			return err
		} else if info.Size() == g.size || g.unreadable {
			continue
		}
		_, err := g.file.WriteAt([]byte(header), 0)
		if err = cmp.Or(err, g.file.Truncate(g.size), g.file.Sync()); err != nil {
			return err
		}
	}
	if len(l.segments) == 0 {
		g, err := l.folder.createSegment(1)
		if err != nil {
			return err
		}
		l.segments = append(l.segments, g)
	}
	// What a killed process wrote may not be on disk yet, and is about to be taken for stored.
	err := l.active().file.Sync()
	if err == nil && l.active().unreadable {
		err = l.roll()
	}
	l.folder.writeEnd(l.active())
	return cmp.Or(err, l.folder.end.Sync(), folder.SyncEntries(filepath.Dir(l.folder.path)))
}

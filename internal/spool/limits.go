package spool

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const (
	// DefaultSize is that of a spool whose limits give none.
	DefaultSize Size = 1 << 30

	minSize, maxAppend Size = 1 << 20, 64 << 20
)

// Limits bound a spool's use of the disk.
type Limits struct {
	// Size is 1GiB by default. One file more may be in use while space is being freed.
	Size     Size   `yaml:"size"`
	WhenFull Policy `yaml:"whenFull"`
}

// Policy says what gives way when a spool or its disk is full.
type Policy string

// The policies. The default, Refuse, keeps what is stored and fails the append.
const (
	Refuse     Policy = "refuse"
	DropOldest Policy = "dropOldest"
)

// Validate reports what is wrong with the limits.
func (l Limits) Validate() error {
	if cmp.Or(l.Size, DefaultSize) < minSize {
		return fmt.Errorf("size is %s; want at least %s", l.Size, minSize)
	}
	if policy := cmp.Or(l.WhenFull, Refuse); policy != Refuse && policy != DropOldest {
		return fmt.Errorf("whenFull is %q; want %s or %s", policy, Refuse, DropOldest)
	}
	return nil
}

// MaxAppend is the most that one append may take on disk.
func (l Limits) MaxAppend() Size { return min(cmp.Or(l.Size, DefaultSize)/2, maxAppend) }

// segmentSize is small enough for space to be freed in steps, and large enough for the files to be few.
func (l Limits) segmentSize() int64 {
	return int64(min(l.Size/16, max(8<<20, l.Size/512), maxAppend))
}

// Size is a number of bytes, written like 512MiB or 2GB.
type Size int64

var sizeForm = regexp.MustCompile(`^(\d{1,6}(?:\.\d+)?) ?([kmgt])(ib?|b)$`)

// UnmarshalText reads a number and its unit.
func (s *Size) UnmarshalText(text []byte) error {
	parts := sizeForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(string(text))))
	if parts == nil {
		return fmt.Errorf("%q is not a size with its unit, such as 512MiB or 2GB", text)
	}
	n, _ := strconv.ParseFloat(parts[1], 64) // its form is checked
	base := 1024.0
	if parts[3] == "b" {
		base = 1000
	}
	for range strings.Index("kmgt", parts[2]) + 1 {
		n *= base
	}
	*s = Size(n)
	return nil
}

func (s Size) String() string {
	n, unit := float64(s)/1024, 0
	for ; n >= 1024 && unit < 3; unit++ {
		n /= 1024
	}
	return fmt.Sprintf("%.4g%ciB", n, "KMGT"[unit])
}

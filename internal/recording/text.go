package recording

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const (
	// maxSize holds a day of eight sensors at 20 Hz. The whole file is kept in
	// memory, because its last line can decide what its first one means.
	maxSize = 256 << 20
	// maxLine keeps a line of bare separators from becoming gigabytes of cells.
	maxLine = 1 << 20
	// sniffSize is how much of a file is examined to tell text from binary.
	sniffSize = 4096
)

// signatures are the first bytes of the formats most often renamed to .csv.
var signatures = []struct{ magic, problem string }{
	{"PK\x03\x04", "an .xlsx workbook or a zip archive, not CSV: save the sheet as CSV"},
	{"\xd0\xcf\x11\xe0", "an .xls workbook, not CSV: save the sheet as CSV"},
	{"\x1f\x8b", "compressed with gzip: unpack it first"},
}

// plainText makes line ends uniform, as encoding/csv does not know a lone CR.
// The NULs that loggers pad with become spaces: deleting them could join two
// halves of different numbers.
var plainText = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", " ")

// readText returns up to limit bytes of r as UTF-8 with LF line ends.
func readText(r io.Reader, limit int64, n *notes) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return "", err
	}
	if int64(len(data)) > limit {
		return "", fmt.Errorf("the file is larger than %d MiB: split it, or export a shorter period", limit>>20)
	}
	for _, s := range signatures {
		if bytes.HasPrefix(data, []byte(s.magic)) {
			return "", errors.New("the file is " + s.problem)
		}
	}
	if enc := detectEncoding(data, n); enc != nil {
		if data, err = enc.NewDecoder().Bytes(data); err != nil {
			return "", fmt.Errorf("decode the file: %w", err)
		}
	}
	data = bytes.TrimRight(bytes.TrimPrefix(data, []byte("\ufeff")), "\x00")
	if isBinary(data) {
		return "", errors.New("the file is binary, not CSV text: export it as CSV")
	}
	text := plainText.Replace(string(data))
	number := 0
	for line := range strings.Lines(text) {
		if number++; len(line) > maxLine {
			return "", fmt.Errorf("line %d: longer than %d MiB, which is too long for a row", number, maxLine>>20)
		}
	}
	return text, nil
}

// detectEncoding returns nil for UTF-8. UTF-16 shows even without a byte-order
// mark, since every other byte of its digits and separators is zero.
func detectEncoding(data []byte, n *notes) encoding.Encoding {
	head := data[:min(len(data), sniffSize)]
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")), zeros[1]-zeros[0] > len(head)/4:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")), zeros[0]-zeros[1] > len(head)/4:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case utf8.Valid(data):
		return nil
	case bytes.HasPrefix(data, []byte("\ufeff")):
		return unicode.UTF8BOM // marked as UTF-8, so the bad bytes are damage
	}
	n.addf("the file is not UTF-8; read it as Windows-1252")
	return charmap.Windows1252
}

// isBinary reports whether data has more control bytes than the few that
// stray into text. One byte in nine of random data is such a byte.
func isBinary(data []byte) bool {
	head := data[:min(len(data), sniffSize)]
	controls := 0
	for _, b := range head {
		if b < ' ' && b != '\t' && b != '\n' && b != '\r' {
			controls++
		}
	}
	return controls > 1+len(head)/16
}

package recording

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const writtenTime = "2006-01-02T15:04:05.000000Z"

// Writer makes a recording of a machine's windows: a row for each sampling interval,
// with the time and each sensor's value. One that is not of good quality is a blank.
type Writer struct {
	// Rows counts the data rows so far, and Blanks the blank cells of each sensor.
	Rows   int
	Blanks []int

	out     *csv.Writer
	sensors []string
}

// NewWriter writes nothing before the first row.
func NewWriter(out io.Writer, sensors []string) *Writer {
	return &Writer{Blanks: make([]int, len(sensors)), out: csv.NewWriter(out), sensors: sensors}
}

// Write adds the rows of a window for each sensor, and flushes them.
func (w *Writer) Write(windows []ngsild.Window) error {
	columns := make([][]ngsild.Sample, len(windows))
	for i, window := range windows {
		columns[i] = window.Resample()
	}
	first, row := windows[0], make([]string, 1+len(windows))
	for slot := range first.Slots {
		if w.Rows == 0 {
			row[0] = "time"
			for i, name := range w.sensors {
				row[1+i] = asText(name)
			}
			_ = w.out.Write(row) // Error tells
		}
		step := first.End.Sub(first.Start) / time.Duration(first.Slots)
		row[0] = first.Start.Add(step*time.Duration(slot) + step/2).UTC().Format(writtenTime) // samples lie in the middle of their slots
		for i, column := range columns {
			if row[1+i] = writtenCell(column[slot]); row[1+i] == "" && column[slot].JSON != `""` {
				w.Blanks[i]++
			}
		}
		_ = w.out.Write(row)
		w.Rows++
	}
	w.out.Flush()
	return w.out.Error()
}

func writtenCell(s ngsild.Sample) string {
	var text string
	switch {
	case !s.Quality.Good():
		return ""
	case strings.HasPrefix(s.JSON, `"`) && json.Unmarshal([]byte(s.JSON), &text) == nil:
		return asText(text)
	case s.JSON != "":
		return s.JSON
	case !s.Usable():
		return ""
	case s.Value == math.Trunc(s.Value) && math.Abs(s.Value) < 1<<53:
		return strconv.FormatFloat(s.Value, 'f', 0, 64)
	}
	return strconv.FormatFloat(s.Value, 'g', -1, 64)
}

// asText keeps a spreadsheet from running a machine's text as a formula.
func asText(text string) string {
	if _, err := strconv.ParseFloat(text, 64); err != nil && text != "" && strings.ContainsRune("=+-@\t\r", rune(text[0])) {
		return "'" + text
	}
	return text
}

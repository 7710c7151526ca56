package recording

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const (
	header = "time,Température,speed\n"
	row1   = "2024-01-31 10:00:00,-0.5,1200\n"
	row2   = "2024-01-31 10:00:01,20.25,\n"
	row3   = "2024-01-31 10:00:02,21,1234.5\n"
	body   = row1 + row2 + row3
	clean  = header + body
)

func edit(oldnew ...string) string { return strings.NewReplacer(oldnew...).Replace(clean) }

func encode(enc encoding.Encoding, text string) string {
	out, err := enc.NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return out
}

// quoted puts every cell of the clean file in quotes.
func quoted(separator string) string {
	return strings.TrimSuffix(`"`+edit(",", `"`+separator+`"`, "\n", "\"\n\""), `"`)
}

// forms are the clean file as other programs and people would save it.
var forms = []struct{ name, text, note string }{
	{"clean", clean, ""},
	{"semicolons", edit(",", ";"), ""},
	{"tabs", edit(",", "\t"), ""},
	{"bars", edit(",", "|"), ""},
	{"sep line", "sep=;\n" + edit(",", ";"), ""},
	{"decimal commas", edit(",", ";", ".", ","), ""},
	{"quoted decimal commas", strings.ReplaceAll(quoted(","), ".", ","), ""},
	{"thousands commas", edit("1200", `"1,200"`, "1234.5", `"1,234.5"`), ""},
	{"thousands points", edit("1200", "1.200", "1234.5", "1.234,5", ",", ";", ".", ","), ""},
	{"UTF-8 with BOM", "\ufeff" + quoted(","), ""},
	{"UTF-16LE", encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), edit(",", "\t", "\n", "\r\n")), ""},
	{"UTF-16LE without BOM", encode(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), clean), ""},
	{"UTF-16BE", encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), clean), ""},
	{"Windows-1252", encode(charmap.Windows1252, clean), "Windows-1252"},
	{"decomposed accent", edit("é", "e\u0301"), ""},
	{"CRLF", edit("\n", "\r\n"), ""},
	{"CR", edit("\n", "\r"), ""},
	{"no final line end", strings.TrimSpace(clean), ""},
	{"NUL padding", clean + strings.Repeat("\x00", 512), ""},
	{"padding", edit(",", " ,\t", "\n", "\u00a0\n"), ""},
	{"padded quotes", quoted(" ; "), ""},
	{"blank rows", "\n" + header + "\n" + row1 + " \n,,\n" + row2 + row3 + ",,\n", ""},
	{"trailing separators", edit("\n", ",,\n"), ""},
	{"trailing separators on the data only", header + strings.ReplaceAll(body, "\n", ",\n"), ""},
	{"title", "Pump 3\n\n" + clean, "took line 3 as the header"},
	{"title with commas", "Pump 3, hall B, north, January\n" + clean, "took line 2"},
	{"export details", "Exported,2024-02-01,\nRate,1,\n2024-01-31,,\nBy,Ann,\n" + clean, "took line 5"},
	{"group names", ",Pump,Pump\n" + clean, "took line 2"},
	{"units", header + "UTC,°C,1/min\n" + body, "left out line 2"},
	{"units in brackets", header + ",[degrees],[turns]\n" + body, "left out line 2"},
	{"unfamiliar units", header + "TS,Deg C,turns\n,Smp,Avg\n" + body, "left out line 3"},
	{"no units", header + ",-,-\n" + body, "left out line 2"},
	{"comments", "# one, two, three\n" + header + "# four, five, six\n" + row1 + "#" + row1 + row2 + row3, "1 in all, the first on line 5"},
	{"header as a comment", "# " + clean, ""},
	{"code fence", "```csv\n" + clean + "```\n", "the first on line 6"},
	{"joined files", header + row1 + "\ufeff" + header + row2 + row3, "repeated headers"},
	{"totals", clean + "Total,40.75,2434.5\n", "totals"},
	{"closing remark", clean + "End of report\n", "left out line 5"},
	{"cut off", clean + "2024-01-31 10:00:03,2", "left out line 5"},
	{"newest first", header + row3 + row2 + row1, "newest first"},
}

func TestFormsGiveTheCleanResult(t *testing.T) {
	start := time.Date(2024, time.January, 31, 10, 0, 0, 0, time.UTC)
	for _, tt := range forms {
		t.Run(tt.name, func(t *testing.T) {
			rec := mustRead(t, tt.text)
			check(t, "sensors", []Sensor{sensor("Température", -0.5, 20.25, 21), sensor("speed", 1200, nan, 1234.5)}, rec.Sensors)
			check(t, "times", []time.Time{start, start.Add(time.Second), start.Add(2 * time.Second)}, rec.Times)
			checkNote(t, rec, tt.note)
		})
	}
}

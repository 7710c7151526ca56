package recording_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/recording"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func TestWhatIsWrittenReadsBack(t *testing.T) {
	start := time.Date(2026, 3, 4, 8, 0, 0, 0, time.FixedZone("CET", 3600))
	window := func(samples ...ngsild.Sample) ngsild.Window {
		for i := range samples {
			samples[i].Time = start.Add(time.Duration(2*i+1) * 25 * time.Millisecond)
		}
		return ngsild.Window{Start: start, End: start.Add(200 * time.Millisecond), Slots: 4, Samples: samples}
	}
	text := func(json string) ngsild.Sample { return ngsild.Sample{Value: math.NaN(), JSON: json} }
	var file strings.Builder
	w := recording.NewWriter(&file, []string{"strain", "count", "order"})
	err := w.Write([]ngsild.Window{
		window(ngsild.Sample{Value: 1.5e-9}, ngsild.Sample{Value: 7, Quality: 0x808C0000}, ngsild.Sample{Value: math.Inf(1)}, ngsild.Sample{Value: -0.25}),
		window(ngsild.Sample{Value: 123456789012345}),
		window(text(`"=cmd|x"`), text(`"a,\"b\""`), text(`[1,2]`)),
	})
	const want = `time,strain,count,order
2026-03-04T07:00:00.025000Z,1.5e-09,123456789012345,'=cmd|x
2026-03-04T07:00:00.075000Z,,123456789012345,"a,""b"""
2026-03-04T07:00:00.125000Z,,123456789012345,"[1,2]"
2026-03-04T07:00:00.175000Z,-0.25,123456789012345,"[1,2]"
`
	if err != nil || file.String() != want || w.Rows != 4 || !slices.Equal(w.Blanks, []int{2, 0, 0}) {
		t.Fatalf("%v, with %d rows and the blanks %v:\n%s", err, w.Rows, w.Blanks, &file)
	}
	read, err := recording.Read(strings.NewReader(want), recording.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if step, _ := read.Interval(); step != 50*time.Millisecond || len(read.Sensors) != 2 || read.Sensors[0].Values[0] != 1.5e-9 {
		t.Errorf("read %+v", read)
	}
}

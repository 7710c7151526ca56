package testbed

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/pipit-fn/pipit/internal/plot"
)

func (c Comparison) lines(title, label string, figure func(Row) float64) plot.Chart {
	chart := plot.Lines{Title: title, XLabel: c.Varied, YLabel: label}
	for _, d := range designs {
		series := plot.Series{Name: d.name}
		for _, r := range c.of(d.name) {
			x, _ := strconv.ParseFloat(r.Case, 64) // these cases are named by a number
			series.X, series.Y = append(series.X, x), append(series.Y, figure(r))
		}
		chart.Series = append(chart.Series, series)
	}
	return chart
}

// Plots returns SVG files, by name.
func (r Report) Plots() map[string][]byte {
	files, sped := map[string][]byte{}, fmt.Sprintf(", on links %v times as fast", r.Speed)
	if c := r.Sizes; c != nil {
		files["sizes.svg"] = plot.SVG(c.lines("Latency"+sped, "ms", latency),
			c.lines("Reading state", "ms a run", func(r Row) float64 { return r.ReadMs }), c.lines("Writing state", "ms a run", func(r Row) float64 { return r.WriteMs }))
	}
	if c := r.Load; c != nil {
		files["load.svg"] = plot.SVG(c.lines("Throughput"+sped, "runs a second", throughput), c.lines("Latency", "ms", latency))
	}
	var bundles, images []plot.Chart
	for _, b := range r.Bundles {
		bundles = append(bundles, plot.Bars{Title: b.String(), Label: "ms", Bars: []plot.Bar{
			{Name: "separate", Value: b.Separate.Ms}, {Name: "chain", Value: b.Chain.Ms, Highlight: true}, {Name: "parent", Value: b.Parent.Ms, Highlight: true},
		}})
	}
	if bundles != nil {
		files["bundles.svg"] = plot.SVG(bundles...)
	}
	if r.Wildfire != nil {
		for rows := range slices.Chunk(r.Wildfire.Rows, len(designs)) {
			chart := plot.Bars{Title: rows[0].Case + sped, Label: "ms"}
			for i, row := range rows {
				chart.Bars = append(chart.Bars, plot.Bar{Name: row.Design, Value: row.LatencyMs, Highlight: i == 0})
			}
			images = append(images, chart)
		}
		files["wildfire.svg"] = plot.SVG(images...)
	}
	return files
}

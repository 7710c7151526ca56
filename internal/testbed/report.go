package testbed

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// Report has the experiments that were run.
type Report struct {
	Speed float64 `json:"speed"`
	// Redis is redis-server or embedded.
	Redis    string      `json:"redis"`
	Sizes    *Comparison `json:"sizes,omitempty"`
	Load     *Comparison `json:"load,omitempty"`
	Bundles  []BundleRow `json:"bundles,omitempty"`
	Wildfire *Comparison `json:"wildfire,omitempty"`
}

// of returns a design's rows.
func (c Comparison) of(design string) []Row {
	return slices.DeleteFunc(slices.Clone(c.Rows), func(r Row) bool { return r.Design != design })
}

func mean(rows []Row, figure func(Row) float64) (sum float64) {
	for _, r := range rows {
		sum += figure(r)
	}
	return sum / float64(len(rows))
}

func latency(r Row) float64    { return r.LatencyMs }
func throughput(r Row) float64 { return r.RunsPerSecond }

// ratios returns the mean over the cases of joint's figure over a design's, and the least and the greatest.
func (c Comparison) ratios(design string, figure func(Row) float64) string {
	var all []float64
	var sum float64
	for i, r := range c.of(design) {
		all = append(all, figure(c.of(designs[0].name)[i])/figure(r))
		sum += all[i]
	}
	return fmt.Sprintf("%.2f (%.2f-%.2f)", sum/float64(len(all)), slices.Min(all), slices.Max(all))
}

func table(w io.Writer, rows [][]string) {
	t := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		fmt.Fprintln(t, "  "+strings.Join(cells, "\t"))
	}
	_ = t.Flush() // a terminal has no recovery
	fmt.Fprintln(w)
}

func (c Comparison) print(w io.Writer, title string) {
	fmt.Fprintf(w, "%s\n\n", title)
	byCase := [][]string{{"latency in ms, by " + c.Varied}}
	for _, r := range c.of(designs[0].name) {
		byCase[0] = append(byCase[0], r.Case)
	}
	means := [][]string{{"means", "joint's latency over it", "joint's throughput", "read ms", "write ms", "local", "hops", "over the limit", "on the head", "CPU ms", "peak MB"}}
	for _, d := range designs {
		rows, cells := c.of(d.name), []string{d.name}
		for _, r := range rows {
			cells = append(cells, fmt.Sprintf("%.0f", r.LatencyMs))
		}
		column := func(format string, figure func(Row) float64) string { return fmt.Sprintf(format, mean(rows, figure)) }
		byCase, means = append(byCase, cells), append(means, []string{
			d.name, c.ratios(d.name, latency), c.ratios(d.name, throughput),
			column("%.0f", func(r Row) float64 { return r.ReadMs }), column("%.0f", func(r Row) float64 { return r.WriteMs }),
			column("%.0f%%", func(r Row) float64 { return 100 * r.Local }), column("%.2f", func(r Row) float64 { return r.Hops }),
			column("%.0f%%", func(r Row) float64 { return 100 * r.Violations }), column("%.0f%%", func(r Row) float64 { return 100 * r.AtHead }),
			column("%.0f", func(r Row) float64 { return r.CPUMs }), column("%.0f", func(r Row) float64 { return r.PeakMB }),
		})
	}
	table(w, byCase)
	table(w, means)
	if rows := slices.DeleteFunc(c.of(designs[0].name), func(r Row) bool { return r.Agreed == nil }); len(rows) > 0 {
		fmt.Fprintf(w, "  Under joint, the scheduler ran %.0f%% of the middle steps where their input's election had chosen.\n\n", mean(rows, func(r Row) float64 { return 100 * *r.Agreed }))
	}
}

func (c BundleCase) String() string {
	where := "local"
	if c.RTTMs > 0 {
		where = fmt.Sprintf("%v ms away, speed %v", c.RTTMs, c.Speed)
	}
	return fmt.Sprintf("%d of %v kB, %s", c.Depth, float64(c.Bytes)/1e3, where)
}

// Print writes the tables.
func (r Report) Print(w io.Writer) {
	fmt.Fprintf(w, "Links are %v times as fast as the published ones. Redis: %s. Local reads, hops and the limit leave out the last step.\n\n", r.Speed, r.Redis)
	if r.Sizes != nil {
		r.Sizes.print(w, "Random bytes, one run at a time")
	}
	if r.Load != nil {
		r.Load.print(w, "Random bytes, many runs at once")
	}
	if r.Bundles != nil {
		fmt.Fprint(w, "Bundles: ms, the time saved, and reads + writes counted at Redis\n\n")
		rows := [][]string{{"functions", "separate", "", "", "chain", "", "", "parent"}}
		for _, b := range r.Bundles {
			cells := []string{b.String()}
			for _, cost := range []BundleCost{b.Separate, b.Chain, b.Parent} {
				cells = append(cells, fmt.Sprintf("%.1f", cost.Ms), fmt.Sprintf("%.0f%%", 100-100*cost.Ms/b.Separate.Ms), fmt.Sprintf("%.3g + %.3g", cost.Reads, cost.Writes))
			}
			cells[2] = ""
			rows = append(rows, cells)
		}
		table(w, rows)
	}
	if r.Wildfire != nil {
		r.Wildfire.print(w, "The wildfire workflow")
	}
}

package console

import (
	"maps"
	"slices"
	"time"

	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

const (
	// maxExplained is how many attempts come with what was expected of every provider.
	maxExplained = 40
	// Shares and times are of the attempts in recentSpan before the newest, or of the last maxExplained if those are more.
	recentSpan = 20 * time.Second
)

type providerReport struct {
	Calls    uint64 `json:"calls"`
	InFlight int    `json:"inFlight"`
	// Recent counts the attempts that the rows are of.
	Recent    int             `json:"recent"`
	Learning  *proxy.Learning `json:"learning,omitempty"`
	Functions []string        `json:"functions"`
	Providers []providerRow   `json:"providers"`
	// Attempts are all that the proxy remembers, newest first, and Decisions the latest of them.
	Attempts  []attempt        `json:"attempts"`
	Decisions []proxy.Decision `json:"decisions"`
}

type providerRow struct {
	Name string `json:"name"`
	// Served counts the calls whose answer was its own, and Failed its attempts that failed or were not run.
	Served int `json:"served"`
	Failed int `json:"failed"`
	// FailuresInARow counts those since it last served a call, however long ago they were.
	FailuresInARow int64 `json:"failuresInARow"`
	// MedianMs and P95Ms are of the attempts that it answered.
	MedianMs *float64 `json:"medianMs"`
	P95Ms    *float64 `json:"p95Ms"`
	// Warm, Failing and Ejected count the functions for which it is so.
	Warm    int `json:"warm"`
	Failing int `json:"failing"`
	Ejected int `json:"ejected"`
	// Estimate is set if one function was asked for.
	Estimate *proxy.Estimate `json:"estimate,omitempty"`
}

type attempt struct {
	At       float64 `json:"at"`
	Provider string  `json:"provider"`
	Ms       float64 `json:"ms"`
	Failed   bool    `json:"failed,omitempty"`
}

// providers reports on one function or on all. With only=unusual, the decisions leave out first attempts that went well.
func (c *Console) providers(r request) (providerReport, error) {
	function, status := r.param("function"), c.Proxy.Status()
	decisions := where(c.Proxy.Decisions(), func(d proxy.Decision) bool { return function == "" || d.Function == function })
	report := providerReport{
		Calls: status.Calls, InFlight: status.InFlight, Learning: status.Learning, Attempts: []attempt{},
		Functions: append([]string{}, slices.Sorted(maps.Keys(status.Functions))...),
	}
	for report.Recent < len(decisions) && (report.Recent < maxExplained || decisions[0].At.Sub(decisions[report.Recent].At) <= recentSpan) {
		report.Recent++
	}
	winners := winners(decisions[:report.Recent])
	for _, p := range r.site.Providers {
		row := providerRow{Name: p.Name, FailuresInARow: status.FailuresInARow[p.Name]}
		row.count(decisions[:report.Recent], winners)
		row.expect(status, function)
		report.Providers = append(report.Providers, row)
	}
	for _, d := range decisions {
		if answered(d) || failed(d) {
			report.Attempts = append(report.Attempts, attempt{millis(d.At), d.Provider, d.TookMs, failed(d)})
		}
	}
	if r.param("only") == "unusual" {
		decisions = where(decisions, func(d proxy.Decision) bool { return d.Reason != "first" || d.Outcome != "ok" && d.Outcome != "" })
	}
	report.Decisions = decisions[:min(len(decisions), maxExplained)]
	return report, nil
}

func answered(d proxy.Decision) bool {
	return d.Reason != "warm-up" && (d.Outcome == "ok" || d.Outcome == "rejected")
}

func failed(d proxy.Decision) bool { return d.Outcome == "failed" || d.Outcome == "not-run" }

// winners has, by call, the attempt that was answered first.
func winners(decisions []proxy.Decision) map[uint64]proxy.Decision {
	ended := func(d proxy.Decision) time.Time { return d.At.Add(time.Duration(d.TookMs * float64(time.Millisecond))) }
	first := map[uint64]proxy.Decision{}
	for _, d := range decisions {
		if other, raced := first[d.Call]; answered(d) && (!raced || ended(d).Before(ended(other))) {
			first[d.Call] = d
		}
	}
	return first
}

func (row *providerRow) count(decisions []proxy.Decision, winners map[uint64]proxy.Decision) {
	for _, d := range winners {
		if d.Provider == row.Name {
			row.Served++
		}
	}
	var took []float64
	for _, d := range decisions {
		if d.Provider == row.Name && answered(d) {
			took = append(took, d.TookMs)
		} else if d.Provider == row.Name && failed(d) {
			row.Failed++
		}
	}
	if slices.Sort(took); len(took) > 0 {
		row.MedianMs, row.P95Ms = &took[(len(took)-1)/2], &took[(len(took)*95+99)/100-1]
	}
}

func (row *providerRow) expect(status proxy.Status, function string) {
	for name, estimates := range status.Functions {
		for _, e := range estimates {
			if e.Provider != row.Name || function != "" && name != function {
				continue
			}
			switch {
			case e.Ejected:
				row.Ejected++
			case e.Failure >= 0.5:
				row.Failing++
			case e.Cold < 0.5:
				row.Warm++
			}
			if function != "" {
				row.Estimate = &e
			}
		}
	}
}

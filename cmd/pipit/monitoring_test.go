package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/pipit-fn/pipit/internal/testkit"
)

// series has the labels of each series that was scraped, by its metric's name.
type series map[string][]model.Metric

// add takes an answer's status and body, and labels the series as Prometheus does.
func (s series) add(t *testing.T, answer string) {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(strings.TrimPrefix(answer, "200 ") + "up 1\n"))
	if err != nil || families["go_goroutines"] == nil || families["go_memstats_heap_alloc_bytes"] == nil {
		t.Fatalf("these are not a process's metrics (%v):\n%s", err, answer)
	}
	for _, family := range families {
		samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		if err != nil {
			t.Fatal(err)
		}
		for _, sample := range samples {
			sample.Metric["job"], sample.Metric["instance"] = "pipit", "any"
			name := string(sample.Metric[model.MetricNameLabel])
			s[name] = append(s[name], sample.Metric)
		}
	}
}

var (
	// A word of PromQL is a function, a list of labels, a range, or else a keyword or a metric with its matchers.
	promWord    = regexp.MustCompile(`\b(by|on|without) \(([^)]*)\)|\w+\(|\[[^]]*]|\b([a-z]\w*)(\{[^}]*})?`)
	promMatcher = regexp.MustCompile(`(\w+)(?:=~|!~|!=|=)"([^"]*)"`)
	shownLabel  = regexp.MustCompile(`\{\{ ?(?:\$labels\.)?(\w+) ?}}`)
)

// faults lists what a query, or the text that shows its result, names in vain.
func (s series) faults(query, shown string) (faults []string) {
	var metrics, labels, kept []string
	for _, word := range promWord.FindAllStringSubmatch(query, -1) {
		switch name := word[3]; {
		case word[1] != "":
			if labels = append(labels, strings.Split(word[2], ", ")...); word[1] == "by" {
				kept = append(kept, strings.Split(word[2], ", ")...)
			}
		case slices.Contains([]string{"", "and", "or", "bool", "sum", "max"}, name):
		case s[name] == nil:
			faults = append(faults, "no metric "+name)
		default:
			metrics = append(metrics, name)
			for _, matcher := range promMatcher.FindAllStringSubmatch(word[4], -1) {
				for value := range strings.SplitSeq(matcher[2], "|") {
					if !s.has(name, matcher[1], value) {
						faults = append(faults, fmt.Sprintf("no %s with %s=%s", name, matcher[1], value))
					}
				}
			}
		}
	}
	for _, label := range shownLabel.FindAllStringSubmatch(shown, -1) {
		if labels = append(labels, label[1]); kept != nil && !slices.Contains(kept, label[1]) {
			faults = append(faults, "the label "+label[1]+" is summed away")
		}
	}
	for _, label := range labels {
		if !slices.ContainsFunc(metrics, func(name string) bool { return s.has(name, label, ".+") }) {
			faults = append(faults, "no label "+label)
		}
	}
	return faults
}

func (s series) has(name, label, pattern string) bool {
	value := regexp.MustCompile("^" + pattern + "$")
	return slices.ContainsFunc(s[name], func(m model.Metric) bool { return value.MatchString(string(m[model.LabelName(label)])) })
}

func (s series) checkMonitoring(t *testing.T) {
	var rules struct {
		Groups []struct {
			Rules []struct {
				Alert, Expr string
				Annotations struct{ Summary string }
			}
		}
	}
	var dashboard struct {
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	if err := yaml.Unmarshal([]byte(testkit.Read(t, "../../deploy/monitoring/alerts.yaml")), &rules); err != nil || len(rules.Groups) == 0 {
		t.Fatal("no alert is read:", err)
	}
	if err := json.Unmarshal([]byte(testkit.Read(t, "../../deploy/monitoring/dashboard.json")), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatal("no panel is read:", err)
	}
	check := func(query, shown string) {
		if faults := s.faults(query, shown); len(faults) > 0 || query == "" {
			t.Errorf("%s: %q", query, faults)
		}
	}
	manual := testkit.Read(t, "../../docs/operating.md")
	for _, group := range rules.Groups {
		for _, rule := range group.Rules {
			if check(rule.Expr, rule.Annotations.Summary); !strings.Contains(manual, "`"+rule.Alert+"`") {
				t.Errorf("docs/operating.md does not say what to do about %s", rule.Alert)
			}
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			check(target.Expr, target.LegendFormat)
		}
	}
}

// checkManual wants each of our metrics in the manual's tables, with its labels, and no other.
func (s series) checkManual(t *testing.T) {
	documented := map[string][]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| (`pipit_.*?)\\|(.*?)\\|").FindAllStringSubmatch(testkit.Read(t, "../../docs/operating.md"), -1) {
		for _, name := range regexp.MustCompile(`\w+`).FindAllString(row[1], -1) {
			documented[name] = append(regexp.MustCompile(`\w+`).FindAllString(row[2], -1), "job", "instance", model.MetricNameLabel)
			if s[name] == nil && s[name+"_count"] == nil {
				t.Errorf("docs/operating.md lists %s, which no part has", name)
			}
		}
	}
	for name, all := range s {
		if !strings.HasPrefix(name, "pipit_") || strings.HasSuffix(name, "_bucket") || strings.HasSuffix(name, "_sum") {
			continue
		}
		labels := documented[strings.TrimSuffix(name, "_count")]
		if len(labels) != len(all[0]) || slices.ContainsFunc(labels, func(label string) bool { return all[0][model.LabelName(label)] == "" }) {
			t.Errorf("docs/operating.md gives the labels %q for %s", labels, all[0])
		}
	}
}

func TestTheCheckOfQueriesFindsFaults(t *testing.T) {
	s := series{"calls_total": {{"function": "a", "outcome": "ok"}}}
	for _, test := range [][3]string{
		{`sum by (function) (rate(calls_total{outcome="ok"}[5m])) > 0`, "{{function}}", "[]"},
		{`rate(call_total[5m])`, "", "[no metric call_total]"},
		{`calls_total{outcome=~"ok|lost"}`, "", "[no calls_total with outcome=lost]"},
		{`sum by (trigger) (calls_total)`, "", "[no label trigger]"},
		{`calls_total`, "{{ $labels.machine }}", "[no label machine]"},
		{`sum by (function) (calls_total)`, "{{outcome}}", "[the label outcome is summed away]"},
	} {
		if got := fmt.Sprint(s.faults(test[0], test[1])); got != test[2] {
			t.Errorf("%s: got %s, want %s", test[0], got, test[2])
		}
	}
}

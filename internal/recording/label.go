package recording

import (
	"regexp"
	"strings"
)

// labelName matches the headings that can only be a label. "Labeller speed" and "label count" are sensors.
var labelName = regexp.MustCompile(`^(is|true|gt|class)?(anomaly|anomalie|anomalies|anomalous|outlier|changepoint|label|groundtruth)s?(label|flag|class|type|score|true)?$`)

func (c *column) isLabel() bool { return labelName.MatchString(letters(c.heading)) }

// labels returns those that can be read as numbers. The others are of no use, and do no harm.
func (t *table) labels(mark byte) (labels []Sensor) {
	for _, c := range t.columns {
		if !c.isLabel() {
			continue
		}
		if values, err := c.values(mark); err == nil {
			labels = append(labels, Sensor{c.name, values})
		}
	}
	return labels
}

// MarksAnomalies reports whether a label's name says that it is 1 in the anomalous rows.
func (s Sensor) MarksAnomalies() bool {
	name := letters(s.Name)
	return strings.Contains(name, "anomal") && !strings.HasSuffix(name, "score")
}

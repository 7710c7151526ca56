package anomaly

import (
	"fmt"
	"math"
	"slices"
)

// Judge gives one verdict on rows that follow those in past without a gap, and adds
// them to it. columns has as many readings for each of [Model.Sensors], and NaN for
// a bad or missing one.
//
// Up to [Model.MinRows] rows get the score of the window that ends with them, so the
// verdict on a row does not depend on how the rows before it were handed in. More
// get the highest score of windows that end so many rows apart.
func (m *Model) Judge(past *History, columns [][]float64) (Result, error) {
	if len(columns) != len(m.meta.Sensors) || len(columns[0]) == 0 || slices.ContainsFunc(columns, func(c []float64) bool { return len(c) != len(columns[0]) }) {
		return Result{}, fmt.Errorf("the model needs as many readings, at least one, for each of %d sensors", len(m.meta.Sensors))
	}
	fresh := len(columns[0])
	columns, problem := m.remember(past, columns)
	rows := len(columns[0])
	if problem != "" {
		return m.unknown("%s", problem), nil
	} else if rows < m.meta.MinRows {
		return m.unknown("the model needs %d good rows in a row and has %d so far", m.meta.MinRows, rows), nil
	}

	var worst, parts []float64
	result := Result{Verdict: Normal, Threshold: m.signed(*m.meta.Threshold), Model: m.id}
	for last := rows; last > rows-fresh; last -= m.meta.MinRows {
		end := max(last, m.meta.MinRows)
		input := m.encode(head(columns, end))
		score, own, err := m.score(input)
		if err != nil {
			return Result{}, err
		} else if !finite(score) {
			return m.unknown("the model's score is %v", score), nil
		}
		if result.Score == nil || score > *result.Score {
			result.Score, result.Rows, worst, parts = &score, new(min(end, m.meta.Window)), input, own
		}
	}
	if *result.Score > result.Threshold {
		result.Verdict = Anomalous
	}
	if parts == nil && result.Verdict == Normal {
		m.learnUsual(past, columns)
	} else if parts == nil {
		parts = m.blame(past, worst, *result.Score)
	}
	result.Shares = m.named(parts)
	return result, nil
}

func (m *Model) unknown(format string, args ...any) Result {
	return Result{Verdict: Unknown, Reason: new(fmt.Sprintf(format, args...)), Threshold: m.signed(*m.meta.Threshold), Model: m.id}
}

// remember adds the columns to past. It returns the rows in which all sensors have
// been usable since, and says so if one of the new readings is not.
func (m *Model) remember(past *History, columns [][]float64) (joined [][]float64, problem string) {
	recent, rows := make(map[string]Readings, len(columns)), math.MaxInt
	for i, sensor := range m.meta.Sensors {
		column := slices.Concat(past.Recent[sensor], columns[i])
		for row, value := range columns[i] {
			if math.Abs(value) <= MaxReading {
				continue
			}
			column = column[len(column)-(len(columns[i])-row-1):]
			if problem = fmt.Sprintf("the sensor %s read %v", sensor, value); math.IsNaN(value) {
				problem = fmt.Sprintf("the sensor %s has no reading", sensor)
			}
		}
		recent[sensor] = column[max(0, len(column)-m.meta.Window+1):]
		joined, rows = append(joined, column), min(rows, len(column))
	}
	past.Recent = recent
	for i, column := range joined {
		joined[i] = column[len(column)-rows:]
	}
	return joined, problem
}

// head returns the first rows of the columns.
func head(columns [][]float64, rows int) [][]float64 {
	first := make([][]float64, len(columns))
	for i, column := range columns {
		first[i] = column[:rows]
	}
	return first
}

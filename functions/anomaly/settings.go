package anomaly

import (
	"fmt"
	"strconv"
	"strings"
)

// A Setting replaces one field of a model's [Metadata].
type Setting struct {
	Name, Meaning string
	set           func(m *Metadata, text string) error
}

// Settings lists the function's settings, besides model.
func Settings() []Setting {
	return []Setting{
		{"sensors", "the attributes that the model takes, in its order, with commas between",
			func(m *Metadata, text string) error { m.Sensors = split(text); return nil }},
		{"threshold", "the score past which a window is anomalous",
			func(m *Metadata, text string) error { return optional(&m.Threshold, text, number) }},
		{"window", "the rows that the model takes, if its input leaves that open",
			func(m *Metadata, text string) (err error) { m.Window, err = whole(text); return err }},
		{"layout", "the order of the input: rows-first or sensors-first",
			func(m *Metadata, text string) error { m.Layout = text; return nil }},
		{"kind", "what the model returns: reconstruction, score or label",
			func(m *Metadata, text string) error { m.Kind = text; return nil }},
		{"output", "the name of the output to read",
			func(m *Metadata, text string) error { m.Output = text; return nil }},
		{"column", "which of the output's values is the score, from 0",
			func(m *Metadata, text string) error { return optional(&m.Column, text, whole) }},
		{"direction", "which scores are anomalous: high or low",
			func(m *Metadata, text string) error { m.Direction = text; return nil }},
		{"loss", "a reconstruction's score: mse or mae",
			func(m *Metadata, text string) error { m.Loss = text; return nil }},
		{"normalLabel", "the label of a normal window",
			func(m *Metadata, text string) error { return optional(&m.NormalLabel, text, number) }},
		{"mean", "what is taken off each sensor, with commas between",
			func(m *Metadata, text string) (err error) { m.Mean, err = numbers(text); return err }},
		{"scale", "what each sensor is then divided by, with commas between",
			func(m *Metadata, text string) (err error) { m.Scale, err = numbers(text); return err }},
	}
}

// split also takes a list as Python prints it.
func split(text string) []string {
	items := strings.Split(strings.Trim(text, "[]"), ",")
	for i, item := range items {
		items[i] = strings.Trim(item, " \t\r\n'\"")
	}
	return items
}

func numbers(text string) (values []float64, err error) {
	for _, item := range split(text) {
		value, err := number(item)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

func number(text string) (float64, error) {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || !finite(value) {
		return 0, fmt.Errorf("%q is not a number such as 0.25", text)
	}
	return value, nil
}

func whole(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%q is not a whole number such as 10", text)
	}
	return n, nil
}

func optional[T any](field **T, text string, parse func(string) (T, error)) error {
	value, err := parse(text)
	*field = &value
	return err
}

package console

import (
	"net/http"
	"slices"
)

// Lab is the simulated parts of pipit dev, which the page can put out of order.
type Lab interface {
	Conditions() Conditions
	// Set is called only with a part in Conditions, and a condition that suits it.
	Set(part Part, name string, condition Condition)
}

// Part is a kind of part.
type Part string

// The kinds.
const (
	Sensor   Part = "sensor"
	Provider Part = "provider"
)

// Condition is how a part behaves.
type Condition string

// The conditions. A sensor can be Shifted or Failed, and a provider Slow or Stopped.
const (
	Healthy Condition = "healthy"
	Shifted Condition = "shifted"
	Failed  Condition = "failed"
	Slow    Condition = "slow"
	Stopped Condition = "stopped"
)

// Conditions are those of the parts, by name.
type Conditions struct {
	// Machine is the simulated one, whose sensors those are. It is empty if the machines are real.
	Machine   string               `json:"machine"`
	Sensors   map[string]Condition `json:"sensors"`
	Providers map[string]Condition `json:"providers"`
}

func (c *Console) setCondition(r request) (Conditions, error) {
	order, err := readOrder[struct {
		Part      Part
		Name      string
		Condition Condition
	}](r)
	now := c.Lab.Conditions()
	parts := map[Part]map[string]Condition{Sensor: now.Sensors, Provider: now.Providers}[order.Part]
	suitable := map[Part][]Condition{Sensor: {Healthy, Shifted, Failed}, Provider: {Healthy, Slow, Stopped}}[order.Part]
	switch {
	case err != nil:
		return now, err
	case parts[order.Name] == "":
		return now, refuse(http.StatusNotFound, "there is no simulated %.20s %.100q", order.Part, order.Name)
	case !slices.Contains(suitable, order.Condition):
		return now, refuse(http.StatusBadRequest, "a %s cannot be %.20q; want one of %v", order.Part, order.Condition, suitable)
	}
	c.Lab.Set(order.Part, order.Name, order.Condition)
	return c.Lab.Conditions(), nil
}

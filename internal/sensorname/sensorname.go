// Package sensorname says which attributes can hold a sensor's values.
package sensorname

import (
	"fmt"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Check refuses what can name no attribute, and what Pipit or a broker reads a meaning into.
func Check(attribute string) error {
	switch attribute {
	case ngsild.ResultStamp, ngsild.WindowStamp, "location", "observationSpace", "operationSpace":
		return fmt.Errorf("the attribute %q is reserved, for a stamp or a geometry; choose another name", attribute)
	}
	return ngsild.CheckName(attribute)
}

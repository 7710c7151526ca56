package sim

import (
	"math"
)

// Estimate is a mean over worlds, and half its 95% confidence interval.
type Estimate struct {
	Mean   float64 `json:"mean"`
	Margin float64 `json:"margin"`
}

func estimate(values []float64) (e Estimate) {
	n := float64(len(values))
	for _, x := range values {
		e.Mean += x / n
	}
	if n < 2 {
		return e
	}
	var squares float64
	for _, x := range values {
		squares += (x - e.Mean) * (x - e.Mean)
	}
	e.Margin = student(len(values)-1) * math.Sqrt(squares/(n-1)/n)
	return e
}

// student is the 97.5th percentile of the t distribution, to within 1%.
func student(freedom int) float64 {
	if freedom <= 3 {
		return [...]float64{12.706, 4.303, 3.182}[freedom-1]
	}
	n := float64(freedom)
	return 1.96 + 2.372/n + 2.823/(n*n) + 2.556/(n*n*n)
}

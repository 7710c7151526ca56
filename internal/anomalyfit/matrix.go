package anomalyfit

import "math"

func square(n int) [][]float64 {
	m := make([][]float64, n)
	for i := range m {
		m[i] = make([]float64, n)
	}
	return m
}

// moments returns the mean of the rows, and the lower triangle of their covariance.
func moments(rows [][]float64) (mean []float64, covariance [][]float64) {
	n, count := len(rows[0]), float64(len(rows))
	mean, covariance = make([]float64, n), square(n)
	for _, row := range rows {
		for i, value := range row {
			mean[i] += value / count
		}
	}
	for _, row := range rows {
		for i := range n {
			for j := range i + 1 {
				covariance[i][j] += (row[i] - mean[i]) * (row[j] - mean[j]) / (count - 1)
			}
		}
	}
	return mean, covariance
}

// whitener returns the transposed inverse of the Cholesky factor of a positive
// definite matrix, given by its lower triangle. It is upper triangular.
func whitener(covariance [][]float64) [][]float64 {
	n := len(covariance)
	factor, inverse := square(n), square(n)
	for i := range n {
		for j := range i + 1 {
			rest := covariance[i][j]
			for k := range j {
				rest -= factor[i][k] * factor[j][k]
			}
			if i == j {
				factor[i][i] = math.Sqrt(rest)
			} else {
				factor[i][j] = rest / factor[j][j]
			}
		}
	}
	for i := range n { // row i solves factor * x = the i-th unit vector
		inverse[i][i] = 1 / factor[i][i]
		for j := i + 1; j < n; j++ {
			for k := i; k < j; k++ {
				inverse[i][j] -= factor[j][k] * inverse[i][k] / factor[j][j]
			}
		}
	}
	return inverse
}

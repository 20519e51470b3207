package gp

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A factor is the lower Cholesky factor L of a covariance matrix, by rows. It grows one point at a time.
type factor [][]float64

// extend adds a point, given its covariances with the earlier ones and, last, its variance. It keeps row.
func (l factor) extend(row []float64) factor {
	const leastVariance = 1e-9
	n := len(l)
	l.forward(row)
	row[n] = math.Sqrt(max(row[n]-floats.Dot(row[:n], row[:n]), leastVariance))
	return append(l, row)
}

// forward replaces the first len(l) elements of b with L⁻¹b.
func (l factor) forward(b []float64) {
	for i, row := range l {
		b[i] = (b[i] - floats.Dot(row[:i], b[:i])) / row[i]
	}
}

// backward replaces b with L⁻ᵀb.
func (l factor) backward(b []float64) {
	for i := len(l) - 1; i >= 0; i-- {
		b[i] /= l[i][i]
		floats.AddScaled(b[:i], -b[i], l[i][:i])
	}
}

// inverse returns the lower triangle of (LLᵀ)⁻¹.
func (l factor) inverse() [][]float64 {
	rows, sum := triangle(len(l)), triangle(len(l))
	for i, row := range rows {
		row[i] = 1
		for k := range i {
			floats.AddScaled(row[:k+1], -l[i][k], rows[k])
		}
		floats.Scale(1/l[i][i], row)
		for k := range row {
			floats.AddScaled(sum[k], row[k], row[:k+1])
		}
	}
	return sum
}

func triangle(n int) [][]float64 {
	cells, rows := make([]float64, n*(n+1)/2), make([][]float64, n)
	for i := range rows {
		rows[i], cells = cells[:i+1], cells[i+1:]
	}
	return rows
}

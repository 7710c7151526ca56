package onnx

// A matrix is a two-dimensional view of a tensor's elements.
type matrix struct {
	data       []float32
	rows, cols int
	transposed bool // stored column by column
}

func asMatrix(t *Tensor, transposed bool) (m matrix, ok bool) {
	if len(t.Shape) != 2 {
		return matrix{}, false
	}
	m = matrix{t.Float32, t.Shape[0], t.Shape[1], transposed}
	if transposed {
		m.rows, m.cols = m.cols, m.rows
	}
	return m, true
}

// multiply sets the start of out to a*b, row by row. Nearly all of a dense
// network's time goes here, so there is a loop for each way that b may be
// stored, and each reads it in order, four lines at a time.
func multiply(out []float32, a, b matrix) {
	if a.cols == 0 {
		clear(out[:a.rows*b.cols])
		return
	}
	rowStride, colStride := a.cols, 1
	if a.transposed {
		rowStride, colStride = 1, a.rows
	}
	for i := range a.rows {
		dst, row := out[i*b.cols:][:b.cols], a.data[i*rowStride:]
		if b.transposed {
			dotColumns(dst, row, colStride, b)
		} else {
			sumRows(dst, row, colStride, b)
		}
	}
}

// dotColumns sets dst to x*b for a transposed b. The elements of the vector x
// lie stride apart.
func dotColumns(dst, x []float32, stride int, b matrix) {
	n, j := b.rows, 0
	for ; j+4 <= len(dst); j += 4 {
		b0, b1, b2, b3 := b.data[j*n:][:n], b.data[(j+1)*n:][:n], b.data[(j+2)*n:][:n], b.data[(j+3)*n:][:n]
		var s0, s1, s2, s3 float32
		for k := range b0 {
			v := x[k*stride]
			s0 += v * b0[k]
			s1 += v * b1[k]
			s2 += v * b2[k]
			s3 += v * b3[k]
		}
		dst[j], dst[j+1], dst[j+2], dst[j+3] = s0, s1, s2, s3
	}
	for ; j < len(dst); j++ {
		var sum float32
		for k, w := range b.data[j*n:][:n] {
			sum += x[k*stride] * w
		}
		dst[j] = sum
	}
}

// sumRows is dotColumns for a b that is not transposed.
func sumRows(dst, x []float32, stride int, b matrix) {
	clear(dst)
	n, k := len(dst), 0
	for ; k+4 <= b.rows; k += 4 {
		b0, b1, b2, b3 := b.data[k*n:][:n], b.data[(k+1)*n:][:n], b.data[(k+2)*n:][:n], b.data[(k+3)*n:][:n]
		x0, x1, x2, x3 := x[k*stride], x[(k+1)*stride], x[(k+2)*stride], x[(k+3)*stride]
		for j := range dst {
			dst[j] += x0*b0[j] + x1*b1[j] + x2*b2[j] + x3*b3[j]
		}
	}
	for ; k < b.rows; k++ {
		for j, w := range b.data[k*n:][:n] {
			dst[j] += x[k*stride] * w
		}
	}
}

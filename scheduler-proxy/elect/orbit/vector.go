package orbit

import "math"

// vector is a position in km or a velocity in km/s, in SGP4's frame: centred on
// the Earth and not turning with it, with Z to the north pole (TEME).
type vector struct{ X, Y, Z float64 }

func (v vector) plus(w vector) vector   { return vector{v.X + w.X, v.Y + w.Y, v.Z + w.Z} }
func (v vector) minus(w vector) vector  { return vector{v.X - w.X, v.Y - w.Y, v.Z - w.Z} }
func (v vector) times(k float64) vector { return vector{k * v.X, k * v.Y, k * v.Z} }
func (v vector) dot(w vector) float64   { return v.X*w.X + v.Y*w.Y + v.Z*w.Z }
func (v vector) length() float64        { return math.Sqrt(v.dot(v)) }
func (v vector) unit() vector           { return v.times(1 / v.length()) }

func (v vector) cross(w vector) vector {
	return vector{v.Y*w.Z - v.Z*w.Y, v.Z*w.X - v.X*w.Z, v.X*w.Y - v.Y*w.X}
}

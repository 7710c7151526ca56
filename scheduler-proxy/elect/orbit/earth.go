package orbit

import (
	"math"
	"time"
)

// The Earth of WGS-72, to which element sets are fitted.
const (
	earthRadius = 6378.135 // km, at the equator
	flattening  = 1 / 298.26
	gravity     = 398600.8 // km³/s²

	j2, j3, j4 = 0.001082616, -0.00000253881, -0.00000165597 // zonal harmonics
)

const degree = math.Pi / 180

// pull is the acceleration of gravity at p, in km/s², with the Earth's flattening.
func pull(p vector) vector {
	inverse2 := 1 / p.dot(p)
	bulge := 1.5 * j2 * earthRadius * earthRadius * inverse2
	flat := 1 + bulge*(1-5*p.Z*p.Z*inverse2)
	return vector{p.X * flat, p.Y * flat, p.Z * (flat + 2*bulge)}.times(-gravity * inverse2 * math.Sqrt(inverse2))
}

// siderealAngle is how far Greenwich has turned from the X axis, in radians (IAU 1982).
func siderealAngle(t time.Time) float64 {
	const j2000 = 946728000 // noon on 1 January 2000, in Unix time
	days := (float64(t.Unix()-j2000) + float64(t.Nanosecond())/1e9) / 86400
	centuries := days / 36525
	return math.Mod(280.46061837+360.98564736629*days+0.000387933*centuries*centuries, 360) * degree
}

// horizon is a place at sea level at one moment.
type horizon struct{ position, up vector }

func (s Site) horizon(t time.Time) horizon {
	const e2 = flattening * (2 - flattening)
	sinLat, cosLat := math.Sincos(s.Latitude * degree)
	sinLon, cosLon := math.Sincos(s.Longitude*degree + siderealAngle(t))
	up := vector{cosLat * cosLon, cosLat * sinLon, sinLat}
	normal := earthRadius / math.Sqrt(1-e2*sinLat*sinLat)
	return horizon{vector{up.X, up.Y, up.Z * (1 - e2)}.times(normal), up}
}

// margin is how far p is above the least elevation, given by its sine. It is in km, and negative below.
func (h horizon) margin(p vector, sinElevation float64) float64 {
	sight := p.minus(h.position)
	return sight.dot(h.up) - sinElevation*sight.length()
}

// airRadius is that of the sphere through which no link between satellites may pass, in km.
const airRadius = earthRadius + 80

// sightRange is how far apart satellites at these heights can be and still see each
// other over the air: the sum of their tangents to it.
func sightRange(a, b vector) float64 {
	a2, b2 := a.dot(a)-airRadius*airRadius, b.dot(b)-airRadius*airRadius
	if a2 < 0 || b2 < 0 {
		return 0
	}
	return math.Sqrt(a2) + math.Sqrt(b2)
}

package orbit

import (
	"errors"
	"fmt"
	"math"
	"time"
)

// The model is that of Hoots and Roehrich, Spacetrack Report No. 3 (1980), whose
// symbols the names follow, with the corrections of Vallado, Crawford, Hujsak and
// Kelso (AIAA 2006-6753). Its units are Earth radii, minutes and radians.

var (
	// errDeepSpace means a period of 225 minutes or more, which needs the Sun and the Moon in the model.
	errDeepSpace = errors.New("only near-Earth orbits, of under 225 minutes, are supported")
	// errDecayed means that drag has brought a satellite down by that time. A constellation leaves it out.
	errDecayed = errors.New("the satellite has decayed")
)

// ke is the mean motion of an orbit one Earth radius in size.
var ke = 60 * math.Sqrt(gravity/(earthRadius*earthRadius*earthRadius))

// satellite predicts an orbit by SGP4. It is safe for concurrent use.
type satellite struct {
	epoch time.Time
	// The mean elements at the epoch.
	axis, motion, eccentricity, inclination float64
	node, perigee, anomaly                  float64
	sinI, cosI                              float64
	// Their steady drift under the Earth's flattening.
	nodeRate, perigeeRate, anomalyRate float64
	drag                               drag
	// The long-period effect of the Earth's pear shape.
	pearLongitude, pearY float64
}

// drag holds the coefficients of the atmosphere's effects.
type drag struct {
	axis      [4]float64 // of t to t⁴
	longitude [4]float64 // of t² to t⁵

	node, perigee, anomaly         float64
	eccentricity, eccentricityWave float64
	eta, cubeAtEpoch, sinAtEpoch   float64
}

// newSatellite prepares the model for an element set.
func newSatellite(el Elements) (*satellite, error) {
	if !(el.MeanMotion > 0 && el.Eccentricity >= 0 && el.Eccentricity < 1) {
		return nil, fmt.Errorf("%s has no orbit: its mean motion is %v and its eccentricity %v", el.Name, el.MeanMotion, el.Eccentricity)
	}
	s := &satellite{
		epoch: el.Epoch, eccentricity: el.Eccentricity, inclination: el.Inclination * degree,
		node: el.AscendingNode * degree, perigee: el.Perigee * degree, anomaly: el.MeanAnomaly * degree,
	}
	s.sinI, s.cosI = math.Sincos(s.inclination)
	theta2, beta2 := s.cosI*s.cosI, 1-s.eccentricity*s.eccentricity
	beta := math.Sqrt(beta2)

	// A set gives Kozai's mean motion, and the model wants Brouwer's.
	kozai := el.MeanMotion * 2 * math.Pi / (24 * 60)
	bulge := 0.75 * j2 * (3*theta2 - 1) / (beta * beta2)
	a1 := math.Pow(ke/kozai, 2.0/3)
	delta1 := bulge / (a1 * a1)
	a0 := a1 * (1 - delta1*(1.0/3+delta1*(1+delta1*134/81)))
	s.motion = kozai / (1 + bulge/(a0*a0))
	s.axis = math.Pow(ke/s.motion, 2.0/3)
	if period := 2 * math.Pi / s.motion; period >= 225 {
		return nil, fmt.Errorf("%s has a period of %.0f minutes; %w", el.Name, period, errDeepSpace)
	}

	p2 := square(s.axis * beta2)
	first := 1.5 * j2 * s.motion / p2
	second := first * j2 / (2 * p2)
	fourth := -15.0 / 32 * j4 * s.motion / (p2 * p2)
	s.anomalyRate = s.motion + beta*(first*(3*theta2-1)/2+second*(13+theta2*(137*theta2-78))/16)
	s.perigeeRate = first*(5*theta2-1)/2 + second*(7+theta2*(395*theta2-114))/16 + fourth*(3+theta2*(49*theta2-36))
	s.nodeRate = s.cosI * (second*(4-19*theta2)/2 + 2*fourth*(3-7*theta2) - first)
	s.pearY = -j3 / j2 * s.sinI / 2
	s.pearLongitude = s.pearY / 2 * (3 + 5*s.cosI) / max(1+s.cosI, 1.5e-12)
	s.drag = s.newDrag(el.Drag, -first*s.cosI)
	return s, nil
}

// newDrag takes B* and the first-order rate of the node.
func (s *satellite) newDrag(bStar, nodeRate float64) drag {
	a, e := s.axis, s.eccentricity
	theta2, beta2 := s.cosI*s.cosI, 1-e*e
	// Density falls with the fourth power of the height over a floor, which gives way to a low perigee.
	perigeeHeight := (a*(1-e) - 1) * earthRadius
	floorHeight := min(max(perigeeHeight-78, 20), 78)
	floor := 1 + floorHeight/earthRadius
	xi := 1 / (a - floor)
	eta := a * e * xi
	eta2, eEta := eta*eta, e*eta
	psi2 := math.Abs(1 - eta2)
	density := square(square((120 - floorHeight) / earthRadius * xi))
	scale := density / math.Pow(psi2, 3.5)

	c1 := bStar * scale * s.motion * (a*(1+1.5*eta2+eEta*(4+eta2)) + 0.375*j2*xi/psi2*(3*theta2-1)*(8+3*eta2*(8+eta2)))
	flattened := 0.75*(1-theta2)*(2*eta2-eEta*(1+eta2))*math.Cos(2*s.perigee) - 3*(3*theta2-1)*(1-2*eEta+eta2*(1.5-eEta/2))
	c4 := 2 * s.motion * scale * a * beta2 * (eta*(2+eta2/2) + e*(0.5+2*eta2) - j2*xi/(a*psi2)*flattened)
	d := drag{axis: [4]float64{c1}, longitude: [4]float64{1.5 * c1}, node: 3.5 * beta2 * nodeRate * c1, eccentricity: bStar * c4}
	if perigeeHeight < 220 {
		return d // the model stops at these terms
	}

	d2 := 4 * a * xi * c1 * c1
	d3 := d2 * xi * c1 / 3 * (17*a + floor)
	d4 := d2 * a * square(xi*c1) / 6 * (221*a + 31*floor)
	d.axis = [4]float64{c1, d2, d3, d4}
	d.longitude = [4]float64{
		1.5 * c1, d2 + 2*c1*c1, (3*d3 + c1*(12*d2+10*c1*c1)) / 4,
		(3*d4 + 12*c1*d3 + 6*d2*d2 + 15*c1*c1*(2*d2+c1*c1)) / 5,
	}
	d.eccentricityWave = bStar * 2 * scale * a * beta2 * (1 + 2.75*(eta2+eEta) + eEta*eta2)
	d.eta, d.cubeAtEpoch, d.sinAtEpoch = eta, cube(1+eta*math.Cos(s.anomaly)), math.Sin(s.anomaly)
	if e > 1e-4 { // a circle has no perigee to move
		c3 := -2 * density * xi * j3 / j2 * s.motion * s.sinI / e
		d.perigee = bStar * c3 * math.Cos(s.perigee)
		d.anomaly = -2.0 / 3 * density * bStar / eEta
	}
	return d
}

// At returns the position and the velocity at a moment, or [errDecayed].
func (s *satellite) At(moment time.Time) (position, velocity vector, err error) {
	mean, ok := s.drift(moment.Sub(s.epoch).Minutes())
	if !ok {
		return vector{}, vector{}, errDecayed
	}
	position, velocity = s.osculate(mean)
	if !(position.length() >= earthRadius) { // also if it is not a number
		return vector{}, vector{}, errDecayed
	}
	return position, velocity, nil
}

// meanOrbit is an orbit without its periodic terms.
type meanOrbit struct{ axis, eccentricity, node, perigee, anomaly float64 }

// drift applies t minutes of gravity and drag. It reports whether an orbit is left.
func (s *satellite) drift(t float64) (meanOrbit, bool) {
	d := &s.drag
	anomaly := s.anomaly + s.anomalyRate*t
	shift := d.perigee*t + d.anomaly*(cube(1+d.eta*math.Cos(anomaly))-d.cubeAtEpoch)
	anomaly += shift
	shrink := 1 - t*polynomial(d.axis, t)
	e := s.eccentricity - d.eccentricity*t - d.eccentricityWave*(math.Sin(anomaly)-d.sinAtEpoch)
	return meanOrbit{
		axis:         s.axis * shrink * shrink,
		eccentricity: max(e, 1e-6),
		node:         s.node + t*(s.nodeRate+t*d.node),
		perigee:      s.perigee + s.perigeeRate*t - shift,
		anomaly:      anomaly + s.motion*t*t*polynomial(d.longitude, t),
	}, shrink > 0 && e >= -0.001 && e < 1 // squared, a negative shrink would raise a fallen satellite again
}

// osculate adds the periodic terms, and returns the position and the velocity.
func (s *satellite) osculate(m meanOrbit) (position, velocity vector) {
	a := m.axis
	sinPerigee, cosPerigee := math.Sincos(m.perigee)
	pear := 1 / (a * (1 - m.eccentricity*m.eccentricity))
	ex, ey := m.eccentricity*cosPerigee, m.eccentricity*sinPerigee+pear*s.pearY
	sinE, cosE := solveKepler(math.Mod(m.anomaly+m.perigee+pear*s.pearLongitude*ex, 2*math.Pi), ex, ey)

	eCosE, eSinE := ex*cosE+ey*sinE, ex*sinE-ey*cosE
	beta2 := 1 - ex*ex - ey*ey
	beta, p, r := math.Sqrt(beta2), a*beta2, a*(1-eCosE)
	sinU := a / r * (sinE - ey - ex*eSinE/(1+beta))
	cosU := a / r * (cosE - ex + ey*eSinE/(1+beta))
	sin2U, cos2U := 2*sinU*cosU, 1-2*sinU*sinU

	theta2 := s.cosI * s.cosI
	k1 := j2 / (2 * p)
	k2, kRate := k1/p, k1/(a*math.Sqrt(a))
	radius := r*(1-1.5*k2*beta*(3*theta2-1)) + k1/2*(1-theta2)*cos2U
	climb := math.Sqrt(a)*eSinE/r - kRate*(1-theta2)*sin2U
	sweep := math.Sqrt(p)/r + kRate*((1-theta2)*cos2U+1.5*(3*theta2-1))
	sinU, cosU = math.Sincos(math.Atan2(sinU, cosU) - k2/4*(7*theta2-1)*sin2U)
	sinNode, cosNode := math.Sincos(m.node + 1.5*k2*s.cosI*sin2U)
	sinI, cosI := math.Sincos(s.inclination + 1.5*k2*s.cosI*s.sinI*cos2U)

	toNode, toApex := vector{cosNode, sinNode, 0}, vector{-sinNode * cosI, cosNode * cosI, sinI}
	up := toNode.times(cosU).plus(toApex.times(sinU))
	ahead := toApex.times(cosU).minus(toNode.times(sinU))
	return up.times(radius * earthRadius), up.times(climb).plus(ahead.times(sweep)).times(earthRadius * ke / 60)
}

// solveKepler finds the x for which x - ex sin x + ey cos x is u, by Newton's method.
func solveKepler(u, ex, ey float64) (sin, cos float64) {
	x := u
	for range 10 {
		sin, cos = math.Sincos(x)
		step := (u - x + ex*sin - ey*cos) / (1 - ex*cos - ey*sin)
		if math.Abs(step) < 1e-12 {
			break
		}
		x += min(max(step, -0.95), 0.95)
	}
	return sin, cos
}

func polynomial(c [4]float64, t float64) float64 { return c[0] + t*(c[1]+t*(c[2]+t*c[3])) }
func square(x float64) float64                   { return x * x }
func cube(x float64) float64                     { return x * x * x }

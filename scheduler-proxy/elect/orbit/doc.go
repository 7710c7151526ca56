// Package orbit works out the topology of a satellite constellation.
//
// [ParseElements] reads two-line element sets. A [Constellation] predicts their
// orbits by SGP4, joins satellites and ground sites by the links that geometry
// allows at a moment, and says how long each will last.
package orbit

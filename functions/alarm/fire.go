package alarm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/functions/wildfire"
	"github.com/pipit-fn/pipit/functions/wildfire/geo"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Outcome is the wildfire workflow's output.
type Outcome struct {
	wildfire.Report
	// Alarm is the id of the alarm that the image raised, kept up or counted against.
	Alarm string `json:"alarm,omitempty"`
}

// errNoIncident keeps an image without fire from leaving a record.
var errNoIncident = errors.New("no incident")

// conclude is the workflow's last step.
func (k *keeper) conclude(ctx context.Context, findings wildfire.Findings) (Outcome, error) {
	report, err := k.confirmer.Report(ctx, findings)
	if err != nil {
		return Outcome{}, err
	}
	id, err := k.sight(ctx, report)
	if k.observe != nil {
		k.observe(Outcome{report, id})
	}
	return Outcome{report, id}, err
}

// sight returns the id of the alarm that the image bears on, if there is one.
func (k *keeper) sight(ctx context.Context, report wildfire.Report) (string, error) {
	call := faas.Info(ctx)
	if !report.Fire && call.Entity == "" {
		return "", nil
	}
	s := sighting{Report: report, source: call.Entity, identity: short(cmp.Or(call.IdempotencyKey, report.Digest))}
	if s.source == "" {
		s.source, s.identity = "urn:ngsi-ld:Image:"+strings.TrimPrefix(report.Digest, "sha256:"), short(report.Digest)
	}
	id := s.source + ":fire"
	if call.Entity != "" && report.Place != nil { // or a fire in one place would hide behind the alarm for another
		id += ":" + short(fmt.Sprint(*report.Place, report.Size()))
	}
	id += ":" + Name
	if err := ngsild.CheckID(s.source); err != nil {
		return "", faas.Permanent(fmt.Errorf("the image's source, in X-Pipit-Entity: %w", err))
	}
	_, _, err := k.apply(ctx, id, func(r *record, now time.Time) error { return r.see(s, k.rules, now) })
	if errors.Is(err, errNoIncident) {
		return "", nil
	}
	return id, err
}

func short(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// sighting is one image from a source. A repeated call has the same identity.
type sighting struct {
	wildfire.Report
	source, identity string
}

// lookout follows a source's images.
type lookout struct {
	// Seen has the identities of the latest.
	Seen []string `json:"seen"`
	// Against counts those in a row without fire.
	Against int `json:"against"`
}

func (r *record) see(s sighting, rules rules, now time.Time) error {
	const remembered = 64
	l, a := &r.Lookout, &r.Alarm
	switch {
	case slices.Contains(l.Seen, s.identity):
		return nil
	case !s.Fire && !a.stands() && !r.pending():
		return errNoIncident
	}
	l.Seen = append(l.Seen[max(len(l.Seen)+1-remembered, 0):], s.identity)
	switch {
	case s.Fire && !a.stands():
		l.Against = 0
		r.raise(Alarm{Source: s.source, Cause: Fire, RaisedAt: now.UTC()}.showing(s.Report))
	case s.Fire: // the webhook has heard of this fire, so only the broker follows its extent
		l.Against, *a = 0, a.showing(s.Report)
		r.Stamp.Seq++
	case a.stands() && s.Blind == "": // or a camera that turns grey at dusk would clear it
		if l.Against++; l.Against >= rules.clearAfter {
			r.clear(now)
		}
	}
	return nil
}

// showing returns the alarm with the extent of the fire in an image.
func (a Alarm) showing(r wildfire.Report) Alarm {
	a.Image, a.Pixels, a.Area, a.Centre, a.Location = &r.Digest, &r.Pixels, nil, nil, r.Geometry
	if r.Centre != nil {
		a.Area, a.Centre = &r.SquareMetres, &geo.Point{Type: "Point", Coordinates: *r.Centre}
	}
	for _, d := range r.Detections {
		a.PeakScore = max(a.PeakScore, d.Score)
	}
	return a
}

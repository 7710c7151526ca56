// Package alarm keeps one NGSI-LD alarm for each incident, and tells a webhook of it.
// If it is set to, it answers a lasting anomaly with commands to the machine.
//
// It is called in three ways: by a trigger, with a [Finding] about a machine; as the
// wildfire workflow's last step; and by an operator, with a [Command].
package alarm

import (
	"time"

	"github.com/pipit-fn/pipit/functions/wildfire/geo"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// The function's name, and the type of the entities that it writes.
const (
	Name       = "alarm"
	ResultType = "Alarm"
)

// Status says whether an alarm stands.
type Status string

// The statuses. An alarm that clears before anyone has seen it can still be acknowledged, and stays Cleared.
const (
	Raised       Status = "raised"
	Acknowledged Status = "acknowledged"
	Cleared      Status = "cleared"
)

// Cause says why an alarm stands, or last stood.
type Cause string

// The causes.
const (
	Anomaly Cause = "anomaly"
	// Silence means that no window comes, and Unknown that those which come cannot be judged.
	Silence Cause = "silence"
	Unknown Cause = "unknown"
	Fire    Cause = "fire"
)

// Alarm is the latest incident of a source.
type Alarm struct {
	ID string `ngsi:"id" json:"id"`
	// Source is the machine, the camera or the image.
	Source string `ngsi:"source,relationship" json:"source"`
	Status Status `ngsi:"status" json:"status"`
	Cause  Cause  `ngsi:"cause" json:"cause"`
	// Incident counts the source's alarms, from 1.
	Incident int `ngsi:"incident" json:"incident"`
	// RaisedAt and ClearedAt are the ends of the windows that decided it, or else by the function's clock.
	RaisedAt       time.Time  `ngsi:"raisedAt" json:"raisedAt"`
	AcknowledgedAt *time.Time `ngsi:"acknowledgedAt" json:"acknowledgedAt,omitempty"`
	ClearedAt      *time.Time `ngsi:"clearedAt" json:"clearedAt,omitempty"`
	// AcknowledgedBy, ClearedBy and Note are an operator's words.
	AcknowledgedBy *string `ngsi:"acknowledgedBy" json:"acknowledgedBy,omitempty"`
	ClearedBy      *string `ngsi:"clearedBy" json:"clearedBy,omitempty"`
	Note           *string `ngsi:"note" json:"note,omitempty"`
	// PeakScore is the incident's highest score, as of its last change.
	PeakScore float64 `ngsi:"peakScore" json:"peakScore"`
	// Reason says why the windows cannot be judged, if that is the cause.
	Reason *string `ngsi:"reason" json:"reason,omitempty"`
	// Command is the last that was issued to the machine since it was normal. Withheld says why one may not have been.
	Command  *string `ngsi:"command" json:"command,omitempty"`
	Withheld *string `ngsi:"withheld" json:"withheld,omitempty"`

	// Image is the digest of the last image that showed the fire, and Pixels how many of its pixels burn.
	Image  *string `ngsi:"image" json:"image,omitempty"`
	Pixels *int    `ngsi:"pixels" json:"pixels,omitempty"`
	// Area, in square metres, Centre and Location need an image that is georeferenced.
	Area     *float64          `ngsi:"area,unit=MTK" json:"area,omitempty"`
	Centre   *geo.Point        `ngsi:"centre,geo" json:"centre,omitempty"`
	Location *geo.MultiPolygon `ngsi:"location,geo" json:"location,omitempty"`
}

// Parse reads an alarm from its entity's JSON, which is what the function answers with.
func Parse(entity []byte) (Alarm, error) {
	var e ngsild.Entity
	if err := e.UnmarshalJSON(entity); err != nil {
		return Alarm{}, err
	}
	return decode[Alarm](e)
}

func (a Alarm) stands() bool { return a.Status == Raised || a.Status == Acknowledged }

func decode[T any](e ngsild.Entity) (value T, err error) {
	mapping, err := ngsild.NewMapping[T]()
	if err != nil {
		return value, err
	}
	return mapping.Decode(e)
}

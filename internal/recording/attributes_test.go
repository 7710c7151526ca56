package recording

import (
	"slices"
	"testing"
)

func TestAttributes(t *testing.T) {
	r := new(Recording)
	for _, name := range []string{"Volume Flow RateRMS", "Flow [m³/h]", "Flow (m h)", "Öldruck", "DB1.x", "id", "%", "resultStamp", "windowStamp"} {
		r.Sensors = append(r.Sensors, Sensor{Name: name})
	}
	want := []string{"Volume_Flow_RateRMS", "Flow_m_h", "Flow_m_h_2", "Öldruck", "DB1_x", "id_2", "_2", "resultStamp_2", "windowStamp_2"}
	if got := r.Attributes(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

package anomaly

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
)

// History is what judging remembers of a machine. It goes by the sensors' names,
// so it serves the next model too. The zero History is empty.
type History struct {
	// Recent has each sensor's last readings since its last unusable one.
	Recent map[string]Readings `json:"readings,omitempty"`
	// Usual has each sensor's level in normal windows, if the model's shares need it.
	Usual map[string]float64 `json:"usual,omitempty"`
}

// Readings are a sensor's, oldest first. Each call reads and stores them, and as
// decimals they would cost several times what the model does.
type Readings []float64

const readingSize = 8

// MarshalText writes them as little-endian doubles, in base64.
func (r Readings) MarshalText() ([]byte, error) {
	packed := make([]byte, 0, readingSize*len(r))
	for _, reading := range r {
		packed = binary.LittleEndian.AppendUint64(packed, math.Float64bits(reading))
	}
	return base64.StdEncoding.AppendEncode(nil, packed), nil
}

// UnmarshalText reads what [Readings.MarshalText] wrote.
func (r *Readings) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(packed)%readingSize != 0 {
		return fmt.Errorf("the readings %.40q are not doubles in base64", text)
	}
	*r = make(Readings, len(packed)/readingSize)
	for i := range *r {
		(*r)[i] = math.Float64frombits(binary.LittleEndian.Uint64(packed[readingSize*i:]))
	}
	return nil
}

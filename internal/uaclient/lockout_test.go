package uaclient

import (
	"io"
	"slices"
	"testing"
	"time"

	"github.com/gopcua/opcua/ua"
)

func TestARefusedPasswordIsTriedEverMoreRarely(t *testing.T) {
	l, began := lockout{refused: map[credential]refusal{}}, time.Now()
	wrong, mended := credentialOf("plc", "operator", "wrong"), credentialOf("plc", "operator", "right")
	var tries []int
	for second := range 1000 {
		if now := began.Add(time.Duration(second) * time.Second); l.resting(wrong, now) == nil {
			tries = append(tries, second)
			l.note(wrong, ua.StatusBadUserAccessDenied, now)
		}
	}
	if want := []int{0, 5, 15, 35, 75, 155, 315, 615, 915}; !slices.Equal(tries, want) {
		t.Errorf("it was tried at the seconds %v, want %v", tries, want)
	}
	if l.note(mended, io.EOF, began); l.resting(mended, began) != nil {
		t.Error("another password rests too, or a lost connection counts as a refusal")
	}
}

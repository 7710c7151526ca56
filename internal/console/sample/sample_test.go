package sample_test

import (
	"io"
	"testing"

	"github.com/pipit-fn/pipit/internal/console/sample"
	"github.com/pipit-fn/pipit/internal/firerun"
)

func TestTheWorkflowFindsWhatASampleShows(t *testing.T) {
	w, err := firerun.Start(t.Context(), nil, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	for name, fire := range map[string]bool{"satellite": true, "photo": true, "clear": false} {
		for seed := range uint64(2) {
			file, err := sample.Generate(name, seed)
			if err != nil {
				t.Fatal(err)
			}
			if r, err := w.Run(t.Context(), file); err != nil || r.Fire != fire || r.Blind != "" {
				t.Errorf("%s %d: fire %v, blind %q, %v", name, seed, r.Fire, r.Blind, err)
			}
		}
	}
}

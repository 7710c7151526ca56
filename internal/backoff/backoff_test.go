package backoff_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/pipit-fn/pipit/internal/backoff"
)

func TestRetry(t *testing.T) {
	for name, c := range map[string]struct {
		// The attempt that succeeds, and the one during which the context ends.
		succeeds, stops, tries int
		warnings               []int
	}{
		"until it succeeds":         {succeeds: 6, tries: 6, warnings: []int{1, 2, 4}},
		"a stop is no failure":      {stops: 2, tries: 2, warnings: []int{1}},
		"a success outlasts a stop": {succeeds: 1, stops: 1, tries: 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			var tries int
			var warnings []int
			ok := backoff.Retry(ctx, func() error {
				if tries++; tries == c.stops {
					stop()
				}
				if tries == c.succeeds {
					return nil
				}
				return errors.New("away")
			}, func(failures int, _ error) { warnings = append(warnings, failures) })
			if ok != (c.succeeds > 0) || tries != c.tries || !slices.Equal(warnings, c.warnings) {
				t.Errorf("%s: got %t after %d tries, with warnings at %v", name, ok, tries, warnings)
			}
		})
	}
}

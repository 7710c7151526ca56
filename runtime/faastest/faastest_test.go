package faastest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/faastest"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func TestJSONRunsTheHandlerOnceForEachCall(t *testing.T) {
	runs := 0
	h := faastest.New(t, faas.JSON("sum", func(ctx context.Context, n int) (int, error) {
		runs++
		sum, err := faas.State[int](ctx)
		switch {
		case err != nil:
			return 0, err
		case n == 0:
			return 0, faas.ErrSkip
		case n < 0:
			return 0, faas.Permanent(errors.New("negative"))
		}
		*sum += n
		return *sum, nil
	}))
	for _, c := range []struct {
		n    int
		want string
	}{{2, "2 <nil>"}, {0, "0 skipped"}, {-1, "0 status 422: negative"}, {3, "5 <nil>"}} {
		if got := fmt.Sprint(faastest.JSON[int](h, c.n)); got != c.want {
			t.Errorf("adding %d: got %s, want %s", c.n, got, c.want)
		}
	}
	if runs != 4 {
		t.Errorf("the handler ran %d times in 4 calls", runs)
	}
}

func TestEntityReachesTheBroker(t *testing.T) {
	type line struct {
		Name string `ngsi:"name"`
	}
	type census struct {
		Label string `ngsi:"label"`
	}
	h := faastest.New(t, faas.OnEntity("census", func(ctx context.Context, in line) (census, error) {
		pumps := 0
		for _, err := range faas.Broker(ctx).Entities(ctx, ngsild.Query{Type: "Pump"}) {
			if err != nil {
				return census{}, err
			}
			pumps++
		}
		return census{fmt.Sprintf("%s: %d %s", in.Name, pumps, faas.Setting(ctx, "noun"))}, nil
	}))
	h.Settings["noun"] = "pumps"
	for i := range 130 { // more than a page
		if err := h.Broker().Upsert(t.Context(), ngsild.Entity{ID: fmt.Sprint("urn:pump:", i), Type: "Pump"}); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := faastest.Entity[census](h, line{"north"}); err != nil || got.Label != "north: 130 pumps" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestStepReturnsStoredState(t *testing.T) {
	words := faas.Step("words", func(_ context.Context, text []byte) ([]string, error) { return strings.Fields(string(text)), nil })
	count := faas.Step("count", func(_ context.Context, words []string) (int, error) { return len(words), nil })
	h := faastest.New(t, faas.Bundle(words, count))
	if got, err := faastest.Step[int](h, []byte("a b c")); err != nil || got != 3 {
		t.Errorf("Step = %d, %v", got, err)
	}
	if got, err := faastest.Member[[]string](h, "words", []byte("a b")); err != nil || fmt.Sprint(got) != "[a b]" {
		t.Errorf("Member = %v, %v", got, err)
	}
}

package bridge

import (
	"errors"
	"net/http"
	"net/url"

	"github.com/pipit-fn/pipit/internal/listen"
)

// errNotFound means that there is no such dead letter, or that nothing waits for such a removed trigger.
var errNotFound = errors.New("not found")

// Affected is the answer to a request that replays or deletes.
type Affected struct {
	Count int `json:"count"`
}

func (b *Bridge) addOperatorRoutes(mux *listen.Mux) {
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /letters":         answer(func(req *http.Request) ([]Letter, error) { return b.Letters(trigger(req)), nil }),
		"GET /letters/{id}":    answer(func(req *http.Request) (Letter, error) { return b.letter(req.PathValue("id")) }),
		"POST /letters/replay": count(func(req *http.Request) (int, error) { return b.replayAll(trigger(req)) }),
		"DELETE /letters":      count(func(req *http.Request) (int, error) { return b.deleteLetters(trigger(req)), nil }),

		"POST /letters/{id}/replay": count(func(req *http.Request) (int, error) { return 1, b.replay(req.PathValue("id")) }),
		"DELETE /letters/{id}":      count(func(req *http.Request) (int, error) { return 1, b.deleteLetter(req.PathValue("id")) }),
		"DELETE /removed/{trigger}": count(func(req *http.Request) (int, error) { return b.discard(req.PathValue("trigger")) }),
	} {
		mux.Handle(pattern, handler)
	}
}

func trigger(req *http.Request) string { return req.URL.Query().Get("trigger") }

func count(do func(*http.Request) (int, error)) http.HandlerFunc {
	return answer(func(req *http.Request) (Affected, error) {
		n, err := do(req)
		return Affected{n}, err
	})
}

func answer[T Letter | []Letter | Affected](do func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		// A mistyped or misplaced filter must not widen a deletion to every letter.
		if query, err := url.ParseQuery(req.URL.RawQuery); err != nil || len(query) > 1 || len(query) == 1 && query.Get("trigger") == "" || req.ContentLength != 0 {
			listen.Fail(w, http.StatusBadRequest, "the only parameter is trigger=NAME, in the query; send no body")
			return
		}
		switch result, err := do(req); {
		case errors.Is(err, errNotFound):
			listen.Fail(w, http.StatusNotFound, err.Error())
		case errors.Is(err, errNoTrigger):
			listen.Fail(w, http.StatusConflict, err.Error())
		case err != nil:
			listen.Fail(w, http.StatusServiceUnavailable, err.Error())
		default:
			listen.Answer(w, http.StatusOK, result)
		}
	}
}

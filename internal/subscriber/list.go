package subscriber

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// pageSize is the largest that all brokers allow.
const pageSize = 100

// List yields the items of a collection such as /entities, as the broker wrote them. It ends after
// the first error. A tenant that nothing has been written to has none.
func List(ctx context.Context, broker *ngsild.Client, collection string, filter url.Values) iter.Seq2[json.RawMessage, error] {
	return func(yield func(json.RawMessage, error) bool) {
		params := url.Values{"limit": {strconv.Itoa(pageSize)}}
		maps.Copy(params, filter)
		for offset, more := 0, true; more; offset += pageSize {
			params.Set("offset", strconv.Itoa(offset))
			var page []json.RawMessage
			body, err := broker.Do(ctx, http.MethodGet, collection+"?"+params.Encode(), nil)
			if err == nil {
				err = json.Unmarshal(body, &page)
			}
			if err != nil && !errors.Is(err, ngsild.ErrNotFound) {
				yield(nil, fmt.Errorf("listing %s: %w", collection, err))
			}
			if err != nil {
				return
			}
			for _, item := range page {
				if !yield(item, nil) {
					return
				}
			}
			more = len(page) == pageSize
		}
	}
}

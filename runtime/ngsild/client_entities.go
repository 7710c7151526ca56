package ngsild

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strconv"
)

// pageSize is the largest that all brokers allow.
const pageSize = 100

const upsertPath = "/entityOperations/upsert?options="

// Upsert creates the entities or replaces the attributes given, keeping their
// others. If the broker refuses some, the error joins an [*Error] for each.
//
// Orion-LD merges outside a transaction, so two upserts of one entity at the
// same time can erase each other's attributes: give each entity one writer.
func (c *Client) Upsert(ctx context.Context, entities ...Entity) error {
	return c.upsert(ctx, "update", entities)
}

// Replace is like [Client.Upsert], but deletes the attributes that are not given.
func (c *Client) Replace(ctx context.Context, entities ...Entity) error {
	return c.upsert(ctx, "replace", entities)
}

func (c *Client) upsert(ctx context.Context, mode string, entities []Entity) error {
	if len(entities) == 0 {
		return nil
	}
	body, separator := make([]byte, 0, 1024), byte('[')
	for _, e := range entities {
		var err error
		if body, err = e.appendJSON(append(body, separator)); err != nil {
			return &Error{Status: http.StatusBadRequest, Title: "not sent", Detail: err.Error()}
		}
		separator = ','
	}
	return refusals(c.do(ctx, http.MethodPost, upsertPath+mode, append(body, ']')))
}

// UpsertJSON is [Client.Upsert] for an array of entities that is already encoded.
func (c *Client) UpsertJSON(ctx context.Context, entities json.RawMessage) error {
	return refusals(c.do(ctx, http.MethodPost, upsertPath+"update", entities))
}

// refusals reads the answer to an upsert.
func refusals(status int, body []byte, err error) error {
	if err != nil || status != http.StatusMultiStatus {
		return err
	}
	var result struct {
		Errors []struct {
			EntityID string `json:"entityId"`
			Error    Error  `json:"error"`
		} `json:"errors"`
	}
	if err := json.Unmarshal(body, &result); err != nil {
		return fmt.Errorf("reading the broker's partial result: %w", err)
	}
	var errs []error // a 207 may list none, and then all was written
	for _, item := range result.Errors {
		item.Error.EntityID = item.EntityID
		errs = append(errs, &item.Error)
	}
	return errors.Join(errs...)
}

// Entity reads one entity.
func (c *Client) Entity(ctx context.Context, id string) (Entity, error) {
	var e Entity
	err := c.get(ctx, "/entities/"+url.PathEscape(id), &e)
	return e, err
}

// Query selects entities.
type Query struct {
	Type string
	// Q is an optional filter in the NGSI-LD query language, such as temperature>70.
	Q string
}

// Entities yields the entities that match, a page at a time. It ends after the first error.
func (c *Client) Entities(ctx context.Context, query Query) iter.Seq2[Entity, error] {
	return pages[Entity](ctx, c, query)
}

// EntitiesJSON is [Client.Entities] without the decoding.
func (c *Client) EntitiesJSON(ctx context.Context, query Query) iter.Seq2[json.RawMessage, error] {
	return pages[json.RawMessage](ctx, c, query)
}

func pages[T Entity | json.RawMessage](ctx context.Context, c *Client, query Query) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		params := url.Values{"type": {query.Type}, "limit": {strconv.Itoa(pageSize)}}
		if query.Q != "" {
			params.Set("q", query.Q)
		}
		for offset := 0; ; offset += pageSize {
			params.Set("offset", strconv.Itoa(offset))
			var page []T
			if err := c.get(ctx, "/entities?"+params.Encode(), &page); err != nil {
				yield(*new(T), err)
				return
			}
			for _, e := range page {
				if !yield(e, nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}

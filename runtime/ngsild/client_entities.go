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
	_, err := c.Do(ctx, http.MethodPost, "/entityOperations/upsert?options="+mode, append(body, ']'))
	return err
}

// refusals reads the 207 of a batch.
func refusals(body []byte) error {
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
	return func(yield func(Entity, error) bool) {
		params := url.Values{"type": {query.Type}, "limit": {strconv.Itoa(pageSize)}}
		if query.Q != "" {
			params.Set("q", query.Q)
		}
		for offset := 0; ; offset += pageSize {
			params.Set("offset", strconv.Itoa(offset))
			var page []Entity
			if err := c.get(ctx, "/entities?"+params.Encode(), &page); err != nil {
				yield(Entity{}, err)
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

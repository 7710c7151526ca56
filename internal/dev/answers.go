package dev

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// maxShown bounds the answer in a line of the live output.
const maxShown = 200

// answered is called with each answer of the user's function. What a trigger
// brings for a machine is shown only when it differs from the one before.
func (o *observer) answered(x exchange, answer string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	status := x.response.StatusCode()
	if o.seen.Function.Calls++; status >= http.StatusBadRequest {
		o.seen.Function.Failed++
	}
	if strings.ContainsFunc(answer, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		answer = strconv.Quote(answer[:min(len(answer), maxShown)])
	}
	line := strings.TrimSpace(fmt.Sprintf("%s  %d  %.*s", x.function, status, maxShown, answer))
	if m := o.machines[string(x.request.Header.Peek(host.HeaderEntity))]; m != nil {
		if line == m.lastAnswer {
			return
		}
		m.lastAnswer, line = line, m.name()+"  "+line
	}
	o.print(time.Now(), line)
}

// describe says what an answer holds: a result's attributes, or the state that a key names.
func describe(kind host.Kind, steps host.StepStore, x exchange) string {
	body := x.response.Body()
	var result ngsild.Entity
	switch {
	case x.response.StatusCode() != http.StatusOK:
	case kind == host.KindEntity && json.Unmarshal(body, &result) == nil:
		var values []string
		for _, name := range slices.Sorted(maps.Keys(result.Attributes)) {
			if name != ngsild.ResultOf && name != ngsild.ResultStamp {
				values = append(values, name+"="+string(result.Attributes[name].Value))
			}
		}
		return strings.Join(values, " ")
	case kind == host.KindStep:
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if stored, err := steps.Read(ctx, host.StepSource{Key: string(body)}, []string{""}); err == nil {
			return "stored " + string(stored[0].Value[:min(len(stored[0].Value), 4*maxShown)])
		}
	}
	return string(body[:min(len(body), 4*maxShown)])
}

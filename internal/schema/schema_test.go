package main

import (
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/internal/testkit"
)

func TestThePublishedSchemaIsCurrent(t *testing.T) {
	want, err := generate("../..")
	if err != nil || strings.ReplaceAll(testkit.Read(t, "../../pipit.schema.json"), "\r", "") != string(want) {
		t.Errorf("run go run ./internal/schema > pipit.schema.json (%v)", err)
	}
}

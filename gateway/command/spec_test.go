package command_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/gateway/command"
	"github.com/pipit-fn/pipit/internal/testkit"
)

func TestBadLists(t *testing.T) {
	const node = "ns=2;s=X"
	one := command.Argument{Value: new("1")}
	for cause, spec := range map[string]command.Spec{
		"must be a letter":         {Name: "go slow", Node: node, Argument: one},
		`"type" is reserved`:       {Name: "type", Node: node, Argument: one},
		`"commandFor" is reserved`: {Name: "commandFor", Node: node, Argument: one},
		"life is 2h":               {Name: "a", Node: node, Argument: one, Life: 2 * time.Hour},
		"either a node":            {Name: "a", Node: node, Method: node},
		"needs either":             {Name: "a"},
		"Speed":                    {Name: "a", Node: "Speed", Argument: one},
		"give one of":              {Name: "a", Node: node},
		"one of value":             {Name: "a", Node: node, Argument: command.Argument{Value: new("1"), Allowed: []string{"2"}}},
		"both min and max":         {Name: "a", Node: node, Argument: command.Argument{Max: new(1.0)}},
		"min the lower":            {Name: "a", Node: node, Argument: command.Argument{Min: new(2.0), Max: new(1.0)}},
		"max is +Inf":              {Name: "a", Node: node, Argument: command.Argument{Min: new(2.0), Max: new(math.Inf(1))}},
		"is blank":                 {Name: "a", Node: node, Argument: command.Argument{Allowed: []string{""}}},
		"both the object":          {Name: "a", Method: node},
		"go under arguments":       {Name: "a", Object: node, Method: node, Argument: one},
		"argument 2: give one of":  {Name: "a", Object: node, Method: node, Arguments: []command.Argument{one, {}}},
		"two commands are named":   specs[0],
	} {
		testkit.WantError(t, command.CheckAll([]command.Spec{specs[0], spec}), cause)
	}
}

func TestValues(t *testing.T) {
	spec := command.Spec{Name: "dose", Arguments: []command.Argument{
		{Min: new(-0.1), Max: new(2.0)}, {Value: new("True")}, {Allowed: []string{"auto", "1.0", "007", `"7"`, "false", `a"b`}},
	}}
	for given, want := range map[string]string{
		"2 auto":                     `[2 true "auto"]`,
		"-0.1 1":                     `[-0.1 true 1.0]`,
		"+.5 007":                    `[0.5 true "007"]`,
		"1. 7":                       `[1 true "7"]`,
		"15E-1 FALSE":                `[15E-1 true false]`,
		`0 a"b`:                      `[0 true "a\"b"]`,
		"2.0000000000000000001 auto": "is not a number from -0.1 to 2",
		"-0.11 auto":                 "is not a number",
		"NaN auto":                   "is not a number",
		"1e999999999 auto":           "is not a number",
		"1,5 auto":                   "is not a number",
		"1/2 auto":                   "is not a number",
		"0x1 auto":                   "is not a number",
		". auto":                     "is not a number",
		"true auto":                  "is not a number",
		"[1] auto":                   "is not a number",
		"1 Auto":                     "is not one of auto, 1.0",
		"1":                          "the number of values is 1, but dose takes 2",
		"1 true auto":                "the number of values is 3",
	} {
		values, err := command.Values(spec, strings.Fields(given))
		if got := fmt.Sprintf("%s %v", values, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
}

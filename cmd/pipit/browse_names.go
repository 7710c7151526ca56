package main

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pipit-fn/pipit/internal/sensorname"
	"github.com/pipit-fn/pipit/internal/uaclient"
)

type namedSensor struct {
	Attribute string `json:"attribute"`
	uaclient.Variable
}

// unfit are names that mean something else to a broker, or to YAML.
var unfit = []string{"value", "object", "status", "true", "false", "null"}

// camel joins the words in some names as lowerCamelCase.
func camel(names []string) string {
	var joined []rune
	for _, word := range strings.FieldsFunc(strings.Join(names, " "), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if word == strings.ToUpper(word) {
			word = strings.ToLower(word)
		}
		first := len(joined)
		if joined = append(joined, []rune(word)...); first == 0 {
			joined[0] = unicode.ToLower(joined[0])
		} else {
			joined[first] = unicode.ToUpper(joined[first])
		}
	}
	return string(joined[:min(len(joined), 100)])
}

// nameSensors calls each by its own name if no other has that, or else by as much of its path as tells it apart.
func nameSensors(variables []uaclient.Variable) []namedSensor {
	const longest = 4
	candidates, count := make([][]string, len(variables)), map[string]int{}
	for i, v := range variables {
		for n := 1; n <= min(len(v.Path), longest); n++ {
			name := camel(v.Path[len(v.Path)-n:])
			if sensorname.Check(name) == nil && !unicode.IsDigit([]rune(name)[0]) && !slices.Contains(unfit, name) && !slices.Contains(candidates[i], name) {
				candidates[i] = append(candidates[i], name)
				count[name]++
			}
		}
	}
	sensors, numbers := make([]namedSensor, len(variables)), map[string]int{}
	for i, names := range candidates {
		name := "sensor"
		if unique := slices.IndexFunc(names, func(name string) bool { return count[name] == 1 }); unique >= 0 {
			name = names[unique]
		} else { // no candidate has an underscore
			name = cmp.Or(append(names, name)...)
			numbers[name]++
			name += "_" + strconv.Itoa(numbers[name])
		}
		sensors[i] = namedSensor{name, variables[i]}
	}
	return sensors
}

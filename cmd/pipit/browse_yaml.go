package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pipit-fn/pipit/internal/uaclient"
)

// sensorsPerMachine keeps an entity with windows of ten within what a broker notifies.
const sensorsPerMachine = 5000

var environmentReference = regexp.MustCompile(`\$\{[^}]*\}?`)

func unprintable(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }

// quoteYAML writes text that the loader reads back as it is.
func quoteYAML(text string) string {
	text = environmentReference.ReplaceAllString(text, "$$$0")
	if strings.ContainsFunc(text, unprintable) {
		return strconv.Quote(text)
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// brief fits a server's text in a comment.
func brief(text string, most int) string {
	runes := slices.DeleteFunc([]rune(text), unprintable)
	if len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return string(runes)
}

func (s namedSensor) line() string {
	entry := fmt.Sprintf("- {node: %s, attribute: %s", quoteYAML(s.Node), s.Attribute)
	if s.Unit != "" {
		entry += ", unit: " + quoteYAML(s.Unit)
	}
	about := brief(strings.Join(s.Path, "/"), 200) + ": " + s.Type
	if s.Structure {
		return "# " + entry + "} # " + about + "; subscribe to its members"
	}
	return strings.TrimSpace(fmt.Sprintf("%s} # %s %s %s", entry, about, brief(string(s.Value), 60), s.Status))
}

func printMachines(to io.Writer, server uaclient.Server, sensors []namedSensor) error {
	endpoint, err := url.Parse(server.Endpoint)
	if err != nil {
		return err
	} else if !slices.ContainsFunc(sensors, func(s namedSensor) bool { return !s.Structure }) {
		return errors.New("there is no variable to subscribe to; try another --node, a greater --depth, or a login that may see more")
	}
	out := bufio.NewWriter(to)
	fmt.Fprintln(out, "machines:")
	entity := "urn:ngsi-ld:Machine:" + strings.Trim(regexp.MustCompile(`[^\w.-]+`).ReplaceAllString(endpoint.Host, "-"), "-")
	listed := 0
	for _, s := range sensors {
		if !s.Structure {
			if listed == 0 {
				printMachine(out, entity, server)
			} else if listed%sensorsPerMachine == 0 {
				printMachine(out, fmt.Sprintf("%s-%d", entity, listed/sensorsPerMachine+1), server)
			}
			listed++
		}
		fmt.Fprintln(out, "     ", s.line())
	}
	return out.Flush()
}

func printMachine(out io.Writer, entity string, server uaclient.Server) {
	var settings []string
	s := &server.Security
	for _, text := range securityTexts(s) {
		if *text.value != "" {
			settings = append(settings, text.key+": "+quoteYAML(*text.value))
		}
	}
	if s.Password != "" {
		settings = append(settings, "password: '${"+passwordVariable+"}'")
	}
	if s.UnprotectedPassword {
		settings = append(settings, "unprotectedPassword: true")
	}
	if s.Timeout != 0 {
		settings = append(settings, "timeout: "+s.Timeout.String())
	}
	fmt.Fprintf(out, "  - entity: %s\n    type: Machine\n    endpoint: %s\n    security: {%s}\n    sensors:\n",
		entity, quoteYAML(server.Endpoint), cmp.Or(strings.Join(settings, ", "), "mode: none"))
}

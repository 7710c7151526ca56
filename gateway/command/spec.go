package command

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/pipit-fn/pipit/internal/uaclient"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const defaultLife, longestLife = 10 * time.Second, time.Hour

// Spec is a command that a machine takes: a write of one node, or a call of one method.
type Spec struct {
	Name string `yaml:"name"`
	// Node is written with a value that Argument describes.
	Node     string `yaml:"node"`
	Argument `yaml:",inline"`
	// Method is called on Object, with Arguments.
	Object    string     `yaml:"object"`
	Method    string     `yaml:"method"`
	Arguments []Argument `yaml:"arguments"`
	// Life is the longest that the command is good for after it was issued, whatever its deadline. The default is 10s.
	Life time.Duration `yaml:"life"`
	// Stops marks a command that makes the machine safe. Other commands cannot crowd it out or supersede it.
	Stops bool `yaml:"stops"`
}

var nameForm = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)

// Validate reports the first thing wrong with the command.
func (s Spec) Validate() error {
	isCall := s.Object != "" || s.Method != "" || len(s.Arguments) > 0
	switch {
	case !nameForm.MatchString(s.Name):
		return fmt.Errorf("the name %q must be a letter and then up to 63 letters, digits, hyphens or underscores", s.Name)
	case s.Name == ngsild.CommandFor || ngsild.CheckName(s.Name) != nil:
		return fmt.Errorf("the name %q is reserved; choose another", s.Name)
	case s.Life < 0 || s.Life > longestLife:
		return fmt.Errorf("life is %s; want at most %s", s.Life, longestLife)
	case isCall == (s.Node != ""):
		return errors.New("a command needs either a node to write, or an object and its method to call")
	case !isCall:
		return cmp.Or(uaclient.CheckNode(s.Node), s.Argument.Validate())
	case s.Object == "" || s.Method == "":
		return errors.New("a call needs both the object and its method")
	case s.forms() > 0:
		return errors.New("a method's values go under arguments, one item for each")
	}
	for i, a := range s.Arguments {
		if err := a.Validate(); err != nil {
			return fmt.Errorf("argument %d: %w", i+1, err)
		}
	}
	return cmp.Or(uaclient.CheckNode(s.Object), uaclient.CheckNode(s.Method))
}

// checkAll reports the first thing wrong with a machine's list of commands.
func checkAll(commands []Spec) error {
	seen := map[string]bool{}
	for _, spec := range commands {
		if err := spec.Validate(); err != nil {
			return fmt.Errorf("command %q: %w", spec.Name, err)
		} else if seen[spec.Name] {
			return fmt.Errorf("two commands are named %s", spec.Name)
		}
		seen[spec.Name] = true
	}
	return nil
}

func (s Spec) life() time.Duration { return cmp.Or(s.Life, defaultLife) }

// values returns what is sent to the machine: the fixed values, and the caller's if they are allowed.
func (s Spec) values(given []string) ([]json.RawMessage, error) {
	arguments, wanted := s.Arguments, 0
	if s.Node != "" {
		arguments = []Argument{s.Argument}
	}
	for _, a := range arguments {
		if a.Value == nil {
			wanted++
		}
	}
	if len(given) != wanted {
		return nil, fmt.Errorf("the number of values is %d, but %s takes %d", len(given), s.Name, wanted)
	}
	values := make([]json.RawMessage, len(arguments))
	for i, a := range arguments {
		if a.Value != nil {
			values[i] = toJSON(*a.Value)
			continue
		}
		var err error
		if values[i], err = a.accept(given[0]); err != nil {
			return nil, err
		}
		given = given[1:]
	}
	return values, nil
}

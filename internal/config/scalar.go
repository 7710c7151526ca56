package config

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"

	"github.com/pipit-fn/pipit/runtime/host/secure"
)

// setScalar reads a value by the type that is wanted, not by its looks, so a name
// such as 007 stays text. Its errors follow the key's name.
func setScalar(node ast.Node, target reflect.Value) error {
	if block, ok := node.(*ast.LiteralNode); ok {
		node = block.Value
	}
	if _, ok := node.(ast.ScalarNode); !ok {
		return errors.New("must be a single value; put it in quotes if it holds {, [ or a colon")
	}
	written := node.GetToken().Value
	text, err := expand(written)
	if err != nil {
		return err
	}
	if own, ok := target.Addr().Interface().(encoding.TextUnmarshaler); ok {
		if err := own.UnmarshalText([]byte(text)); err != nil {
			return fmt.Errorf("is wrong: %w", err)
		}
		return nil
	}
	want := ""
	switch target.Interface().(type) {
	case time.Duration:
		d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
		if target.SetInt(int64(d)); err != nil {
			want = "a duration with its unit, such as 50ms or 8s"
		}
	case int:
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if target.SetInt(int64(n)); err != nil {
			want = "a whole number"
		}
	case float64:
		x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if target.SetFloat(x); err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
			want = "a number, such as 0.25"
		}
	case bool:
		switch strings.ToLower(strings.TrimSpace(text)) {
		case "true", "yes", "on":
			target.SetBool(true)
		case "false", "no", "off":
		default:
			want = "true or false"
		}
	default:
		target.SetString(text)
	}
	if want == "" && target.CanInt() && target.IsZero() { // which would stand for the default
		want = "more than zero, or leave it out for the default"
	}
	if want != "" {
		return fmt.Errorf("is %q; want %s", written, want)
	}
	return nil
}

var reference = regexp.MustCompile(`\$?\$\{[^}]*\}?`)

// expand replaces ${NAME} from the environment, ${file:PATH} by a file's one line, and $${ by ${.
// It works on one value, so a variable's text cannot change the file's structure.
func expand(text string) (string, error) {
	var err error
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		name, closed := strings.CutSuffix(match[2:], "}")
		value, set := os.LookupEnv(name)
		if !closed {
			err = errors.New("has a ${ with no }; inside braces or brackets, put the value in quotes")
		} else if path, isFile := strings.CutPrefix(name, "file:"); isFile {
			var failure error
			if value, failure = secure.ReadSecret(path); failure != nil {
				err = fmt.Errorf("needs a file: %w", failure)
			}
		} else if !set {
			err = fmt.Errorf("needs the environment variable %s, which is not set", name)
		}
		return value
	}), err
}

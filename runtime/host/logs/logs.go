// Package logs makes the loggers of functions' processes and of the services.
package logs

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
)

// Options are a user's words for how to log. Each may be empty.
type Options struct {
	// Level is debug, info, warn or error, and Format text or json.
	Level, Format string
}

// FromEnvironment reads PIPIT_LOG_LEVEL and PIPIT_LOG_FORMAT.
func FromEnvironment() Options {
	return Options{strings.TrimSpace(os.Getenv("PIPIT_LOG_LEVEL")), strings.TrimSpace(os.Getenv("PIPIT_LOG_FORMAT"))}
}

// New returns a logger, which has the given level unless the options have one.
func (o Options) New(w io.Writer, level slog.Level) (*slog.Logger, error) {
	if o.Level != "" && level.UnmarshalText([]byte(strings.Replace(strings.ToLower(o.Level), "warning", "warn", 1))) != nil {
		return nil, fmt.Errorf("the log level is %q; want debug, info, warn or error", o.Level)
	}
	switch options := (&slog.HandlerOptions{Level: level}); cmp.Or(strings.ToLower(o.Format), "text") {
	case "text":
		return slog.New(slog.NewTextHandler(w, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(w, options)), nil
	}
	return nil, fmt.Errorf("the log format is %q; want text or json", o.Format)
}

// SetDefault has a function's process log as its environment says. If that says nothing, the program's own choice stands.
func SetDefault() error {
	o := FromEnvironment()
	if os.Getenv("PIPIT_SUPERVISED") == "json" { // the Nuclio shim reads the lines
		o.Format = "json"
	}
	if o == (Options{}) {
		return nil
	}
	logger, err := o.New(os.Stderr, slog.LevelInfo)
	if err == nil {
		slog.SetDefault(logger)
	}
	return err
}

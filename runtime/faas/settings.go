package faas

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"github.com/pipit-fn/pipit/runtime/host/secure"
)

// Setting returns one of the function's settings, or "". The setting raiseAfter
// of the function alarm is under settings in pipit.yaml or, when the function is
// deployed alone, the environment variable PIPIT_ALARM_RAISE_AFTER.
func Setting(ctx context.Context, name string) string {
	c, function := current(ctx)
	if c == nil || c.instance.env.Setting == nil {
		return ""
	}
	return c.instance.env.Setting(function, name)
}

// Secret returns a [Setting] or, as platforms mount their secrets, the one line of the file
// that its twin names: for token, that is tokenFile. It is "" if neither is set. No error quotes it.
func Secret(ctx context.Context, name string) (string, error) {
	text, path := strings.TrimSpace(Setting(ctx, name)), Setting(ctx, name+"File")
	switch {
	case strings.ContainsFunc(text, unicode.IsControl):
		return "", fmt.Errorf("%s must be one line of text", name)
	case path == "":
		return text, nil
	case text != "":
		return "", fmt.Errorf("both %s and %[1]sFile are set; unset one", name)
	}
	text, err := secure.ReadSecret(path)
	if err != nil {
		return "", fmt.Errorf("%sFile: %w", name, err)
	}
	return text, nil
}

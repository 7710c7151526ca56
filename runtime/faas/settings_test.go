package faas_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
)

func TestSecret(t *testing.T) {
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "token")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	reveal := faas.JSON("reveal", func(ctx context.Context, _ struct{}) (string, error) { return faas.Secret(ctx, "token") })
	for _, c := range []struct{ token, tokenFile, want, cause string }{
		{want: `""`},
		{token: " sesame\n", want: `"sesame"`},
		{tokenFile: file("\uFEFFsesame\r\n"), want: `"sesame"`},
		{token: "sesame\nHost: other", cause: "token must be one line"},
		{tokenFile: file("sesame\nsesame"), cause: "must hold one line"},
		{tokenFile: file(""), cause: "must hold one line"},
		{tokenFile: file("") + "-gone", cause: "tokenFile: open"},
		{token: "sesame", tokenFile: file("sesame"), cause: "both token and tokenFile"},
	} {
		settings := map[string]string{"token": c.token, "tokenFile": c.tokenFile}
		resp := invoke(t, reveal.Instance(host.Env{Logger: quiet, Setting: func(_, name string) string { return settings[name] }}), "")
		if c.cause == "" {
			expect(t, resp, http.StatusOK, c.want)
		} else if expect(t, resp, http.StatusServiceUnavailable, c.cause); strings.Contains(string(resp.Body), "sesame") {
			t.Errorf("the secret is in %s", resp.Body)
		}
	}
}

package console

import (
	"cmp"
	"embed"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/pipit-fn/pipit/internal/listen"
)

//go:embed web
var web embed.FS

// mediaTypes are not left to the system, as a Windows registry may call a script plain text.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
}

// serveFile serves the page. That holds nothing of the site, so it needs no token.
func serveFile(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(strings.TrimPrefix(r.URL.Path, Path), "index.html")
	content, err := fs.ReadFile(web, "web/"+name)
	if err != nil {
		listen.Fail(w, http.StatusNotFound, "the console has no such route")
		return
	}
	w.Header().Set("Content-Type", mediaTypes[path.Ext(name)])
	_, _ = w.Write(content) // fails only if the caller has gone
}

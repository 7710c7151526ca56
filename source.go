// Package pipit holds the source that the pipit command hands out: the runtime that
// travels with each function, the templates, and what the prebuilt functions are
// compiled from. It is here because go:embed cannot reach above its own folder.
//
// Functions import the packages under runtime, starting with faas.
package pipit

import (
	"embed"
	"io/fs"
)

// Module is the path of this module.
const Module = "github.com/pipit-fn/pipit"

//go:embed go.mod go.sum pipit.schema.json runtime nuclio functions
//go:embed scheduler-proxy gateway broker-bridge internal/backoff internal/config internal/folder internal/listen internal/onnxgraph internal/textfile
//go:embed internal/history internal/query internal/sensorname internal/spool internal/subscriber internal/telemetry internal/uaclient
//go:embed templates/hosts templates/new templates/packaged templates/stacks
var source embed.FS

// Source returns those files, under their paths in the repository. Which they are
// changes from release to release.
func Source() fs.FS { return source }

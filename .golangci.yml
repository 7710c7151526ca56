version: "2"
run:
  timeout: 10m
linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        runtime: # it is copied into functions, so it needs nothing else of ours
          files: ["${base-path}/runtime/**"]
          list-mode: lax
          allow: [github.com/pipit-fn/pipit/runtime/]
          deny:
            - {pkg: github.com/pipit-fn/pipit/, desc: runtime imports nothing from the other folders}
        handler-api: # a handler must not force a module's version on its host
          files: ["${base-path}/runtime/faas/*.go", "${base-path}/runtime/host/*.go", "${base-path}/runtime/host/secure/*.go", "${base-path}/runtime/host/trace/*.go", "${base-path}/runtime/internal/batch/*.go", "${base-path}/runtime/internal/stateform/*.go", "${base-path}/runtime/ngsild/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/pipit-fn/pipit/runtime/host$, github.com/pipit-fn/pipit/runtime/host/secure$, github.com/pipit-fn/pipit/runtime/host/trace$, github.com/pipit-fn/pipit/runtime/internal/batch$, github.com/pipit-fn/pipit/runtime/internal/stateform$, github.com/pipit-fn/pipit/runtime/ngsild]
        shim: # it must load into any processor, so it shares only the SDK with it
          files: ["${base-path}/nuclio/internal/shim/*.go", "${base-path}/runtime/host/frames/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/nuclio/nuclio-sdk-go$, github.com/pipit-fn/pipit/runtime/host/frames$]
        functions: # written as a user would, with no platform glue
          files: ["${base-path}/functions/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/pipit-fn/pipit/runtime/faas$
            - github.com/pipit-fn/pipit/runtime/ngsild
            - github.com/pipit-fn/pipit/runtime/onnx
            - github.com/pipit-fn/pipit/functions/wildfire
            - golang.org/x/image/tiff/lzw
    errcheck:
      exclude-functions: # printing to a terminal has no recovery
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt

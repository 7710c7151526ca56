package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/internal/textfile"
	"github.com/pipit-fn/pipit/runtime/host/workload"
)

func (call invocation) input(cmd *cobra.Command, sample string) ([]byte, error) {
	path := call.file
	switch given := cmd.Flags().Changed("data"); {
	case given && path != "":
		return nil, errors.New("give the input either in --data or in a file")
	case given:
		return []byte(call.data), nil
	case path == "-" || path == "" && redirected(cmd.InOrStdin()):
		if body, err := readInput(cmd); err != nil || len(body) > 0 || path == "-" {
			return body, err
		}
	}
	if _, err := os.Stat(sample); path == "" && err == nil && call.stateKey == "" {
		path = sample
	}
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	body, err := readAll(file, path)
	if err != nil || !strings.EqualFold(filepath.Ext(path), ".json") { // any other file goes byte for byte
		return body, err
	}
	text, err := textfile.Decode(body)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return []byte(text), nil
}

// readInput can be interrupted, and says that it waits: ssh and IDEs leave a pipe open.
func readInput(cmd *cobra.Command) ([]byte, error) {
	var body []byte
	read := make(chan error, 1)
	go func() {
		var err error
		body, err = readAll(cmd.InOrStdin(), "the input")
		read <- err
	}()
	for hint := time.After(time.Second); ; {
		select {
		case err := <-read:
			return body, err
		case <-hint:
			printNotes(cmd, "waiting for the end of standard input; --data or a file takes its place")
		case <-cmd.Context().Done():
			return nil, errors.New("interrupted; nothing was sent")
		}
	}
}

// redirected is false for a terminal, which would be waited on.
func redirected(input io.Reader) bool {
	file, ok := input.(*os.File)
	if !ok {
		return true
	}
	info, err := file.Stat()
	return err == nil && (info.Mode().IsRegular() || info.Mode()&os.ModeNamedPipe != 0)
}

func readAll(r io.Reader, what string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, workload.MaxBody+1))
	if len(data) > workload.MaxBody {
		return nil, fmt.Errorf("%s is over %d MiB", what, workload.MaxBody>>20)
	}
	return data, err
}

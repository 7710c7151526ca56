package docs_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"

	"github.com/pipit-fn/pipit/internal/testkit"
)

// onlyParsed are the commands whose flags are checked, but which need what a test does not have.
var onlyParsed = regexp.MustCompile(`^(testbed|classifier|elect --orbits|alarm clear)`) // minutes; the photos; orbits; a fourth incident

// shortened has the flags that make a long command brief. They come last, and so win.
var shortened = map[string]string{
	"scheduler train": "--episodes 3", "scheduler eval": "--worlds 2 --traces=", "record": "--for 2s",
}

// defaultAddresses are those that the manual uses, and what listens there.
var defaultAddresses = map[string]string{
	"127.0.0.1:8080": "dev", "127.0.0.1:1026": "dev", "127.0.0.1:4840": "machine", "127.0.0.1:8081": "elect", "127.0.0.1:8082": "gateway",
}

// reader follows one page's commands in a folder of its own.
type reader struct {
	t           *testing.T
	page, pipit string
	dir         string
	addresses   map[string]string
}

// Other programs' commands are not run, but the files of ours that they name must exist.
func TestTheManualsCommandsRun(t *testing.T) {
	pipit := filepath.Join(t.TempDir(), "pipit.exe")
	testkit.Exec(t, "..", "go", "build", "-o", pipit, "./cmd/pipit")
	for _, page := range pages() {
		if !strings.Contains(read(t, page), "```sh") {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			r, home := &reader{t: t, page: page, pipit: pipit, addresses: map[string]string{}}, readersFolder(t)
			for _, block := range blocks(t, page, "sh") {
				r.dir = home
				r.followAll(block)
			}
		})
	}
}

func (r *reader) followAll(block string) {
	for line := range strings.Lines(strings.NewReplacer("\\\n", "", ",\n", ",", " && ", "\n", "go run ./cmd/pipit", "pipit").Replace(block)) {
		words, err := shlex.Split(line)
		if err != nil {
			r.t.Fatalf("%v: %s", err, line)
		} else if len(words) > 0 {
			r.follow(slices.DeleteFunc(words, func(word string) bool { return word == "&" }))
		}
	}
}

func (r *reader) follow(words []string) {
	switch words[0] {
	case "pipit":
		r.runPipit(words[1:])
	case "cd":
		r.dir = filepath.Join(r.dir, words[1])
		r.mustExist(r.dir)
	case "echo":
		testkit.Write(r.t, r.dir, words[len(words)-1], words[1])
	case "curl":
		r.curl(words[1:])
	default:
		for _, word := range words {
			if regexp.MustCompile(`^(deploy/|\./(cmd|bench|internal|runtime|scheduler-proxy|gateway|broker-bridge)\b)`).MatchString(word) && !strings.HasSuffix(word, ".env") {
				r.mustExist(filepath.Join("..", strings.TrimSuffix(word, "...")))
			}
		}
	}
}

func (r *reader) mustExist(path string) {
	if _, err := os.Stat(path); err != nil {
		r.t.Fatal(err)
	}
}

func (r *reader) runPipit(args []string) {
	line := strings.Join(args, " ")
	if i := slices.Index(args, ">"); i >= 0 {
		args = args[:i]
	}
	for command, flags := range shortened {
		if strings.HasPrefix(line, command) {
			args = append(args, strings.Fields(flags)...)
		}
	}
	switch {
	case onlyParsed.MatchString(line):
		args = append(args, "--help")
	case strings.HasPrefix(line, "dev --replay"):
		args = append(args, "--listen", "127.0.0.1:0")
	case slices.Contains([]string{"dev", "elect", "gateway"}, args[0]):
		r.serve(args...)
		return
	case strings.HasPrefix(line, "proxy --console"):
		testkit.Write(r.t, r.dir, "pipit.yaml", "providers: [{name: edge, kind: openfaas, url: 'http://"+testkit.FreeAddress(r.t)+"'}]")
		r.serve(append(args, "--console", testkit.FreeAddress(r.t))...)
		return
	case args[0] == "record":
		r.configure()
	case slices.Contains([]string{"alarm", "command", "invoke"}, args[0]):
		args = append(args, "--url", "http://"+r.address("dev"))
	}
	if strings.HasPrefix(line, "alarm acknowledge") {
		testkit.Await(r.t, "an alarm", func() bool { return strings.Contains(r.get("dev", "/ngsi-ld/v1/entities?type=Alarm"), "Alarm") })
	}
	for i := range args {
		args[i] = r.localize(args[i])
	}
	testkit.Exec(r.t, r.dir, r.pipit, args...)
}

// serve leaves a service running, on a free port.
func (r *reader) serve(args ...string) {
	var log testkit.Buffer
	address := testkit.FreeAddress(r.t)
	cmd := exec.Command(r.pipit, append(args, "--listen", address)...)
	cmd.Dir = r.dir
	ended := testkit.Start(r.t, cmd, &log)
	r.t.Cleanup(func() {
		if cmd.Process.Signal(os.Interrupt) == nil { // so that it stops its function too
			<-ended
		}
	})
	r.addresses[args[0]] = address
	for up := false; !up; { // a function's first build has no time limit
		select {
		case <-ended:
			r.t.Fatalf("pipit %s has ended", args)
		default:
			up = r.get(args[0], "/healthz") != "" && (args[0] != "dev" || strings.Contains(log.String(), "opc.tcp://"))
		}
	}
	if found := regexp.MustCompile(`opc\.tcp://([\d.:]+)`).FindStringSubmatch(log.String()); args[0] == "dev" {
		r.addresses["machine"] = found[1]
	}
}

// address starts what the page takes to be running.
func (r *reader) address(of string) string {
	switch {
	case r.addresses[of] != "":
	case of == "gateway":
		r.configure()
		r.serve(of)
	default:
		r.serve("dev")
	}
	return r.addresses[of]
}

// configure saves the page's first configuration, for the simulated machine.
func (r *reader) configure() {
	text := strings.Replace(blocks(r.t, r.page, "yaml")[0], "127.0.0.1:8082", "gateway.example", 1)
	testkit.Write(r.t, r.dir, "pipit.yaml", r.localize(regexp.MustCompile(`ns=3;s=[\w.]+`).ReplaceAllString(text, "ns=2;s=WaterFlow")))
}

func (r *reader) localize(text string) string {
	for address, of := range defaultAddresses {
		if strings.Contains(text, address) {
			text = strings.ReplaceAll(text, address, r.address(of))
		}
	}
	return text
}

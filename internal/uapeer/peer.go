// Package uapeer runs other people's OPC UA servers on loopback, for tests.
//
// Each offers every mode, the policies that are not deprecated, and every login. In
// [Namespace] it has the object Machine, with [Variables], the method Repeat(String,
// Byte) and the variables Structure, Uncertain and Temperature; and the object Counters.
package uapeer

import (
	"bufio"
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/internal/folder"
)

//go:embed testdata
var files embed.FS

// What every peer knows.
const (
	Namespace = "urn:pipit:peer"
	Username  = "operator"
	Password  = "correct hörse"
)

// Kind is a server's maker.
type Kind string

// Each is found through an environment variable: PIPIT_NODE_OPCUA names a node_modules
// folder that holds node-opcua, and PIPIT_ASYNCUA a Python that has asyncua.
const (
	NodeOPCUA Kind = "node-opcua"
	Asyncua   Kind = "asyncua"
)

// Kinds are all of them.
var Kinds = []Kind{NodeOPCUA, Asyncua}

func (k Kind) variable() string {
	return "PIPIT_" + strings.ToUpper(strings.ReplaceAll(string(k), "-", "_"))
}

// installed says how to provide the server, if it is missing.
func (k Kind) installed() error {
	if _, err := os.Stat(os.Getenv(k.variable())); err != nil {
		return fmt.Errorf("%s does not lead to %s; docs/opcua.md says how to install it", k.variable(), k)
	}
	return nil
}

// Options vary a peer.
type Options struct {
	// Counters is the number of Doubles that count 1, 2, 3, Rate times a second or as fast as the server can.
	Counters int
	Rate     float64
	// Shifted gives Namespace another index, as a PLC's new program may.
	Shifted bool
}

// Node returns the id of a peer's node by its name.
func Node(name string) string { return "nsu=" + Namespace + ";s=" + name }

// Counter returns the id of a counter, from 0.
func Counter(i int) string { return Node("Counter" + strconv.Itoa(i)) }

// Variable is one of a peer's, which starts as Value and can be set to Other.
type Variable struct {
	ID           string
	Value, Other json.RawMessage
}

// Node returns its full id.
func (v Variable) Node() string { return "nsu=" + Namespace + ";" + v.ID }

// Variables cover every type and form of id.
func Variables() (variables []Variable) {
	data, err := files.ReadFile("testdata/variables.json")
	if err = cmp.Or(err, json.Unmarshal(data, &variables)); err != nil {
		panic(err) // it is built in
	}
	return variables
}

// Peer is a running server.
type Peer struct {
	// Address is its host and port.
	Address string
	// Dir has its certificate, server.pem and server.der, and the two that it
	// trusts: client.pem with client.key, and user.pem with user.key.
	Dir string
	Cmd *exec.Cmd

	mu      sync.Mutex
	orders  io.Writer
	answers chan int
}

// start runs a server at a loopback address, and waits until it listens. It keeps its
// files in dir; started there again, it has the same certificates. It ends with this process.
func start(kind Kind, address, dir string, options Options, log io.Writer) (*Peer, error) {
	at, err := netip.ParseAddrPort(address)
	if err != nil || !at.Addr().IsLoopback() {
		return nil, fmt.Errorf("%q is not a loopback address and port", address)
	}
	settings, err := json.Marshal(struct {
		Options
		Port                                     uint16
		Host, URI, Namespace, Username, Password string
	}{options, at.Port(), at.Addr().String(), uri("server"), Namespace, Username, Password})
	content := folder.Files{"settings.json": {Data: settings}}
	scripts, _ := fs.Sub(files, "testdata") // the name is valid
	if err := cmp.Or(err, kind.installed(), content.Add(scripts, ".", "", nil)); err != nil {
		return nil, err
	}
	if err := cmp.Or(content.Write(dir), writeCertificates(dir, at.Addr())); err != nil {
		return nil, err
	}
	p := &Peer{Address: address, Dir: dir, Cmd: exec.Command(os.Getenv(kind.variable()), "server.py")}
	if kind == NodeOPCUA {
		p.Cmd = exec.Command("node", "server.js")
	}
	p.Cmd.Dir, p.Cmd.Stderr = dir, log
	p.Cmd.Env = append(os.Environ(), "NODE_PATH="+os.Getenv(NodeOPCUA.variable()), "XDG_CONFIG_HOME="+filepath.Join(dir, "config"))
	if p.orders, err = p.Cmd.StdinPipe(); err != nil {
		return nil, err
	}
	answers, err := p.Cmd.StdoutPipe()
	if err = cmp.Or(err, p.Cmd.Start()); err != nil {
		return nil, err
	}
	p.answers = make(chan int, 1)
	go p.listen(answers, log)
	if _, err := p.answer(); err != nil {
		p.Kill()
		return nil, fmt.Errorf("starting %s: %w", kind, err)
	}
	return p, nil
}

// listen tells answers, which start with an equals sign, from what the server logs.
func (p *Peer) listen(output io.Reader, log io.Writer) {
	defer close(p.answers)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		var n int
		if _, err := fmt.Sscanf(lines.Text(), "=%d", &n); err == nil {
			p.answers <- n
		} else {
			fmt.Fprintln(log, lines.Text())
		}
	}
}

func (p *Peer) answer() (int, error) {
	select {
	case n, open := <-p.answers:
		if !open {
			return 0, errors.New("the server has ended")
		}
		return n, nil
	case <-time.After(3 * time.Minute):
		return 0, errors.New("the server hangs")
	}
}

func (p *Peer) order(line string) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, err := fmt.Fprintln(p.orders, line); err != nil {
		return 0, err
	}
	return p.answer()
}

// Add gives the machine a Double whose value is 1.
func (p *Peer) Add(name string) error {
	_, err := p.order("add " + name)
	return err
}

// Remove takes one away.
func (p *Peer) Remove(name string) error {
	_, err := p.order("remove " + name)
	return err
}

// Trust puts a client's certificate, a DER file, in the server's trust list.
func (p *Peer) Trust(path string) error {
	_, err := p.order("trust " + path)
	return err
}

// Sessions counts those that the server keeps.
func (p *Peer) Sessions() (int, error) { return p.order("sessions") }

// Kill ends the server at once.
func (p *Peer) Kill() {
	_ = p.Cmd.Process.Kill()
	_ = p.Cmd.Wait()
}

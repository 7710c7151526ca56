package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/scheduler-proxy/elect/orbit"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect/source"
)

const shortestInterval = 100 * time.Millisecond

// sourceFlags say where Elect's topology comes from.
type sourceFlags struct {
	node     string
	interval time.Duration

	file, nodeInfo string

	kubernetes bool
	cluster    source.KubernetesConfig

	orbits source.OrbitFiles
	sky    orbit.Config
	at     string
}

// sourceKind is one source of topologies.
type sourceKind struct {
	// flag chooses it, and options mean something only beside that.
	flag     string
	options  []string
	interval time.Duration
	remote   bool
	open     func(ctx context.Context, f *sourceFlags, access source.Access, logger *slog.Logger) (source.Source, error)
}

var sourceKinds = []sourceKind{
	{flag: "topology", interval: time.Second, open: openTopologyFile},
	{flag: "node-info", interval: 5 * time.Second, remote: true, open: openNodeInfo},
	{
		flag: "kubernetes", interval: 10 * time.Second, remote: true, open: openKubernetes,
		options: []string{"selector", "service-account", "peer-port"},
	},
	{
		flag: "orbits", interval: 5 * time.Second, open: openOrbits,
		options: []string{"sites", "fixed", "sat-address", "at", "range", "min-elevation", "space-bandwidth", "ground-bandwidth"},
	},
}

func (f *sourceFlags) addSourceFlags(cmd *cobra.Command) {
	flags, radios := cmd.Flags(), orbit.DefaultRadios
	flags.StringVar(&f.node, "node", "", "this node's `name` in the topology")
	flags.DurationVar(&f.interval, "interval", 0, "the pause between reads of the source (default: 1s for a file, 10s for Kubernetes, else 5s)")
	flags.StringVar(&f.file, "topology", "", "source: a JSON `file` of nodes and links, read again when it changes")
	flags.StringVar(&f.nodeInfo, "node-info", "", "source: the `URL` of a NodeInfo service, or of another Elect")
	flags.BoolVar(&f.kubernetes, "kubernetes", false, "source: the nodes of this pod's cluster, with measured round trips")
	flags.StringVar(&f.cluster.Selector, "selector", "pipit-skylark=true", "Kubernetes: the `labels` of the nodes that take part")
	flags.StringVar(&f.cluster.Account, "service-account", "/var/run/secrets/kubernetes.io/serviceaccount", "Kubernetes: the `folder` with token and ca.crt")
	flags.Uint16Var(&f.cluster.PeerPort, "peer-port", 0, "Kubernetes: the `port` at which to ask the other nodes' Elects for their round trips")
	flags.StringVar(&f.orbits.Elements, "orbits", "", "source: a `file` of two-line element sets")
	flags.StringVar(&f.orbits.Sites, "sites", "", "orbits: a YAML `file` of ground sites")
	flags.StringVar(&f.orbits.Fixed, "fixed", "", "orbits: a topology `file` to merge in, for addresses and links on the ground")
	flags.StringVar(&f.sky.Address, "sat-address", "", "orbits: each satellite's Redis, as a `template` with {name} or {number}")
	flags.StringVar(&f.at, "at", "", "orbits: start their clock at this `time`, such as 2024-12-15T12:00:00Z")
	flags.Float64Var(&f.sky.Radios.Range, "range", radios.Range, "orbits: the longest link between satellites, in `km`")
	flags.Float64Var(&f.sky.Radios.MinElevation, "min-elevation", radios.MinElevation, "orbits: the lowest that a site can look, in `degrees`")
	flags.Float64Var(&f.sky.Radios.SpaceBandwidth, "space-bandwidth", radios.SpaceBandwidth, "orbits: `Mbit/s` between satellites")
	flags.Float64Var(&f.sky.Radios.GroundBandwidth, "ground-bandwidth", radios.GroundBandwidth, "orbits: `Mbit/s` to the ground")
}

// givenSources returns the kinds whose flags have a value.
func givenSources(cmd *cobra.Command) (kinds []sourceKind) {
	for _, kind := range sourceKinds {
		if flag := cmd.Flag(kind.flag); flag.Value.String() != flag.DefValue {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// choose returns the one source that the flags name, and settles the interval.
func (f *sourceFlags) choose(cmd *cobra.Command) (sourceKind, error) {
	given := givenSources(cmd)
	if len(given) == 0 {
		return sourceKind{}, errors.New("say where the nodes and links come from, with --topology FILE, --node-info URL, --kubernetes or --orbits FILE")
	} else if len(given) > 1 {
		return sourceKind{}, fmt.Errorf("--%s and --%s are both sources of the topology; give one", given[0].flag, given[1].flag)
	}
	chosen := given[0]
	for _, kind := range sourceKinds {
		for _, option := range kind.options {
			if kind.flag != chosen.flag && cmd.Flags().Changed(option) {
				return sourceKind{}, fmt.Errorf("--%s goes with --%s, not with --%s", option, kind.flag, chosen.flag)
			}
		}
	}
	if f.interval = cmp.Or(f.interval, chosen.interval); f.interval < shortestInterval {
		return sourceKind{}, fmt.Errorf("--interval is %s; want %s or more", f.interval, shortestInterval)
	}
	return chosen, nil
}

func openTopologyFile(_ context.Context, f *sourceFlags, _ source.Access, _ *slog.Logger) (source.Source, error) {
	return source.NewFile(f.file), nil
}

// openNodeInfo also asks for this node's name, if that is not given.
func openNodeInfo(ctx context.Context, f *sourceFlags, access source.Access, _ *slog.Logger) (source.Source, error) {
	info, err := source.NewNodeInfo(f.nodeInfo, access)
	if err == nil && f.node == "" {
		if f.node, err = info.Head(ctx); err != nil {
			err = fmt.Errorf("asking for this node's name: %w; give it with --node", err)
		}
	}
	return info, err
}

func openKubernetes(_ context.Context, f *sourceFlags, access source.Access, _ *slog.Logger) (source.Source, error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return nil, errors.New("--kubernetes is for a pod; elsewhere, set KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT, and give --service-account")
	}
	f.cluster.URL, f.cluster.Head, f.cluster.Access = "https://"+net.JoinHostPort(host, port), f.node, access
	return source.NewKubernetes(f.cluster)
}

func openOrbits(_ context.Context, f *sourceFlags, _ source.Access, logger *slog.Logger) (source.Source, error) {
	if f.at != "" {
		start, err := time.Parse(time.RFC3339, f.at)
		if err != nil {
			if start, err = time.Parse(time.DateOnly, f.at); err != nil {
				return nil, fmt.Errorf("--at is %q; want a time with its zone, such as 2024-12-15T12:00:00Z, or a date", f.at)
			}
		}
		f.sky.Shift = time.Until(start)
	}
	return source.NewOrbits(f.orbits, f.sky, logger), nil
}

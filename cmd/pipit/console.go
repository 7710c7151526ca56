package main

import (
	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/console"
	"github.com/pipit-fn/pipit/internal/listen"
)

func addConsoleHostFlag(cmd *cobra.Command, hosts *[]string) {
	cmd.Flags().StringSliceVar(hosts, "console-host", nil, "the `names` by which browsers reach the console, besides localhost and IP addresses")
}

// proxyConsole is on a port of its own, so that no function's answer shares its origin.
type proxyConsole struct {
	address string
	hosts   []string
	// service has the flags that guard both ports.
	service *serviceFlags
}

func (f *proxyConsole) addFlags(cmd *cobra.Command, service *serviceFlags) {
	f.service = service
	cmd.Flags().StringVar(&f.address, "console", "", "serve the console at this `address`, such as 127.0.0.1:8090")
	addConsoleHostFlag(cmd, &f.hosts)
}

// sections returns those of the configuration that it needs.
func (f proxyConsole) sections() []string {
	if f.address == "" {
		return nil
	}
	return console.Sections
}

func (f proxyConsole) listenOptions(c config.Config) listen.Options {
	options := f.service.listenOptions(c)
	options.Address, options.Flag = f.address, "--console"
	return options
}

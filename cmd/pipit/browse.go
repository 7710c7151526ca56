package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/uaclient"
)

// passwordVariable keeps a machine's password out of the list of processes.
const passwordVariable = "PIPIT_OPCUA_PASSWORD"

// securityText is a setting that is both a flag and a key under security.
type securityText struct {
	key, flag, help string
	value           *string
}

func securityTexts(s *uaclient.Security) []securityText {
	return []securityText{
		{"mode", "mode", "none, sign or signAndEncrypt (default: none, or the last with another security flag)", &s.Mode},
		{"policy", "policy", "the security policy (default: the strongest)", &s.Policy},
		{"serverFingerprint", "server-fingerprint", "the SHA-256 or SHA-1 of the server's certificate", &s.ServerFingerprint},
		{"trust", "trust", "a `file` with the server's certificate, or its authority's", &s.Trust},
		{"certificate", "certificate", "the client certificate's `file` (default: the gateway's, made on first use)", &s.Certificate},
		{"key", "key", "its key's `file`", &s.Key},
		{"username", "username", "log in with this name, and the password in $" + passwordVariable + " or --password-file", &s.Username},
		{"passwordFile", "password-file", "the `file` that holds the password", &s.PasswordFile},
		{"userCertificate", "user-certificate", "log in with this certificate `file`", &s.UserCertificate},
		{"userKey", "user-key", "its key's `file`", &s.UserKey},
	}
}

func browseCommand() *cobra.Command {
	var (
		server uaclient.Server
		scope  uaclient.Scope
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "browse ENDPOINT",
		Short: "List an OPC UA server's variables, as configuration ready to paste",
		Example: `  pipit browse opc.tcp://127.0.0.1:4840
  pipit browse opc.tcp://127.0.0.1:4840 --trust plc.der --username operator --password-file password`,
		Args: oneArgument("an endpoint such as opc.tcp://127.0.0.1:4840"),
		RunE: func(cmd *cobra.Command, args []string) error {
			server.Endpoint, server.Data, server.Logger = args[0], gateway.Folder(server.Data), newLogger(cmd, slog.LevelInfo)
			variables, err := browse(cmd, &server, scope)
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(cmd, nameSensors(variables))
			}
			return printMachines(cmd.OutOrStdout(), server, nameSensors(variables))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&scope.Start, "node", "", "start at this node `id` (default: Objects, without the standard's own nodes)")
	flags.IntVar(&scope.Depth, "depth", 20, "how many levels to go down")
	flags.IntVar(&scope.Limit, "limit", sensorsPerMachine, "the most variables to list")
	flags.BoolVar(&asJSON, "json", false, "print the variables as JSON")
	flags.StringVar(&server.Data, "data", config.DefaultData, "the gateway's data `folder`, for the client certificate")
	for _, text := range securityTexts(&server.Security) {
		flags.StringVar(text.value, text.flag, "", text.help)
	}
	flags.BoolVar(&server.Security.UnprotectedPassword, "unprotected-password", false, "let the password travel in clear, or to a server that is not verified")
	flags.DurationVar(&server.Security.Timeout, "timeout", 0, "how long the server may be silent (default 4s)")
	offer(cmd, "mode", "none", "sign", "signAndEncrypt")
	return cmd
}

func browse(cmd *cobra.Command, server *uaclient.Server, scope uaclient.Scope) ([]uaclient.Variable, error) {
	if scope.Depth < 1 || scope.Depth > 1000 || scope.Limit < 1 || scope.Limit > 1_000_000 {
		return nil, errors.New("--depth takes 1 to 1000, and --limit 1 to 1000000")
	}
	if s := &server.Security; s.Username != "" && s.PasswordFile == "" {
		if s.Password = os.Getenv(passwordVariable); s.Password == "" {
			return nil, fmt.Errorf("--username needs a password, in %s or --password-file", passwordVariable)
		}
	}
	session, err := uaclient.Dial(cmd.Context(), *server)
	if untrusted, ok := errors.AsType[*uaclient.UntrustedError](err); ok {
		return nil, fmt.Errorf("%w\nHere that is: --server-fingerprint %s", err, untrusted.Fingerprint)
	} else if err != nil {
		return nil, err
	}
	defer session.Close()
	variables, notes, err := session.Browse(cmd.Context(), scope)
	if len(notes) > 0 {
		printNotes(cmd, append(notes, "--node, --depth and --limit choose what is listed")...)
	}
	return variables, err
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spillway-gateway/spillway/envoy"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/gateway"
	"github.com/spillway-gateway/spillway/internal/mtls"
)

// grpcFlags are where an Envoy of the user's own reaches Spillway. side says whose certificate it is.
func grpcFlags(flags *pflag.FlagSet, address *string, files *mtls.Files, side, otherSide string) {
	flags.StringVar(address, "grpc", "unix:"+filepath.Join(socketFolder(), "grpc.sock"),
		"the `address` at which your own Envoy reaches Spillway: 'unix:PATH' or 'HOST:PORT'")
	flags.StringVar(&files.Cert, "grpc-cert", "",
		"the PEM `file` of "+side+" certificate for mutual TLS, which --grpc needs beyond loopback")
	flags.StringVar(&files.Key, "grpc-key", "", "the PEM `file` of the key for --grpc-cert")
	flags.StringVar(&files.CA, "grpc-ca", "", "the PEM `file` of the CA that signs "+otherSide+" certificate")
}

// socketFolder belongs to this user alone, and is the same for `run` and `bootstrap`.
func socketFolder() string {
	cache, _ := os.UserCacheDir()
	return filepath.Join(cmp.Or(cache, "/run"), "spillway")
}

// envoyFlags adds the flags of `run` that shape Envoy's part. The function returned checks them.
func envoyFlags(cmd *cobra.Command, opts *gateway.Options) func() error {
	var own gateway.OwnEnvoy
	flags := cmd.Flags()
	noEnvoy := flags.Bool("no-envoy", false,
		"start no Envoy, and serve one that you run with the output of 'spillway bootstrap'")
	grpcFlags(flags, &own.GRPC, &own.TLS, "Spillway's", "Envoy's")
	flags.BoolVar(&own.Upgrade, "upgrade", false,
		"with --no-envoy, take over from the running Spillway without failing a call")
	flags.StringVar(&opts.Edge.TLSCert, "tls-cert", "",
		"serve clients over TLS with the certificate in this PEM `file`; a renewed one applies without a restart")
	flags.StringVar(&opts.Edge.TLSKey, "tls-key", "", "the PEM `file` of the key for --tls-cert")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	flags.StringSliceVar(&opts.Edge.CORSOrigins, "cors-origin", nil,
		"a web `origin` whose pages may call the gateway, such as 'https://app.example.com'; may be repeated")
	otlp := flags.String("otlp", "",
		"the `URL` of an OTLP/HTTP collector for Envoy's traces, such as 'http://127.0.0.1:4318'")
	flags.BoolVar(&opts.Edge.NoBypass, "no-bypass", false,
		"read all of every answer in Spillway and none inside Envoy, which takes about twice the CPU for a stream")
	flags.Func("request-memory", "the total `size` of the requests above 64 KiB that may be under way at once "+
		"(default: half of --envoy-heap, up to 2GiB)", readSize(&opts.RequestMemory))
	flags.Func("envoy-heap",
		"the `size` that Envoy's memory must stay under (default: half of the container's or the machine's memory)",
		readSize(&opts.EnvoyHeap))

	return func() (err error) {
		for _, name := range []string{"grpc", "grpc-cert", "grpc-key", "grpc-ca", "upgrade"} {
			if flags.Changed(name) && !*noEnvoy {
				return fmt.Errorf("--%s goes with --no-envoy", name)
			}
		}
		if *noEnvoy {
			opts.OwnEnvoy = &own
		}
		for _, origin := range opts.Edge.CORSOrigins {
			if origin != "*" && !isOrigin(origin) {
				return fmt.Errorf("--cors-origin %s: write a scheme and a host with no path, "+
					"such as https://app.example.com, or *", origin)
			}
		}
		if *otlp != "" {
			opts.Edge.OTLP, err = parseCollectorURL(*otlp)
		}
		return err
	}
}

func isOrigin(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && text == u.Scheme+"://"+u.Host
}

func parseCollectorURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	isWebURL := err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
	if !isWebURL || u.User != nil {
		return nil, errors.New("--otlp needs an http or https URL with no password, such as http://127.0.0.1:4318")
	}
	if catalog.WithoutSecrets(text) != text {
		return nil, errors.New("--otlp must have no query, since Envoy's config dump would show any key in it; " +
			"send the traces to a local collector that adds the key")
	}
	return u, nil
}

func readSize(bytes *int64) func(string) error {
	return func(text string) error { return (*config.Size)(bytes).UnmarshalText([]byte(text)) }
}

func bootstrapCommand() *cobra.Command {
	var b envoy.Bootstrap
	var heap string
	cmd := &cobra.Command{
		Use:   "bootstrap",
		Short: "Print the configuration that connects your own Envoy to Spillway",
		Long: `Print a bootstrap file for an Envoy that you run yourself. It says only how to reach 'spillway run
--no-envoy', which sends Envoy everything else. Give both commands the same --grpc.`,
		Example: "  spillway bootstrap > envoy.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if b.Edge {
				if err := readSize(&b.Heap)(heap); err != nil {
					return fmt.Errorf("--heap: %w", err)
				}
			}
			if b.Admin == "" {
				socket, _ := mtls.SocketPath(b.Spillway)
				b.Admin = filepath.Join(filepath.Dir(cmp.Or(socket, socketFolder()+"/")), "envoy-admin.sock")
				// Envoy makes no folder. On the machine that only prints the file this may fail, and need not succeed.
				_ = os.MkdirAll(filepath.Dir(b.Admin), 0o700)
			}
			text, err := b.Render()
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
	flags := cmd.Flags()
	grpcFlags(flags, &b.Spillway, &b.TLS, "Envoy's", "Spillway's")
	flags.StringVar(&b.Admin, "envoy-admin", "",
		"the `path` of the Unix socket for Envoy's admin interface (default: beside Spillway's socket)")
	flags.BoolVar(&b.Edge, "edge", false,
		"refuse new calls before memory runs out, for an Envoy that faces untrusted clients")
	flags.StringVar(&heap, "heap", "4GiB", "with --edge, the `size` that Envoy's memory must stay under")
	return cmd
}

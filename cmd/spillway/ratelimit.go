package main

import (
	"cmp"
	"errors"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spillway-gateway/spillway/internal/gateway"
	"github.com/spillway-gateway/spillway/ratelimit"
)

// countersVariable keeps a store's password off the command line, which other users can read.
const countersVariable = "SPILLWAY_COUNTERS"

// countersFlag adds --counters, and returns the way to read it. The variable is not the flag's
// default, which the help would print.
func countersFlag(flags *pflag.FlagSet) func() string {
	url := flags.String("counters", "",
		"the 'memcached://' or 'redis://' `URL` of the store in which replicas share their counts "+
			"(default: '$"+countersVariable+"', else they are not shared)")
	return func() string { return cmp.Or(*url, os.Getenv(countersVariable)) }
}

func rateLimitCommand() *cobra.Command {
	var opts gateway.RateLimitOptions
	var counters func() string
	var openLog func(io.Writer) (*slog.Logger, error)
	cmd := &cobra.Command{
		Use:   "ratelimit",
		Short: "Run only the rate-limit service, for Envoy's ratelimit filter",
		Long: `Run the rate-limit service without the rest of the gateway. It enforces the rate limits of a
Spillway configuration, the descriptor files of envoyproxy/ratelimit, or both. Edits of those files
apply while it runs.`,
		Example: "  spillway ratelimit --config spillway.yaml\n" +
			"  spillway ratelimit --descriptors descriptors --response-headers",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if opts.Config == "" && opts.Descriptors == "" {
				return errors.New("give the limits with --config FILE, --descriptors DIR or both")
			}
			opts.Counters = counters()
			opts.Log, err = openLog(cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			return gateway.RunRateLimit(cmd.Context(), opts)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.Listen, "listen", "127.0.0.1:8081",
		"the `address` for gRPC: 'HOST:PORT' or 'unix:PATH'; beyond loopback it needs mutual TLS")
	flags.StringVar(&opts.Config, "config", "",
		"a configuration `file`, whose rate limits are served in the domain '"+ratelimit.Domain+"'")
	flags.StringVar(&opts.Descriptors, "descriptors", "",
		"a `folder` of envoyproxy/ratelimit's descriptor files, each served in its own domain")
	counters, openLog = countersFlag(flags), logFlags(flags)
	flags.BoolVar(&opts.ResponseHeaders, "response-headers", false,
		"send clients the headers 'RateLimit-Limit', 'RateLimit-Remaining' and 'RateLimit-Reset'")
	flags.StringVar(&opts.TLS.Cert, "tls-cert", "", "the PEM `file` of this service's certificate, for mutual TLS")
	flags.StringVar(&opts.TLS.Key, "tls-key", "", "the PEM `file` of the key for --tls-cert")
	flags.StringVar(&opts.TLS.CA, "tls-ca", "", "the PEM `file` of the CA that signs the Envoys' certificates")
	return cmd
}

package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/cloud/chain"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/doctor"
	"github.com/spillway-gateway/spillway/internal/gateway"
	"github.com/spillway-gateway/spillway/internal/outbound"
)

const doctorHelp = `Check what a gateway needs, and say what to fix: the configuration, the database, the data folder,
the counter store, Envoy, the addresses to listen at and the identity provider. Then try each endpoint and each of its
replicas: its name, the connection, TLS, its credential and its model. Endpoints that were made through the admin API
are included.

Give it the flags and the environment that you give 'spillway run'. It changes nothing, and works while the gateway runs.

It spends no tokens. It sends only requests that the provider does not charge for, such as listing models, and
reports as "not checked" what those cannot show. With --spend it makes one real call to each endpoint instead, for
at most 16 tokens of output. That call does not go through the gateway, so no limit or ledger counts it.

The exit status is 1 if a check failed.`

func doctorCommand() *cobra.Command {
	var (
		opts      gateway.Options
		readFlags func() error
		asJSON    bool
	)
	servers := doctor.Options{LookUp: net.DefaultResolver.LookupNetIP, SignIn: chain.SignIn}
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a real set-up, from Envoy to each endpoint's key, and say what to fix",
		Long:  doctorHelp,
		Example: "  spillway doctor\n" +
			"  spillway doctor --config spillway.yaml --only main --spend",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := readFlags(); err != nil {
				return err
			}
			if servers.Timeout <= 0 {
				return errors.New("--timeout must be above zero, such as 10s")
			}
			report, err := examine(cmd.Context(), opts, servers)
			if err != nil {
				return err
			}
			write := report.WriteText
			if asJSON {
				write = report.WriteJSON
			}
			if err := write(cmd.OutOrStdout()); err != nil || report.Passed {
				return err
			}
			return errReported
		},
	}
	readFlags = runFlags(cmd, &opts)
	flags := cmd.Flags()
	flags.BoolVar(&servers.Spend, "spend", false, "make one smallest real call to each endpoint, which the provider charges for")
	flags.StringArrayVar(&servers.Only, "only", nil, "try only the endpoint or MCP service with this `name`; may be repeated")
	flags.DurationVar(&servers.Timeout, "timeout", 10*time.Second,
		fmt.Sprintf("how long each look-up, connection or request may take; %d servers are tried at a time", doctor.AtOnce))
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// examine fails only if the report would mislead: when it was interrupted, or asked for a name that does not exist.
func examine(ctx context.Context, opts gateway.Options, servers doctor.Options) (doctor.Report, error) {
	d, database := examineDatabase(ctx, opts, servers.Timeout)
	if d != nil {
		defer func() { _ = d.Close() }()
	}
	c, findings := examineConfiguration(ctx, opts, d, servers.Timeout)
	findings = append(findings, database)
	findings = append(findings, gateway.Examine(ctx, opts, servers.Timeout)...)
	if c != nil && c.Identity.OIDC != nil {
		findings = append(findings, examineIdentityProvider(c.Identity.OIDC, servers.Timeout))
	}
	sections := []doctor.Section{{Kind: "gateway", Name: opts.Config, Findings: findings}}
	if c == nil {
		return doctor.NewReport(sections), ctx.Err()
	}
	for _, name := range servers.Only {
		isMCP := c.Services[name] != nil && c.Services[name].MCP != nil
		if c.Endpoints[name] == nil && !isMCP {
			return doctor.Report{}, fmt.Errorf("--only: there is no endpoint or MCP service %q%s",
				name, config.Suggest(name, maps.Keys(c.Endpoints)))
		}
	}
	servers.Proxies, servers.Now = outbound.ProxiesFromEnvironment(slog.New(slog.DiscardHandler)), time.Now()
	sections = append(sections, doctor.Servers(ctx, c, servers)...)
	return doctor.NewReport(sections), ctx.Err()
}

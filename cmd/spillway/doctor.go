package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/cloud/chain"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/doctor"
	"github.com/spillway-gateway/spillway/internal/gateway"
	"github.com/spillway-gateway/spillway/internal/outbound"
	"github.com/spillway-gateway/spillway/internal/state"
)

const doctorHelp = `Check what a gateway needs, and say what to fix: the configuration, the database, the data folder,
the counter store, Envoy and the addresses to listen at. Then try each endpoint and each of its replicas: its name,
the connection, TLS, its credential and its model. Endpoints that were made through the admin API are included.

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
		Use:   "doctor --config FILE",
		Short: "Check a real set-up, from Envoy to each endpoint's key, and say what to fix",
		Long:  doctorHelp,
		Example: "  spillway doctor --config spillway.yaml\n" +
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

// examineDatabase also returns the database, if what is stored in it can be read.
func examineDatabase(ctx context.Context, opts gateway.Options, timeout time.Duration) (*db.DB, doctor.Finding) {
	const check doctor.Check = "database"
	d, err := openAnySchema(ctx, opts)
	if errors.Is(err, fs.ErrNotExist) && opts.Database == "" {
		return nil, check.Is(doctor.OK, "the first start will make %s", opts.DatabaseURL())
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, check.Is(doctor.Warning, "there is no such SQLite file, so the first start will make an empty one").
			WithFix("If a gateway has run before, correct --database or SPILLWAY_DATABASE.")
	}
	if err != nil {
		return nil, check.Is(doctor.Failed, "%v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = d.CheckSchema(ctx, state.OldestSchema)
	if err != nil {
		_ = d.Close()
	}
	switch {
	case errors.Is(err, db.ErrNoSchema):
		return nil, check.Is(doctor.OK, "%s is empty; the first start will make its tables", d)
	case errors.Is(err, db.ErrOldSchema):
		return nil, check.Is(doctor.Warning, "%v", err).WithFix("Until it is upgraded, the endpoints in it cannot be checked.")
	case err != nil:
		return nil, check.Is(doctor.Failed, "%v", err).WithFix("Check the database, and --database or SPILLWAY_DATABASE.")
	}
	found, known, err := d.Schemas(ctx)
	switch {
	case err != nil:
		return d, check.Is(doctor.Failed, "%v", err)
	case found < known:
		return d, check.Is(doctor.Warning, "%s has schema %d, and the next start will migrate it to %d", d, found, known).
			WithFix("Back it up first, since the earlier release cannot use it afterwards.")
	}
	return d, check.Is(doctor.OK, "%s has schema %d, which is this release's", d, found)
}

// examineConfiguration joins the file with d, which may be nil. The catalog is nil if they are not valid.
func examineConfiguration(
	ctx context.Context, opts gateway.Options, d *db.DB, timeout time.Duration,
) (*catalog.Catalog, []doctor.Finding) {
	const check doctor.Check = "configuration"
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var c *catalog.Catalog
	source, err := config.Load(opts.Config)
	if err == nil {
		c, err = joinedCatalog(ctx, d, opts, source)
	}
	if err != nil {
		var findings []doctor.Finding
		for _, problem := range problemsIn(err) {
			findings = append(findings, check.Is(doctor.Failed, "%s", problem))
		}
		return nil, append(findings, doctor.Check("endpoints").Is(doctor.NotChecked, "the configuration is not valid"))
	}
	findings := []doctor.Finding{check.Is(doctor.OK, "valid, with %s", contentsOf(c))}
	for _, warning := range c.Warnings {
		findings = append(findings, check.Is(doctor.Warning, "%s", warning))
	}
	return c, findings
}

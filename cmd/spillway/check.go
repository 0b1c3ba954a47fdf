package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/gateway"
	"github.com/spillway-gateway/spillway/internal/insight"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/render/table"
	"github.com/spillway-gateway/spillway/internal/state"
)

func checkCommand() *cobra.Command {
	var (
		asJSON bool
		opts   gateway.Options
	)
	cmd := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Find the mistakes in a configuration file",
		Long: `Print a configuration file's errors and warnings with their lines, and say which clients each
service can serve. The exit status is 1 if the file has errors. No provider is called.
FILE is spillway.yaml unless you name another.

If the gateway's database exists, the file is checked together with what was made and bought through
the admin API.`,
		Example: "  spillway check spillway.yaml",
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) > 1:
				return errors.New("name one file, as in `spillway check spillway.yaml`")
			case len(args) == 0 && !hasDefaultConfig():
				return fmt.Errorf("%w, or name one file to check", errNoDefaultConfig)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Config = append(args, defaultConfig)[0]
			report := checkFile(cmd.Context(), opts)
			write := report.writeText
			if asJSON {
				write = report.writeJSON
			}
			if err := write(cmd.OutOrStdout()); err != nil || report.Valid {
				return err
			}
			return errReported
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON in place of text")
	storageFlags(cmd.Flags(), &opts)
	return cmd
}

// loadCatalog builds a configuration file as its gateway would, with the database if there is one,
// which it names. Its problems and warnings have their lines.
func loadCatalog(ctx context.Context, opts gateway.Options) (c *catalog.Catalog, with string, err error) {
	source, err := config.Load(opts.Config)
	if err != nil {
		return nil, "", err
	}
	return catalogOf(ctx, opts, source)
}

// catalogOf is loadCatalog for a file that has been read.
func catalogOf(
	ctx context.Context, opts gateway.Options, source *config.Source,
) (c *catalog.Catalog, with string, err error) {
	d, err := openSince(ctx, opts, state.OldestSchema)
	switch {
	case err == nil:
		defer func() { _ = d.Close() }()
		with = " with the database " + d.String()
	case !errors.Is(err, fs.ErrNotExist) || opts.Data+opts.Database != "":
		return nil, "", err
	}
	c, err = joinedCatalog(ctx, d, opts, source)
	return c, with, err
}

type checkReport struct {
	Valid    bool            `json:"valid"`
	Errors   config.Problems `json:"errors"`
	Warnings config.Problems `json:"warnings"`
	// PriceList is absent if the file names none.
	PriceList *priceListReport `json:"price_list,omitempty"`
	// Shadowings are the names and patterns that win over another service's pattern.
	Shadowings []catalog.Shadowing `json:"shadowings,omitempty"`
	// Services is absent if the file has no model service.
	Services []reachReport `json:"services,omitempty"`
	summary  string
}

type priceListReport struct {
	File        string        `json:"file"`
	Fingerprint string        `json:"fingerprint"`
	Prices      []priceReport `json:"prices"`
}

// priceReport says where the price of an endpoint or a model comes from.
type priceReport struct {
	Of string `json:"of"`
	*catalog.PriceSource
}

func reportPriceList(c *catalog.Catalog) *priceListReport {
	if c.PriceList == nil {
		return nil
	}
	report := &priceListReport{File: c.Config.PriceList, Fingerprint: c.PriceList.Fingerprint(), Prices: []priceReport{}}
	for _, l := range c.Listings {
		report.Prices = append(report.Prices, priceReport{l.Of.String(), l.Source()})
	}
	return report
}

// lines returns none for a nil report.
func (r *priceListReport) lines() []string {
	if r == nil {
		return nil
	}
	lines := []string{fmt.Sprintf("With the price list %s (%s):", r.File, r.Fingerprint)}
	for _, p := range r.Prices {
		lines = append(lines, "  "+p.Of+": price from "+table.Printable(p.String()))
	}
	return lines
}

func checkFile(ctx context.Context, opts gateway.Options) checkReport {
	report := checkReport{Errors: config.Problems{}, Warnings: config.Problems{}}
	c, with, err := loadCatalog(ctx, opts)
	if err != nil {
		report.Errors = problemsIn(err)
		report.summary = opts.Config + " is not valid" + with + "."
		return report
	}
	report.Valid, report.Warnings = true, append(report.Warnings, c.Warnings...)
	if with != "" {
		report.Warnings = append(report.Warnings, unpricedLately(ctx, opts, c)...)
	}
	report.PriceList, report.Shadowings = reportPriceList(c), c.Shadowings()
	report.Services = reportReach(c)
	report.summary = fmt.Sprintf("%s is valid%s: %s.", opts.Config, with, contentsOf(c))
	return report
}

// problemsIn returns those that err lists, or else err as the only one.
func problemsIn(err error) (problems config.Problems) {
	if !errors.As(err, &problems) {
		problems.Add(config.Problem{Message: err.Error()})
	}
	return problems
}

func contentsOf(c *catalog.Catalog) string {
	return fmt.Sprintf("%s, %s, %s", english.Plural(len(c.Services), "service", ""),
		english.Plural(len(c.Endpoints), "endpoint", ""), english.Plural(len(c.Principals), "principal", ""))
}

// unpricedLately warns of what the ledger's calls used that c has no price for. A ledger that cannot be
// read is a warning too, since it does not make the file invalid.
func unpricedLately(ctx context.Context, opts gateway.Options, c *catalog.Catalog) config.Problems {
	warnings, err := insight.StillUnpriced(c, func(f ledger.Filter, by ...string) (*ledger.Report, error) {
		d, err := openExisting(ctx, opts)
		if err != nil {
			return nil, err
		}
		defer func() { _ = d.Close() }()
		return ledger.NewReader(d).Report(ctx, f, by...)
	}, time.Now(), "")
	if errors.Is(err, db.ErrOldSchema) {
		// Its rows do not say what had no price.
		return nil
	}
	if err != nil {
		return config.Problems{{Message: "the ledger could not be searched for what had no price: " + err.Error()}}
	}
	return warnings
}

func (r checkReport) writeText(w io.Writer) error {
	var lines []string
	for _, p := range r.Errors {
		lines = append(lines, "error: "+p.String())
	}
	for _, p := range r.Warnings {
		lines = append(lines, "warning: "+p.String())
	}
	lines = append(lines, r.summary)
	for _, s := range r.Shadowings {
		lines = append(lines, fmt.Sprintf("  %s goes to the service %s, though %s of the service %s matches too.",
			s.Name, s.Service, s.Pattern, s.PatternService))
	}
	lines = append(lines, r.PriceList.lines()...)
	for _, service := range r.Services {
		lines = append(lines, service.lines()...)
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}

func (r checkReport) writeJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

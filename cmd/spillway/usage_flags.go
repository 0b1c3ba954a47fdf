package main

import (
	"fmt"
	"io"
	"maps"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/insight"
)

// callFilters are the flags that go to the API as they are, with their help.
var callFilters = map[string]string{
	"service":       "only calls to this `service`",
	"principal":     "only calls by the caller with this `name`, such as 'ana' or 'service_principal:nightly'",
	"key-id":        "only calls made with the key that has this `id`",
	"group":         "only calls by members of this `group`",
	"workspace":     "only calls from this `workspace`",
	"endpoint":      "only calls that ended on this `endpoint`",
	"tier":          "only calls of this `tier`: reserved, priority, standard or flex",
	"status":        "only calls with this HTTP `status`",
	"ending":        "only calls with this `ending`: complete, refused, failed, 'client_left' or 'upstream_cut'",
	"model":         "only calls that ended on an endpoint of this `model`",
	"currency":      "only calls that were recorded in this `currency`",
	"reason":        "only calls with this `reason`, such as 'rate_limited'",
	"rule":          "only calls that this `rule` refused or moved, such as 'user_default.qpm'",
	"shadow-rule":   "only calls that this shadow `rule` would have refused",
	"unknown-name":  "only calls that asked for this `name`, which no service had",
	"lane-endpoint": "only calls that were offered to this `endpoint`, wherever they ended",
	"lane-tier":     "only calls that were offered to this `tier`, wherever they ended",
	"lane-count": "only calls in this `count` of --lane-endpoint and --lane-tier: offered, admitted, successful, served, " +
		"failed, 'client_left', 'no_room', resting, spilled or refused (default: offered)",
	"without": "only calls that lack all these `fields`: service, principal, group, workspace, key, endpoint, model, tier, " +
		"rule, tag or 'tag:KEY'",
}

// callSwitches are the callFilters that are true when given alone, and pick all other calls with =false.
var callSwitches = map[string]string{
	"refused":  "only calls that were refused",
	"failed":   "only calls that failed or that the provider cut off",
	"spilled":  "only calls that spilled from reserved capacity",
	"unpriced": "only calls that had no price",
}

// usageFlags are those of every command that reports on the ledger.
type usageFlags struct {
	clientFlags
	asCSV   bool
	filters map[string]*string
	tags    []string

	month    monthFlag
	from, to time.Time
	last     config.Duration
}

func (f *usageFlags) add(cmd *cobra.Command, monthHelp string) {
	f.clientFlags.add(cmd)
	flags := cmd.Flags()
	f.filters = map[string]*string{}
	for name, help := range callFilters {
		f.filters[name] = flags.String(name, "", help)
	}
	for name, help := range callSwitches {
		f.filters[name] = flags.String(name, "", help+"; with the `value` '=false', only the others")
		flags.Lookup(name).NoOptDefVal = "true"
	}
	flags.StringArrayVar(&f.tags, "tag", nil, "only calls with this tag, as `KEY=VALUE`; may be repeated")
	flags.Var(&f.month, "month", monthHelp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("service", f.complete(-1, "/services", "name")))
}

func (f *usageFlags) addCSV(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.asCSV, "csv", false, "print CSV, for a spreadsheet")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
}

// addPeriod offers periods other than a month.
func (f *usageFlags) addPeriod(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var((*moment)(&f.from), "from",
		"the start of the period: a date, which means midnight UTC, or a time in RFC 3339")
	flags.Var((*moment)(&f.to), "to", "the period ends just before this date or time")
	flags.Func("last", "the `length` of the period, which ends now or at --to, such as '24h' or '7d'", func(text string) error {
		return f.last.UnmarshalText([]byte(text))
	})
	cmd.MarkFlagsMutuallyExclusive("month", "from", "last")
	cmd.MarkFlagsMutuallyExclusive("month", "to")
}

// period returns the query parameters for the period that was asked for. Both are empty if none was.
func (f *usageFlags) period() map[string]string {
	from, to := f.from, f.to
	switch {
	case !f.month.Start.IsZero():
		from, to = f.month.Start, f.month.Start.AddDate(0, 1, 0)
	case f.last > 0 && to.IsZero():
		from = time.Now().Add(-time.Duration(f.last))
	case f.last > 0:
		from = to.Add(-time.Duration(f.last))
	}
	return map[string]string{"from": (*moment)(&from).String(), "to": (*moment)(&to).String()}
}

// request returns a request for the calls that the filters choose.
func (f *usageFlags) request(path string, query map[string]string) adminclient.Request {
	r := adminclient.Request{Path: path + "?" + url.Values{"tag": f.tags}.Encode(), Query: maps.Clone(query)}
	for name, value := range f.filters {
		r.Query[strings.ReplaceAll(name, "-", "_")] = *value
	}
	return r
}

// report prints the answer to r: the gateway's CSV, or else out as JSON or by text.
func (f *usageFlags) report(cmd *cobra.Command, r adminclient.Request, out any, text func(io.Writer) error) error {
	if f.asCSV {
		return f.download(cmd, r, insight.CSV)
	}
	if err := f.call(cmd, r, out); err != nil {
		return err
	}
	return f.print(cmd, out, text)
}

func (f *usageFlags) download(cmd *cobra.Command, r adminclient.Request, format insight.Format) error {
	client, err := f.client()
	if err != nil {
		return err
	}
	r.Query["format"] = string(format)
	resp, err := client.Open(cmd.Context(), r)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if _, err := io.Copy(cmd.OutOrStdout(), resp.Body); err != nil {
		return fmt.Errorf("the output is not complete: %w", err)
	}
	return nil
}

// monthFlag is a flag written as 2027-01.
type monthFlag struct{ insight.Month }

func (m *monthFlag) Type() string          { return "month" }
func (m *monthFlag) Set(text string) error { return m.UnmarshalText([]byte(text)) }

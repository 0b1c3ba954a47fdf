package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/gateway"
	"github.com/spillway-gateway/spillway/internal/insight"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/planner"
	"github.com/spillway-gateway/spillway/internal/planner/trace"
)

// replayFlags are those of every command that replays calls. The gateway does the work, unless a
// configuration file is named.
type replayFlags struct {
	clientFlags
	// fileFlag is the name of the flag that sets storage.Config.
	fileFlag string
	storage  gateway.Options
	trace    string
	options  trace.Options

	from, to, at time.Time
	last         config.Duration
}

func (f *replayFlags) add(cmd *cobra.Command, fileFlag string) {
	f.clientFlags.add(cmd)
	f.fileFlag, f.last = fileFlag, config.Duration(insight.DefaultPeriod)
	flags := cmd.Flags()
	flags.StringVar(&f.storage.Config, fileFlag, "",
		"work without a gateway, from its configuration `file` and its database")
	storageFlags(flags, &f.storage)
	flags.StringVar(&f.trace, "trace", "",
		"replay this `file` in place of the ledger: CSV, JSON Lines or JSON, gzipped or not; '-' is standard input")
	flags.StringToStringVar(&f.options.Columns, "column", nil,
		"the trace's own name for a column, as `FIELD=NAME`, such as 'time=started'; may be repeated")
	flags.StringVar(&f.options.TimeUnit, "time-unit", "",
		"the `unit` of the trace's times, if they are numbers: 's', 'ms', 'us', 'ns' or 'days'")
	flags.StringVar(&f.options.DateOrder, "date-order", "",
		"the `order` in the trace's dates, such as 01/02/2027: 'dmy' or 'mdy'")
	flags.StringVar(&f.options.DecimalMark, "decimal-mark", "",
		"the decimal `mark` in the trace's numbers, such as 1.234: 'point' or 'comma'")
	flags.StringSliceVar(&f.options.Models, "trace-model", nil,
		"count only the rows of this `model`, as the trace names it; may be repeated")
	flags.StringVar(&f.options.CachedInput, "cached-input", "",
		"`how` the trace counts cached tokens: 'included' in its input tokens, or 'separate'")
	flags.BoolVar(&f.options.SkipBadRows, "skip-bad-rows", false,
		"list the trace's rows that cannot be read, and carry on without them")
	flags.TextVar(&f.last, "last", f.last, "without --trace, the `length` of the ledger's period to replay")
	flags.Var((*moment)(&f.from), "from", "the start of the ledger's period, instead of --last")
	flags.Var((*moment)(&f.to), "to", "the end of the ledger's period (default: now)")
	flags.Var((*moment)(&f.at), "at", "count the reservations that are active at this date or time (default: now)")
	cmd.MarkFlagsMutuallyExclusive("last", "from")
	cmd.MarkFlagsMutuallyExclusive("admin", fileFlag)
	for _, name := range []string{"last", "from", "to"} {
		cmd.MarkFlagsMutuallyExclusive("trace", name)
	}
}

func (f *replayFlags) isLocal() bool { return f.storage.Config != "" }

func (f *replayFlags) period() (from, to time.Time) {
	to = cmp.Or(f.to, time.Now())
	return cmp.Or(f.from, to.Add(-time.Duration(f.last))), to
}

// ask has the gateway replay its ledger, or the trace if r can take one.
func (f *replayFlags) ask(cmd *cobra.Command, r adminclient.Request, takesTrace bool, out advice) error {
	namesStorage := f.storage.Data != "" || f.storage.Database != ""
	traceIsLocal := f.trace != "" && !takesTrace
	if namesStorage || traceIsLocal {
		return fmt.Errorf("here --trace, --data and --database need --%s, the gateway's configuration file", f.fileFlag)
	}
	query := map[string]string{"at": (*moment)(&f.at).String()}
	maps.Copy(query, r.Query)
	r.Query = query
	if f.trace == "" {
		from, to := f.period()
		query["from"], query["to"] = (*moment)(&from).String(), (*moment)(&to).String()
		return f.advise(cmd, r, f.fileFlag, out)
	}
	file := io.NopCloser(cmd.InOrStdin())
	if f.trace != "-" {
		var err error
		file, err = os.Open(f.trace)
		if err != nil {
			return err
		}
	}
	defer func() { _ = file.Close() }()
	o, repeated := f.options, url.Values{"trace_model": f.options.Models}
	for field, name := range o.Columns {
		repeated.Add("column", field+"="+name)
	}
	query["time_unit"] = o.TimeUnit
	query["date_order"] = o.DateOrder
	query["decimal_mark"] = o.DecimalMark
	query["cached_input"] = o.CachedInput
	query["skip_bad_rows"] = strconv.FormatBool(o.SkipBadRows)
	r.Method, r.Path, r.Body = http.MethodPost, r.Path+"?"+repeated.Encode(), file
	return f.advise(cmd, r, f.fileFlag, out)
}

// site is a gateway's files, read on this machine.
type site struct {
	*replayFlags
	// db is nil when the calls are in a trace and no gateway has run with the configuration.
	db *db.DB
}

// locally runs work with the catalog that the gateway has.
func (f *replayFlags) locally(ctx context.Context, work func(*site, *catalog.Catalog) error) (err error) {
	source, err := loadDraft(f.storage.Config)
	if err != nil {
		return err
	}
	s := &site{replayFlags: f}
	s.db, err = openExisting(ctx, f.storage)
	switch {
	case err == nil:
		defer func() { err = errors.Join(err, s.db.Close()) }()
	case f.trace == "":
		return fmt.Errorf("without --trace, the calls come from the ledger: %w", err)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	c, err := joinedCatalog(ctx, s.db, s.storage, source)
	if err != nil {
		return err
	}
	return work(s, c)
}

// loadDraft reads a configuration file without its secrets, whose variables need not be set.
func loadDraft(path string) (*config.Source, error) {
	text, err := config.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return insight.ParseDraft(path, text, os.LookupEnv)
}

// replay loads the calls, of one service or of all, and prints the advice that work makes of them.
func (s *site) replay(
	cmd *cobra.Command, service string, work func(*trace.Trace, planner.Progress) (advice, error),
) error {
	calls, err := s.load(cmd, service)
	if err != nil {
		return err
	}
	progress, done := progressBar(cmd.ErrOrStderr())
	result, err := work(calls, progress)
	if done(); err != nil {
		return err
	}
	return s.print(cmd, result, result.WriteText)
}

func (s *site) load(cmd *cobra.Command, service string) (*trace.Trace, error) {
	ctx := cmd.Context()
	switch s.trace {
	case "":
		filter := ledger.Filter{Service: service}
		filter.From, filter.To = s.period()
		return trace.FromLedger(ctx, ledger.NewReader(s.db), filter, nil)
	case "-":
		return trace.Read(ctx, cmd.InOrStdin(), s.options)
	}
	return trace.ReadFile(ctx, s.trace, s.options)
}

package catalog

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spillway-gateway/spillway/internal/billing/reservation"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/pricelist"
)

// Problem is one thing that is wrong or doubtful. A config.Source can give it a line.
type Problem = config.Problem

// Problems is the error that Build returns.
type Problems = config.Problems

// The defaults and bounds of settings.
const (
	DefaultWorkspace      = "default"
	DefaultCurrency       = "USD"
	DefaultMaxRequestSize = 32 << 20
	MaxMaxRequestSize     = 256 << 20
	DefaultRetention      = 90 * config.Day
	DefaultBurst          = time.Minute
	DefaultMaxWait        = 10 * time.Second
	MaxMaxWait            = time.Minute
	DefaultIdleTimeout    = 10 * time.Minute
	MaxFallbacks          = 5
	MaxLimits             = 20
	MaxGroupLimits        = 5
)

// builder carries on past a problem, so that one run reports them all.
type builder struct {
	*Catalog
	recorded Recorded
	problems Problems
	// lastWarnings come after the others, since there can be enough to crowd those out.
	lastWarnings  Problems
	writtenPrices []*writtenPrice
	// authorities holds each ca_file that was read.
	authorities map[string][]byte
	// unpriced is filled in by unpricedServices.
	unpriced []unpricedService
}

// Recorded is what a catalog takes from the database and the running gateway, beside resources.
type Recorded struct {
	// Keyring has the keys that work beside the file's own. It may be nil.
	Keyring Keyring
	// Reservations is keyed by endpoint. Unless it is nil it alone counts, and the file's reservations
	// are only checked.
	Reservations map[string]reservation.Schedule
	// Since becomes Catalog.Since.
	Since map[string]time.Time
	// KeyFiles are those of the catalog in force. A file that gives no key now keeps the one here.
	KeyFiles map[string]string
	// PriceList, if set, stands for the file that price_list names, which is then not read.
	PriceList *pricelist.List
	// Now is the time by which the list's dates are judged. Default: the present.
	Now time.Time
	// WarnsOf, if set, picks the places whose warnings are wanted.
	WarnsOf func(config.Path) bool
	// Roster, if set, is shared with the other builds that have the same callers and identity settings.
	Roster *Roster
}

// Build checks file and returns its catalog. It reads the files that ca_file, upstream_key_file and
// price_list name, and does not change file. The error is a Problems.
func Build(file *config.File) (*Catalog, error) { return BuildWith(file, Recorded{}) }

// BuildWith is Build for a gateway that has a database.
func BuildWith(file *config.File, recorded Recorded) (*Catalog, error) {
	b := &builder{
		Catalog: &Catalog{
			Config: file, Built: time.Now(), Since: recorded.Since, KeyFiles: map[string]string{},
			reservations: recorded.Reservations, keyring: recorded.Keyring,
		},
		recorded: recorded, authorities: map[string][]byte{},
	}
	b.pricedAt = cmp.Or(recorded.Now, b.Built)
	b.settings(file)
	b.priceList(file)
	b.identity(&file.Identity)
	b.alerts(&file.Alerts)
	b.callers(file)
	b.roles(file)
	b.keyRules(&file.Keys)
	b.Models = buildAll(b, "models", file.Models, func(m *config.Model) string { return m.Name }, b.model)
	b.keepWrittenModels()
	b.Endpoints = buildAll(b, "endpoints", file.Endpoints, func(e *config.Endpoint) string { return e.Name }, b.endpoint)
	b.listModels()
	b.oneReservedEndpointEach(file.Endpoints)
	b.Services = buildAll(b, "services", file.Services, func(s *config.Service) string { return s.Name }, b.service)
	b.nameServices(file.Services)
	b.budgets(file.Budgets)
	if len(b.problems) > 0 {
		return nil, b.problems
	}
	b.names.guards.addModels(b.Catalog)
	b.listServerSecrets()
	b.warnOfMissingPrices()
	b.Warnings.Add(b.lastWarnings...)
	return b.Catalog, nil
}

// FromSource is Build with the file's lines in the problems and the warnings.
func FromSource(source *config.Source) (*Catalog, error) {
	c, err := Build(source.File)
	if err != nil {
		return nil, source.Explain(err)
	}
	c.Warnings = source.Annotate(c.Warnings)
	return c, nil
}

// buildAll builds the resources of one kind, and checks their names.
func buildAll[In, Out any](b *builder, kind string, items []In, nameOf func(*In) string, build func(config.Path, *In) Out) map[string]Out {
	built := make(map[string]Out, len(items))
	for i := range items {
		name, at := nameOf(&items[i]), config.Path{Kind: kind, Index: i}
		if b.name(at.In("name"), name, nameRules[kind]) {
			at.Name = name
		}
		if _, taken := built[name]; taken && at.Name != "" {
			b.fail(at.In("name"), "an earlier entry in %s has this name; names must differ", kind)
		}
		built[name] = build(at, &items[i])
	}
	return built
}

var currencyCode = regexp.MustCompile(`^[A-Z]{3}$`)

func (b *builder) settings(file *config.File) {
	b.Currency = cmp.Or(strings.ToUpper(file.Currency), DefaultCurrency)
	if !currencyCode.MatchString(b.Currency) {
		b.fail(config.Path{Field: "currency"}, "must be a three-letter code, such as USD or EUR")
	}
	b.MaxRequestSize = cmp.Or(int64(file.MaxRequestSize), DefaultMaxRequestSize)
	if b.MaxRequestSize < 1<<10 || b.MaxRequestSize > MaxMaxRequestSize {
		b.fail(config.Path{Field: "max_request_size"}, "must be from 1KiB to %dMiB; write the unit, such as 32MiB", MaxMaxRequestSize>>20)
	}
	b.Retention = b.duration(config.Path{Field: "ledger.retention"}, file.Ledger.Retention, DefaultRetention)
	// 3m is more likely meant as months than as minutes, and would erase the ledger.
	if b.Retention < time.Hour {
		b.fail(config.Path{Field: "ledger.retention"}, "must be at least 1h; m means minutes, so write three months as 90d")
	}
}

func (b *builder) fail(at config.Path, format string, args ...any) {
	report(&b.problems, at, format, args...)
}

func (b *builder) warn(at config.Path, format string, args ...any) {
	if b.warnsOf(at) {
		report(&b.Warnings, at, format, args...)
	}
}

// warnLast is warn for the kinds that come after all others.
func (b *builder) warnLast(at config.Path, format string, args ...any) {
	if b.warnsOf(at) {
		report(&b.lastWarnings, at, format, args...)
	}
}

func (b *builder) warnsOf(at config.Path) bool {
	return b.recorded.WarnsOf == nil || b.recorded.WarnsOf(at)
}

func report(list *Problems, at config.Path, format string, args ...any) {
	if !list.Full() {
		list.Add(Problem{Path: at, Message: fmt.Sprintf(format, args...)})
	}
}

// check reports err, if there is one.
func (b *builder) check(at config.Path, err error) {
	if err != nil {
		b.fail(at, "%v", err)
	}
}

// suggestion searches for a near name only if it is printed, so that a full list costs no searches.
type suggestion struct {
	name  string
	among iter.Seq[string]
}

func (s suggestion) String() string { return config.Suggest(s.name, s.among) }

func (b *builder) duration(at config.Path, d config.Duration, absent time.Duration) time.Duration {
	if d < 0 {
		b.fail(at, "must not be negative")
	}
	return cmp.Or(time.Duration(d), absent)
}

// choose returns the option that text spells, or the first when text is empty.
func choose[T ~string](b *builder, at config.Path, text string, options ...T) T {
	option, err := config.Choose(cmp.Or(text, string(options[0])), options...)
	b.check(at, err)
	return option
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

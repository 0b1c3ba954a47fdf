package insight

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/render/table"
)

// unpricedDays is how far back calls are searched for what had no price.
const unpricedDays = 30

// Reporter totals calls, as ledger.Reader.Report does.
type Reporter func(f ledger.Filter, by ...string) (*ledger.Report, error)

// StillUnpriced warns, for each endpoint, of what its recent calls used that had no price and has none in c
// either. With an endpoint's name, it looks at that one alone.
func StillUnpriced(c *catalog.Catalog, report Reporter, now time.Time, endpoint string) (config.Problems, error) {
	// Whole days are read from the ledger's daily totals.
	from := now.Add(-unpricedDays * config.Day).Truncate(config.Day)
	recent, err := report(ledger.Filter{From: from, Endpoint: endpoint}, ledger.ByEndpoint, ledger.ByTier)
	if err != nil {
		return nil, err
	}
	lacking := map[string]map[string]int64{}
	for _, row := range recent.Rows {
		e := c.Endpoints[row.Key[ledger.ByEndpoint]]
		if e == nil {
			continue
		}
		tariff := c.Tariff(e, billing.Tier(row.Key[ledger.ByTier]))
		for name, calls := range row.Unpriced {
			if !tariff.LacksPrice(name) {
				continue
			}
			if lacking[e.Name] == nil {
				lacking[e.Name] = map[string]int64{}
			}
			lacking[e.Name][name] += calls
		}
	}

	var warnings config.Problems
	for _, name := range slices.Sorted(maps.Keys(lacking)) {
		warnings.Add(config.Problem{
			Path: config.Path{Kind: "endpoints", Name: name},
			Message: fmt.Sprintf("has no price for %s, used in the last %d days, so costs may differ from the invoice",
				unpricedThings(lacking[name]), unpricedDays),
		})
	}
	return warnings, nil
}

// unpricedThings names each with its number of calls.
func unpricedThings(things map[string]int64) string {
	var named []string
	for _, thing := range slices.Sorted(maps.Keys(things)) {
		named = append(named, fmt.Sprintf("%s (%s)", thing, table.Plural(things[thing], "call")))
	}
	return english.WordSeries(named, "or")
}

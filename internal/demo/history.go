package demo

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/ledger/ledgertest"
	"github.com/spillway-gateway/spillway/internal/ref"
)

const (
	// callsPerMinute is the mean of the history and of the live traffic. Few and long calls, as an
	// agent makes, use a real reservation without millions of rows.
	callsPerMinute = 10
	promptTokens   = 60_000
)

var past = ledgertest.History{
	Callers: []ledgertest.Caller{
		{Name: "nightly", Kind: ref.ServicePrincipal, Workspace: "batch"},
		{Name: "analyst", Kind: ref.User, Workspace: catalog.DefaultWorkspace, Groups: []string{"research"}},
		{Name: "you", Kind: ref.User, Workspace: catalog.DefaultWorkspace, Groups: []string{"platform"}},
		{Name: "help-desk", Kind: ref.User, Workspace: catalog.DefaultWorkspace, Groups: []string{"support"}},
		{Name: "reviewer", Kind: ref.User, Workspace: catalog.DefaultWorkspace, Groups: []string{"platform"}},
	},
	Services: []ledgertest.Service{
		{Name: "chat", Model: "glm-5", Shared: "glm-shared"},
		{Name: "coding-agent", Model: "glm-5", Shared: "glm-shared"},
		{Name: "on-demand", Model: "glm-5", Shared: "glm-shared"},
		{Name: "summarise", Model: "qwen-3", Shared: "qwen-shared"},
		{Name: "assistant", Model: "qwen-3", Shared: "qwen-shared"},
		{Name: "batch", Model: "mini", Shared: "mini-hosted"},
	},
}

// recordHistory writes made-up calls of the days before Now to the gateway's database, as another
// replica would. The latest day comes first, since the console shows it first.
func (s settings) recordHistory(ctx context.Context, d *db.DB, c *catalog.Catalog, log *slog.Logger) (err error) {
	l := ledger.Open(d, ledger.Options{Log: log})
	defer func() { err = errors.Join(err, l.Close(context.WithoutCancel(ctx))) }()
	for daysAgo := range s.historyDays {
		day := past
		day.From, day.To = s.Now.AddDate(0, 0, -daysAgo-1), s.Now.AddDate(0, 0, -daysAgo)
		// Use has been growing.
		day.Calls = callsPerMinute * 24 * 60 * max(10, 100-2*daysAgo) / 100
		pools := map[string]*reservedPool{"glm-reserved": {at: day.From}, "gpus": {at: day.From}}
		for call := range day.All() {
			l.Import(fitted(call, c, pools))
		}
		if err := l.Flush(ctx); err != nil {
			return err
		}
	}
	return nil
}

// reservedPool makes the history spill where traffic peaks, rather than at random.
type reservedPool struct {
	level float64
	at    time.Time
}

func (p *reservedPool) takes(e *catalog.Endpoint, at time.Time, usage billing.Usage) bool {
	rate, _ := e.ReservedRate(at)
	p.level, p.at = min(p.level+rate*at.Sub(p.at).Minutes(), rate*e.Burst.Minutes()), at
	if p.level < 1 {
		return false
	}
	p.level -= e.Weights().Of(usage)
	return true
}

// fitted gives a made-up call the demo's long prompts, ladders and prices.
func fitted(call *ledger.Call, c *catalog.Catalog, pools map[string]*reservedPool) *ledger.Call {
	const longer = promptTokens / 1500
	call.EstimatedInputTokens *= longer
	call.InputTokens *= longer
	call.CachedInputTokens *= longer
	if call.Ending == ledger.Refused {
		return call
	}
	usage := billing.Usage{Input: call.InputTokens, CachedInput: call.CachedInputTokens, Output: call.OutputTokens}
	service := c.Services[call.Service]
	first := service.Destinations[0]
	if first.Endpoint.Reserved != nil {
		routeReserved(call, service, pools[first.Endpoint.Name].takes(first.Endpoint, call.Time, usage))
	} else if first.Tier == billing.Flex {
		call.TierAsked, call.Tier, call.Reason, call.Rule = string(billing.Flex), string(billing.Flex), "", ""
	}
	call.Attempts = []ledger.Attempt{{Endpoint: call.Endpoint, Tier: call.Tier, Status: call.Status}}
	// The count of tokens stands in for chance, so that the same history always has the same failures.
	if call.Endpoint == "gpus" && call.OutputTokens%failsOneIn == 0 {
		failed := ledger.Attempt{Endpoint: call.Endpoint, Tier: call.Tier, Status: http.StatusServiceUnavailable}
		call.Attempts = slices.Insert(call.Attempts, 0, failed)
	}
	call.Lanes = call.InferredOffers()
	// The inference takes an endpoint's tpm for a limit on the tier that was asked for. An owned one has no such lane.
	for i, offer := range call.Lanes {
		if offer.Endpoint == first.Endpoint.Name && first.Endpoint.Owned != nil {
			call.Lanes[i].Tier = string(billing.Reserved)
		}
	}
	call.Price, call.Cost = nil, &money.Amount{}
	if p := c.Endpoints[call.Endpoint].PriceAt(billing.Tier(call.Tier)); p != nil && call.Ending != ledger.Failed {
		call.Price = ledger.PriceOf(p.RatesAt(usage.Input))
		call.Cost = new(p.Cost(usage))
	}
	return call
}

// routeReserved ends a call on its service's reserved or owned destination if it fits, and otherwise on the fallback.
func routeReserved(call *ledger.Call, service *catalog.Service, fits bool) {
	first := service.Destinations[0].Endpoint
	if call.TierAsked != string(billing.Priority) {
		call.TierAsked = string(billing.Reserved)
	}
	call.Spilled = !fits
	if fits {
		call.Endpoint, call.Model, call.Tier = first.Name, first.Model.Name, string(billing.Reserved)
		call.Reason, call.Rule = "", ""
		return
	}
	call.Reason, call.Rule = string(admission.ReservedExhausted), "endpoint:"+first.Name+".reservations"
	if first.Owned != nil {
		call.Rule = "endpoint:" + first.Name + ".tpm"
	}
	if service.Fallbacks[0].Tier == billing.Priority {
		call.Tier = string(billing.Priority)
	}
}

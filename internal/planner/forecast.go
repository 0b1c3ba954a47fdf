package planner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/billing/reservation"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/planner/trace"
)

// ForecastRequest asks what happens when reservations end.
type ForecastRequest struct {
	// Endpoint confines the forecast to one reserved endpoint.
	Endpoint string `json:"endpoint,omitempty"`
	// Service is the one that calls went to when the trace does not say. Default: the only one on a reserved endpoint.
	Service string `json:"service,omitempty"`
	// At leaves out the reservations that have ended by then. Default now.
	At       time.Time `json:"at,omitzero"`
	Progress Progress  `json:"-"`
	// Workers is how many sizes are replayed at once. Default: one for each core.
	Workers int `json:"-"`
}

// Forecast is what the end of each reservation would do to the traffic, soonest first.
type Forecast struct {
	Currency      string   `json:"currency"`
	HoursPerMonth int      `json:"hours_per_month"`
	Traffic       Traffic  `json:"traffic"`
	Expiries      []Expiry `json:"expiries"`
	Warnings      []string `json:"warnings"`
}

// Expiry compares an endpoint just before and just after a reservation's end. Reservations that end
// together have the same figures, which are for all of them.
type Expiry struct {
	Endpoint string `json:"endpoint"`
	Reservation
	UnitsBefore int `json:"units_before"`
	UnitsAfter  int `json:"units_after"`
	// ExtraMonthlyCost is the rise in per-token cost, or null when that is unpriced.
	ExtraMonthlyCost     *money.Amount `json:"extra_monthly_cost"`
	ExtraMonthlyRefusals int           `json:"extra_monthly_refusals"`
	// Renewal is the cheapest purchase that refuses no more calls than before. It is null when prices are missing.
	Renewal *Renewal `json:"renewal"`
}

// Renewal is what to buy from the day that a reservation ends. Units is 0 when it is best left to lapse.
type Renewal struct {
	Units int    `json:"units"`
	Term  string `json:"term"`
	// MonthlyCost is the price of Units, plus all the per-token cost of the endpoint's services.
	MonthlyCost *money.Amount `json:"monthly_cost"`
	// MonthlySaving is against buying nothing. It is negative where the units are needed to avoid refusals.
	MonthlySaving *money.Amount `json:"monthly_saving"`
}

// NewForecast replays calls through the services' own ladders. A fault in r or in the calls is an InputError.
func NewForecast(ctx context.Context, c *catalog.Catalog, recorded *trace.Trace, r ForecastRequest) (*Forecast, error) {
	r.At = orNow(r.At)
	endpoints, err := r.endpoints(c)
	if err != nil {
		return nil, err
	}
	calls := recorded.Only(isDemand)
	if err := r.findService(c, endpoints, calls); err != nil {
		return nil, err
	}
	calls, modelWarnings, err := r.keepOwnModel(c, calls)
	if err != nil {
		return nil, err
	}
	f := &Forecast{Currency: c.Currency, HoursPerMonth: HoursPerMonth, Expiries: []Expiry{}}
	f.Traffic, err = measure(recorded, calls)
	if err != nil {
		return nil, err
	}
	f.Warnings = append(f.Traffic.warnings(), modelWarnings...)
	tariffsOf := func(o *trace.Origin) []money.Tariff {
		return tariffsOn(c, serviceOf(c, cmp.Or(o.Service, r.Service), o))
	}
	catalogs := &forecastCatalogs{present: c}
	for _, e := range endpoints {
		services := servicesOn(c, e)
		own := calls.Only(func(o *trace.Origin) bool {
			return slices.Contains(services, c.Services[cmp.Or(o.Service, r.Service)])
		})
		if own.Len() == 0 {
			f.Warnings = append(f.Warnings, fmt.Sprintf("None of the calls is to a service that uses %s.", e.Name))
		}
		for _, warning := range unpricedWarnings(own, tariffsOf) {
			if !slices.Contains(f.Warnings, warning) {
				f.Warnings = append(f.Warnings, warning)
			}
		}
		tallies, err := r.sweep(ctx, catalogs, e, own)
		if err != nil {
			return nil, err
		}
		for _, ending := range existingAt(e, r.At).Reservations {
			f.Expiries = append(f.Expiries, curve{tallies, f.Traffic.span()}.expiry(e, ending))
		}
	}
	slices.SortStableFunc(f.Expiries, func(a, b Expiry) int { return a.End.Compare(b.End) })
	return f, nil
}

// endpoints returns those with a reservation that has yet to end.
func (r *ForecastRequest) endpoints(c *catalog.Catalog) (endpoints []*catalog.Endpoint, err error) {
	named := c.Endpoints[r.Endpoint]
	if named != nil && named.Owned != nil {
		return nil, invalid("%s is owned capacity, which has no reservation to end; %s", named.Name, tryAnotherTPM)
	}
	if r.Endpoint != "" && (named == nil || named.Reserved == nil) {
		return nil, invalid("there is no reserved endpoint %q", r.Endpoint)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Endpoints)) {
		if e := c.Endpoints[name]; cmp.Or(r.Endpoint, name) == name && len(existingAt(e, r.At).Reservations) > 0 {
			endpoints = append(endpoints, e)
		}
	}
	return endpoints, nil
}

func (r *ForecastRequest) findService(c *catalog.Catalog, endpoints []*catalog.Endpoint, calls *trace.Trace) error {
	if r.Service != "" {
		_, err := findService(c, r.Service)
		return err
	}
	if len(endpoints) == 0 || calls.Only(func(o *trace.Origin) bool { return o.Service == "" }).Len() == 0 {
		return nil
	}
	services := servicesOn(c, endpoints[0])
	if len(endpoints) > 1 || len(services) != 1 {
		return invalid("the trace does not say which service its calls went to; name one")
	}
	r.Service = services[0].Name
	return nil
}

// keepOwnModel leaves out the calls that name no service and are not to the model of r's.
func (r *ForecastRequest) keepOwnModel(c *catalog.Catalog, calls *trace.Trace) (*trace.Trace, []string, error) {
	if r.Service == "" {
		return calls, nil, nil
	}
	unplaced := calls.Only(func(o *trace.Origin) bool { return o.Service == "" })
	model := c.Models[ModelOf(c.Services[r.Service])]
	if model == nil {
		// The service passes names on, so any model may be its own.
		return calls, nil, nil
	}
	models, err := newModelFilter(c, model, unplaced, unplaced.Len() == calls.Len())
	if err != nil {
		return nil, nil, err
	}
	return calls.Only(func(o *trace.Origin) bool { return o.Service != "" || models.keeps(o) }), models.warnings, nil
}

// sweep replays calls at each size of e, from 0 units up.
func (r *ForecastRequest) sweep(
	ctx context.Context, catalogs *forecastCatalogs, e *catalog.Endpoint, calls *trace.Trace,
) ([]tally, error) {
	if calls.Len() == 0 {
		// 0 units are enough.
		return []tally{{}}, ctx.Err()
	}
	open, err := catalogs.on(e, calls)
	if err != nil {
		return nil, err
	}
	requests := make([]admission.Request, len(calls.Origins))
	for i := range requests {
		if o := &calls.Origins[i]; calls.CallsOf(i) > 0 {
			requests[i] = requestOf(o, catalogs.present, open, serviceOf(open, cmp.Or(o.Service, r.Service), o))
		}
	}
	sizes := sweep{
		calls: calls, requests: requests, endpoint: open.Endpoints[e.Name], others: frozenAt(open, r.At),
		step: reservation.Step, progress: r.Progress, workers: r.Workers,
	}
	return sizes.run(ctx)
}

// curve is a sweep from 0 units.
type curve struct {
	tallies []tally
	span    time.Duration
}

func (c curve) top() int { return (len(c.tallies) - 1) * reservation.Step }

func (c curve) at(units int) (cost *money.Amount, refused int) {
	t := &c.tallies[min(units, c.top())/reservation.Step]
	return monthly(t.paid.amount(), c.span), t.refused
}

func (c curve) expiry(e *catalog.Endpoint, r Reservation) Expiry {
	x := Expiry{
		Endpoint: e.Name, Reservation: r, UnitsBefore: coverage(e, r.End.Add(-1)), UnitsAfter: coverage(e, r.End),
	}
	costBefore, refusedBefore := c.at(x.UnitsBefore)
	costAfter, refusedAfter := c.at(x.UnitsAfter)
	x.ExtraMonthlyCost = minus(costAfter, costBefore)
	x.ExtraMonthlyRefusals = int(math.Round(float64(refusedAfter-refusedBefore) * month.Hours() / c.span.Hours()))
	if len(e.Model.Unit.MonthlyPrice) == 0 || costAfter == nil {
		return x
	}
	if refusedAfter <= refusedBefore {
		x.Renewal = &Renewal{MonthlyCost: costAfter, MonthlySaving: &money.Amount{}}
	}
	for units := reservation.Step; x.UnitsAfter+units <= c.top(); units += reservation.Step {
		spill, refused := c.at(x.UnitsAfter + units)
		for _, term := range terms {
			cost := plus(spill, times(unitPrice(e.Model, term), units))
			if refused > refusedBefore || cost == nil {
				continue
			}
			if x.Renewal == nil || cheaper(cost, x.Renewal.MonthlyCost) {
				x.Renewal = &Renewal{
					Units: units, Term: term.String(), MonthlyCost: cost, MonthlySaving: minus(costAfter, cost),
				}
			}
		}
	}
	return x
}

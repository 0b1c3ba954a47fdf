package ledger

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/spillway-gateway/spillway/internal/billing/money"
)

// The kinds of Charge.
const (
	// ChargeForUse is what one payer owes.
	ChargeForUse = "use"
	// ChargeForIdle is the part of a reservation's fee that no call used.
	ChargeForIdle = "idle"
)

// Charge is a line of a statement that is by something.
type Charge struct {
	// Key names the payer. It is empty for idle capacity, which has a Reservation instead.
	Key RowKey `json:"key"`
	ChargeFigures
}

// ChargeFigures are all of a Charge but its key.
type ChargeFigures struct {
	Kind string `json:"kind" enum:"use,idle"`
	// Reservation is ENDPOINT/NAME.
	Reservation string `json:"reservation"`
	// UnitHours is the reserved capacity, in model units for an hour.
	UnitHours       float64      `json:"unit_hours"`
	ReservationFees money.Amount `json:"reservation_fees"`
	TokenSpend      money.Amount `json:"token_spend"`
	Amount          money.Amount `json:"amount"`
	// Rounded is Amount in hundredths, up or down so that the charges add up to the rounded total.
	Rounded  money.Amount `json:"rounded_amount"`
	Currency string       `json:"currency"`
	// ToCome is the part of an idle charge that is for time that has not passed yet.
	ToCome money.Amount `json:"to_come"`
	// Split is set when the payer has an equal part of calls with several groups or tags.
	Split bool `json:"split"`
	// Unpriced is set when the amount leaves out something that had no price.
	Unpriced bool `json:"has_unpriced"`
}

// Share is a payer's part of one reservation's fee. Amount is nil when that is unpriced.
type Share struct {
	Key       RowKey        `json:"key"`
	UnitHours float64       `json:"unit_hours"`
	Amount    *money.Amount `json:"amount"`
}

// The decimal places of a cent, of a call's cost, and of a quotient that is yet to be rounded.
const (
	centPlaces    = 2
	costPlaces    = 12
	workingPlaces = 24
)

// A chargeback divides a statement among payers: the rows of its grouping.
type chargeback struct {
	*grouping
	accounts map[accountName]*account
	idle     []Charge
}

type accountName struct {
	payer    rowName
	currency string
}

type account struct {
	ChargeFigures
	// spent is by the number of payers that share the calls.
	spent map[int]*subtotal
}

func newChargeback(f *Filter, by []string) (*chargeback, error) {
	g, err := newGrouping(f, by)
	if err != nil {
		return nil, err
	}
	if g.grain != 0 {
		return nil, badQuery("a statement is for a whole month, and cannot be by day or hour")
	}
	return &chargeback{grouping: g, accounts: map[accountName]*account{}}, nil
}

func (b *chargeback) addSpend(c *cell, caller, outcome *Call) error {
	costsNothing := outcome.Ending == Refused && c.sums[sumCostUnits]+c.sums[sumCostPicos] == 0
	if costsNothing {
		return nil
	}
	b.place(c, caller, outcome).each(func(payer rowName, among int) {
		a := entry(b.accounts, accountName{payer, outcome.Currency})
		if a.spent == nil {
			a.spent = map[int]*subtotal{}
		}
		entry(a.spent, among).add(&c.sums)
		a.Split = a.Split || among > 1
		a.Unpriced = a.Unpriced || c.sums[sumUnpriced] > 0 || len(outcome.Unpriced) > 0
	})
	if len(b.accounts) > MaxRows {
		return errTooManyRows
	}
	return nil
}

// shareFee gives each payer the part of a fee that they took of the reservation's capacity, in whole
// cents. The rest is idle. A burst may take more than the capacity, and then nothing is idle.
func (b *chargeback) shareFee(fee *Fee, use *reservationUse, month span) {
	payers := b.inOrder(slices.Collect(maps.Keys(use.unitSeconds)))
	var weights []float64
	var taken float64
	for _, payer := range payers {
		weights = append(weights, use.unitSeconds[payer])
		taken += use.unitSeconds[payer]
	}
	capacity := use.purchase.capacity(month)
	idle := max(capacity-taken, 0)
	if use.sizeUnknown {
		idle = 0
	}
	price := *cmp.Or(fee.Fee, &money.Amount{})
	amounts := divide(price, append(weights, idle))

	for i, payer := range payers {
		share := Share{Key: b.key(b.values(payer))}
		if !use.sizeUnknown {
			share.UnitHours = unitHours(weights[i])
		}
		if fee.Fee != nil {
			share.Amount = &amounts[i]
		}
		fee.Shares = append(fee.Shares, share)

		a := entry(b.accounts, accountName{payer, fee.Currency})
		a.UnitHours = unitHours((a.UnitHours + share.UnitHours) * secondsPerHour)
		a.ReservationFees = a.ReservationFees.Plus(amounts[i])
		a.Split, a.Unpriced = a.Split || use.split[payer], a.Unpriced || fee.Fee == nil
	}

	idleFee := amounts[len(payers)]
	ahead := use.purchase.capacity(month.within(span{time.Now().UnixMicro(), endOfTime}))
	toCome := divide(price, []float64{ahead, capacity - ahead})[0]
	b.idle = append(b.idle, Charge{Key: RowKey{}, ChargeFigures: ChargeFigures{
		Kind: ChargeForIdle, Reservation: fee.Endpoint + "/" + fee.Reservation, UnitHours: unitHours(idle),
		ReservationFees: idleFee, Amount: idleFee, Currency: fee.Currency, Unpriced: fee.Fee == nil,
		ToCome: money.Amount{Decimal: decimal.Min(toCome.Decimal, idleFee.Decimal)},
	}})
}

// capacity is in model units for a second.
func (p *Purchase) capacity(period span) float64 {
	active := period.within(span{p.Start.UnixMicro(), p.End.UnixMicro()})
	return float64(p.Units) * float64(max(active.to-active.from, 0)) / million
}

const secondsPerHour = 3600

// unitHours keeps six decimal places, which hides the noise of adding floats.
func unitHours(unitSeconds float64) float64 {
	return math.Round(unitSeconds/secondsPerHour*million) / million
}

func (b *chargeback) inOrder(payers []rowName) []rowName {
	values := make(map[rowName][]string, len(payers))
	for _, payer := range payers {
		values[payer] = b.values(payer)
	}
	slices.SortFunc(payers, func(x, y rowName) int { return slices.Compare(values[x], values[y]) })
	return payers
}

// charges lists, for each currency, the payers in the order of their keys and then what was idle.
func (b *chargeback) charges(totals []StatementTotal) (all []Charge) {
	for _, total := range totals {
		charges := b.chargesForUse(total)
		for _, idle := range b.idle {
			if idle.Currency == total.Currency {
				charges = append(charges, idle)
			}
		}
		exact := make([]decimal.Decimal, len(charges))
		for i := range charges {
			exact[i] = charges[i].Amount.Decimal
		}
		for i, rounded := range roundToSum(exact, total.Total.Round(centPlaces), centPlaces) {
			charges[i].Rounded = rounded
		}
		all = append(all, charges...)
	}
	return all
}

func (b *chargeback) chargesForUse(total StatementTotal) (charges []Charge) {
	var payers []rowName
	for name := range b.accounts {
		if name.currency == total.Currency {
			payers = append(payers, name.payer)
		}
	}
	var spent []decimal.Decimal
	for _, payer := range b.inOrder(payers) {
		a := b.accounts[accountName{payer, total.Currency}]
		a.Kind, a.Currency = ChargeForUse, total.Currency
		charges = append(charges, Charge{b.key(b.values(payer)), a.ChargeFigures})
		spent = append(spent, a.spend())
	}
	for i, spend := range roundToSum(spent, total.TokenSpend.Decimal, costPlaces) {
		charges[i].TokenSpend, charges[i].Amount = spend, charges[i].ReservationFees.Plus(spend)
	}
	return charges
}

func (a *account) spend() (sum decimal.Decimal) {
	for among, calls := range a.spent {
		sum = sum.Add(calls.cost().DivRound(decimal.NewFromInt(int64(among)), workingPlaces))
	}
	return sum
}

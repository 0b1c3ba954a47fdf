package money

import (
	"cmp"
	"slices"

	"github.com/spillway-gateway/spillway/internal/billing"
)

// costDecimals is how many decimal places a cost has at most. Only a region's factor can give it more.
const costDecimals = 12

const microsPerUnit = 1e6

// Each of audioUses measures the same audio as the tokens at its place in audioKinds.
var (
	audioUses  = [...]billing.Use{billing.Second, billing.Character}
	audioKinds = [...]billing.Kind{billing.AudioInput, billing.AudioOutput}
)

// Tariff is all that decides what a call costs on one endpoint at one tier.
//
// What has no price of its own is named in the bill. Tokens then cost what their parent kind does, another
// model's cost what the endpoint's model does, and a use costs nothing.
type Tariff struct {
	// Price is that of the tier. It is nil if the call is prepaid or unpriced.
	Price *Price
	// UnpricedTier is the tier that served, if it has no price and Price is the standard one in its place.
	UnpricedTier billing.Tier
	// IsPrepaid is set if a reservation pays for the tokens of the endpoint's own model.
	IsPrepaid bool
	// Standard is the standard tier's price, or nil. It has the uses and regions that Price leaves out.
	Standard *Price
	// Models has the prices of other models. It may be nil.
	Models interface{ PriceOf(model string) *Price }
}

// Bill is what one call cost.
type Bill struct {
	// Cost is nil if some of the call's tokens have no price at all.
	Cost *Amount
	// Rates were applied to the tokens of the endpoint's own model. They are nil where Tariff.Price is.
	Rates *Rates
	// Unpriced names, in sorted order, what the call used that has no price of its own: a kind of token
	// or a use by its key, "above", "tier:NAME", "model:NAME" or "region:NAME". It is empty if Cost is nil.
	Unpriced []string
	// IsByThePiece is set if the call cost something, and its tokens nothing.
	IsByThePiece bool
}

// Bill returns the exact cost of one call.
func (t Tariff) Bill(u *billing.Usage) Bill {
	s := sum{isExact: true}
	rates := t.charge(&s, u)
	if s.lacksPrice {
		return Bill{}
	}
	if s.exact.Exponent() < -costDecimals {
		s.exact.Decimal = s.exact.Round(costDecimals)
	}
	slices.Sort(s.unpriced)
	return Bill{
		Cost: new(s.exact), Rates: rates, Unpriced: slices.Compact(s.unpriced),
		IsByThePiece: s.micros > 0 && !s.hasChargedTokens,
	}
}

// Micros returns the cost that Bill does, in millionths, as a float and with no allocation.
func (t Tariff) Micros(u *billing.Usage) float64 {
	var s sum
	t.charge(&s, u)
	if s.lacksPrice {
		return 0
	}
	return s.micros
}

// charge adds all of u to s, and returns the rates of the endpoint's own model.
func (t Tariff) charge(s *sum, u *billing.Usage) *Rates {
	own := u
	if u.Others() != nil {
		own = new(u.Own())
	}
	region := t.region(s, u.Region)
	hasPaidForImages := false
	for _, other := range u.Others() {
		price := t.priceOf(other.Model)
		if price == nil {
			s.noteUnpriced(unpricedModel, other.Model)
			own.Add(&other.Usage)
			continue
		}
		s.addTokens(price.RatesAt(other.Usage.Input), other.Usage.Split(), region)
		hasPaidForImages = hasPaidForImages || other.Usage.ImageOutput > 0
	}

	var rates *Rates
	if t.Price != nil {
		rates = t.chargeOwnTokens(s, own, region)
		hasPaidForImages = hasPaidForImages || (own.ImageOutput > 0 && rates.IsStated[billing.ImageOutput])
	} else if !t.IsPrepaid {
		s.lacksPrice = own.Total() > 0 || len(u.Others()) == 0
	}

	// An image is paid for once: by its tokens if they have a rate, and otherwise by the piece.
	uses := u.Uses
	if hasPaidForImages || (t.IsPrepaid && own.ImageOutput > 0) {
		uses[billing.Image] = 0
	}
	if t.IsPrepaid {
		uses[billing.Request] = 0
	} else if !u.IsZero() {
		uses[billing.Request] = max(1, uses[billing.Request])
	}
	// So is audio: by the second or the character if that has a price, and otherwise by its tokens.
	hasPaidForTokens := own.Total() > 0 && (t.IsPrepaid || (rates != nil && rates.Micros != billing.Weights{}))
	for _, use := range audioUses {
		if hasPaidForTokens && t.perUse(use) == nil {
			uses[use] = 0
		}
	}
	t.chargeUses(s, &uses)
	return rates
}

func (t Tariff) chargeOwnTokens(s *sum, own *billing.Usage, region *Factor) *Rates {
	rates, tokens := t.Price.RatesAt(own.Input), own.Split()
	paysByImage := own.Uses[billing.Image] > 0 && t.perUse(billing.Image) != nil
	if paysByImage && !rates.IsStated[billing.ImageOutput] {
		tokens[billing.ImageOutput] = 0
	}
	for i, use := range audioUses {
		paysByUse := own.Uses[use] > 0 && t.perUse(use) != nil
		if paysByUse && !rates.IsStated[audioKinds[i]] {
			tokens[audioKinds[i]] = 0
		}
	}
	s.addTokens(rates, tokens, region)

	if t.UnpricedTier != "" {
		s.noteUnpriced(unpricedTier, string(t.UnpricedTier))
	}
	isLong := t.Standard != nil && t.Standard.RatesAt(own.Input) != &t.Standard.Rates
	if isLong && len(t.Price.Above) == 0 {
		s.noteUnpriced("", UnpricedAbove)
	}
	return rates
}

func (t Tariff) chargeUses(s *sum, uses *billing.Uses) {
	searches := uses[billing.WebSearch] + uses[billing.WebSearchLow] + uses[billing.WebSearchHigh]
	paysByPrompt := searches > 0 && t.perUse(billing.GroundedPrompt) != nil
	if paysByPrompt {
		uses[billing.GroundedPrompt] = 1
	}
	for i, count := range uses {
		use := billing.Use(i)
		if count == 0 || (paysByPrompt && use.IsWebSearch()) {
			continue
		}
		each := t.perUse(use)
		if each != nil {
			s.addUses(each, count)
		} else if s.isExact && t.lacksUse(use) {
			s.noteUnpriced("", use.String())
		}
	}
}

// perUse returns the price of one use, or nil if it has none.
func (t Tariff) perUse(use billing.Use) *Factor {
	for _, p := range [...]*Price{t.Price, t.Standard} {
		if p == nil {
			continue
		}
		each := p.PerUse[use]
		if use.IsWebSearch() {
			each = cmp.Or(each, p.PerUse[billing.WebSearch])
		}
		if each != nil {
			return each
		}
	}
	return nil
}

// region returns nil if the price of the tokens stays as it is.
func (t Tariff) region(s *sum, name string) *Factor {
	if name == "" || t.IsPrepaid {
		return nil
	}
	factor := t.regionFactor(name)
	if factor == nil {
		s.noteUnpriced(unpricedRegion, name)
	}
	return factor
}

func (t Tariff) regionFactor(name string) *Factor {
	for _, p := range [...]*Price{t.Price, t.Standard} {
		if p != nil && p.Regions[name] != nil {
			return p.Regions[name]
		}
	}
	return nil
}

func (t Tariff) priceOf(model string) *Price {
	if t.Models == nil {
		return nil
	}
	return t.Models.PriceOf(model)
}

// sum adds up a call's charges, either exactly or as a float.
type sum struct {
	isExact  bool
	exact    Amount
	unpriced []string

	micros           float64
	hasChargedTokens bool
	// lacksPrice is set if the endpoint's own model is needed and has none.
	lacksPrice bool
}

func (s *sum) addTokens(rates *Rates, tokens [billing.Kinds]int64, region *Factor) {
	var micros float64
	var perMillion Amount
	for i, count := range &tokens {
		micros += rates.Micros[i] * float64(count)
		if count == 0 || !s.isExact {
			continue
		}
		perMillion = perMillion.Plus(rates.PerMillion[i].Times(count))
		if kind := billing.Kind(i); rates.isGuessed(kind) {
			s.noteUnpriced("", kind.String())
		}
	}
	if region != nil {
		micros *= region.float
	}
	s.micros += micros
	s.hasChargedTokens = s.hasChargedTokens || micros > 0
	if !s.isExact {
		return
	}
	cost := perMillion.Shift(-6)
	if region != nil {
		cost = cost.Mul(region.Decimal)
	}
	s.exact = s.exact.Plus(Amount{cost})
}

func (s *sum) addUses(each *Factor, count int64) {
	s.micros += each.float * microsPerUnit * float64(count)
	if s.isExact {
		s.exact = s.exact.Plus(each.Times(count))
	}
}

func (s *sum) noteUnpriced(prefix, name string) {
	if s.isExact {
		s.unpriced = append(s.unpriced, prefix+name)
	}
}

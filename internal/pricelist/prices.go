package pricelist

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/config"
)

// The name of a token's price is one of tokenFields, then _above_NNNk_tokens for long input, then a
// tier's suffix. Where a kind has several names, the first that an entry has counts.
var tokenFields = [billing.Kinds][]string{
	billing.Input:            {"input_cost_per_token"},
	billing.CachedInput:      {"cache_read_input_token_cost", "input_cost_per_token_cache_hit"},
	billing.CachedAudioInput: {"cache_read_input_audio_token_cost"},
	billing.CacheWrite:       {"cache_creation_input_token_cost"},
	billing.CacheWriteLong: {
		"cache_creation_input_token_cost_above_1hr", "cache_creation_input_token_cost_above_12hr",
	},
	billing.AudioInput:  {"input_cost_per_audio_token"},
	billing.ImageInput:  {"input_cost_per_image_token"},
	billing.VideoInput:  {"input_cost_per_video_token"},
	billing.Output:      {"output_cost_per_token"},
	billing.Reasoning:   {"output_cost_per_reasoning_token"},
	billing.AudioOutput: {"output_cost_per_audio_token"},
	billing.ImageOutput: {"output_cost_per_image_token"},
	billing.VideoOutput: {"output_cost_per_video_token"},
}

var longInput = regexp.MustCompile(`_above_([1-9]\d{0,5})k_tokens`)

// readPrices fills in all that e says of prices, from f.
func (e *Entry) readPrices(f fields) error {
	r := newReader(f)
	standard := r.standardPrice(e.vendor)
	if standard == nil {
		return *r.fault
	}
	e.Prices = Prices{
		Price: standard, PriorityPrice: r.tierPrice("_priority", standard), FlexPrice: r.tierPrice("_flex", standard),
	}

	// Anthropic's priority is its fast mode, which the list gives as a factor. So it does its regions.
	factors := r.within("provider_specific_entry")
	if fast, ok := factors.factor("fast"); ok && e.PriorityPrice == nil {
		e.PriorityPrice = scaled(standard, fast)
	}
	if us, ok := factors.factor("us"); ok {
		standard.Regions = map[string]money.Amount{"us": {Decimal: us}}
	}
	for _, region := range [...]string{"eu", "us"} {
		if uplift, ok := r.factor("regional_processing_uplift_multiplier_" + region); ok {
			e.uplifts = append(e.uplifts, regionalUplift{region, uplift})
		}
	}
	if uplift, ok := r.factor("regional_endpoint_uplift_multiplier"); ok {
		e.uplifts = append(e.uplifts, regionalUplift{regionalEndpoint, uplift})
	}

	e.Unapplied = r.unapplied()
	e.readOffPeak(f)
	return *r.fault
}

// standardPrice returns nil if the entry has none that a call could be charged.
func (r *reader) standardPrice(vendor string) *config.Price {
	p := cmp.Or(r.rangedPrice(), r.tokenPrice(""))
	mode := r.fields["mode"].Str
	if p != nil && p.Output == nil && writesText(mode) {
		r.fail("output_cost_per_token", errors.New("is missing"))
	}
	hasTokenPrices := p != nil && (!isZero(p.Input) || !isZero(p.Output))
	perUse := r.perUse(vendor, mode, hasTokenPrices)
	if p == nil && chargesByThePiece(mode, perUse) {
		p = &config.Price{TokenPrices: config.TokenPrices{Input: &money.Amount{}}}
	}
	if p != nil {
		p.PerUse = perUse
	}
	return p
}

func writesText(mode string) bool {
	return mode == "" || mode == "chat" || mode == "responses" || mode == "completion"
}

func isZero(a *money.Amount) bool { return a == nil || a.IsZero() }

// tokenPrice returns the prices that end in a tier's suffix, or nil if they lack that of input.
func (r *reader) tokenPrice(tier string) *config.Price {
	p := &config.Price{TokenPrices: r.tokenPrices(tier)}
	if p.Input == nil {
		return nil
	}
	below := p.TokenPrices
	for _, thousands := range r.thresholds() {
		above := r.tokenPrices("_above_" + strconv.FormatInt(thousands, 10) + "k_tokens" + tier)
		if above == (config.TokenPrices{}) {
			continue
		}
		above.Input = cmp.Or(above.Input, below.Input)
		p.Above = append(p.Above, config.Threshold{InputTokens: 1000 * thousands, TokenPrices: above})
		below = above
	}
	return p
}

func (r *reader) tokenPrices(suffix string) (p config.TokenPrices) {
	for kind := range billing.Kinds {
		for _, name := range tokenFields[kind] {
			*p.Field(kind) = cmp.Or(*p.Field(kind), r.perMillion(name+suffix))
		}
	}
	// Left in, a price for reasoning that only repeats that of output would not rise with it for long input.
	if p.Reasoning != nil && p.Output != nil && p.Reasoning.Equal(p.Output.Decimal) {
		p.Reasoning = nil
	}
	return p
}

// thresholds returns, in thousands and in rising order, the sizes of input that the fields' names have.
func (r *reader) thresholds() (thousands []int64) {
	for name := range r.fields {
		if !strings.Contains(name, "k_tokens") {
			continue
		}
		if m := longInput.FindStringSubmatch(name); m != nil {
			n, _ := strconv.ParseInt(m[1], 10, 64) // The pattern admits only numbers.
			thousands = append(thousands, n)
		}
	}
	slices.Sort(thousands)
	return slices.Compact(thousands)
}

// rangedPrice reads the other way to write prices for long input: a list of ranges, each with its own.
func (r *reader) rangedPrice() *config.Price {
	const name = "tiered_pricing"
	var ranges config.Thresholds
	for _, item := range r.fields[name].Array() {
		prices := r.nested(name, item).tokenPrices("")
		if prices == (config.TokenPrices{}) {
			return nil // These are ranges of something else, such as search results.
		}
		start, ok := readCount(item.Get("range.0"))
		if !ok || prices.Input == nil {
			r.fail(name, errors.New("needs a range and an input_cost_per_token in each item"))
		}
		ranges = append(ranges, config.Threshold{InputTokens: start, TokenPrices: prices})
	}
	if len(ranges) == 0 {
		return nil
	}
	r.read[name] = true
	slices.SortFunc(ranges, func(a, b config.Threshold) int { return cmp.Compare(a.InputTokens, b.InputTokens) })
	for i := range ranges {
		if i == 0 && ranges[i].InputTokens != 0 || i > 0 && ranges[i].InputTokens == ranges[i-1].InputTokens {
			r.fail(name, errors.New("needs ranges that start at 0 and follow each other"))
		}
	}
	p := &config.Price{TokenPrices: ranges[0].TokenPrices, Above: ranges[1:]}
	beside := r.tokenPrices("")
	for kind := range billing.Kinds {
		*p.Field(kind) = cmp.Or(*p.Field(kind), *beside.Field(kind))
	}
	return p
}

// tierPrice returns nil unless the tier has a price for input, and for output if the standard tier has.
func (r *reader) tierPrice(tier string, standard *config.Price) *config.Price {
	p := r.tokenPrice(tier)
	if p == nil || (p.Output == nil && !isZero(standard.Output)) {
		return nil
	}
	p.Output = cmp.Or(p.Output, standard.Output)
	for _, threshold := range standard.Above {
		raiseInProportion(p, &standard.TokenPrices, threshold)
	}
	return p
}

// raiseInProportion gives a tier the prices for long input that only the standard tier states. Each rises
// by the same factor as there. Without them, a long call at priority could cost less than at standard.
func raiseInProportion(tier *config.Price, standard *config.TokenPrices, threshold config.Threshold) {
	i, stated := slices.BinarySearchFunc(tier.Above, threshold.InputTokens,
		func(t config.Threshold, tokens int64) int { return cmp.Compare(t.InputTokens, tokens) })
	if !stated {
		tier.Above = slices.Insert(tier.Above, i, config.Threshold{InputTokens: threshold.InputTokens})
	}
	above := &tier.Above[i]
	for kind := range billing.Kinds {
		own, short, long := *tier.Field(kind), *standard.Field(kind), *threshold.Field(kind)
		if *above.Field(kind) == nil && own != nil && long != nil && !isZero(short) {
			*above.Field(kind) = &money.Amount{Decimal: own.Mul(long.Decimal).DivRound(short.Decimal, tokenDecimals)}
		}
	}
	above.Input = cmp.Or(above.Input, tier.Input)
}

// scaled returns p, which may be nil, with the price of every token multiplied by factor.
func scaled(p *config.Price, factor decimal.Decimal) *config.Price {
	if p == nil {
		return nil
	}
	scale := func(prices *config.TokenPrices) {
		for kind := range billing.Kinds {
			if field := prices.Field(kind); *field != nil {
				*field = &money.Amount{Decimal: (*field).Mul(factor).Round(tokenDecimals)}
			}
		}
	}
	result := *p
	result.Above = slices.Clone(p.Above)
	scale(&result.TokenPrices)
	for i := range result.Above {
		scale(&result.Above[i].TokenPrices)
	}
	return &result
}

// isBeside matches prices that no call through Spillway pays: those of other tiers, and in other units.
var isBeside = regexp.MustCompile(`_(batches|ultrafast|decisions|balanced)$|_dbu_|^(scheduled|off_peak)_pricing$`)

// unapplied returns the names of the prices that were not read, sorted.
func (r *reader) unapplied() (names []string) {
	for name := range r.fields {
		isUnread := !r.read[name] && r.has(name)
		isPrice := strings.Contains(name, "cost") || strings.Contains(name, "pric")
		if isUnread && isPrice && !isBeside.MatchString(name) && config.Printable(name) {
			names = append(names, strings.Clone(name))
		}
	}
	slices.Sort(names)
	return names
}

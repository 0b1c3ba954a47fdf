package ledger

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A filter is matched in three steps: a caller, an outcome, and then what differs among their cells.

// byRule is a name that only Filter.Without has.
const byRule = "rule"

func allows[T comparable](want, got T) bool {
	var unset T
	return want == unset || want == got
}

func agrees(want *bool, got bool) bool { return want == nil || *want == got }

// matches looks at the fields of one dimension. It lets through an outcome that lacks what the filter
// needs, whose calls must then pass matchesDetails.
func (f *Filter) matches(dim int, c *Call) bool {
	if dim == callers {
		return f.matchesCaller(c)
	}
	return f.matchesOutcome(c) && (f.needs().unmetBy(c) || f.matchesDetails(c))
}

func (f *Filter) matchesCaller(c *Call) bool {
	has := func(name string) bool {
		if name == ByGroup {
			return len(c.Groups) > 0
		}
		return dimensionOf(name) == callers && callerColumns[name](c) != ""
	}
	return allows(f.Principal, c.Principal) && allows(f.PrincipalKind, c.PrincipalKind) &&
		allows(f.KeyID, c.KeyID) && allows(f.Workspace, c.Workspace) &&
		(f.Group == "" || slices.Contains(c.Groups, f.Group)) && !slices.ContainsFunc(f.Without, has)
}

func (f *Filter) matchesOutcome(c *Call) bool {
	has := func(name string) bool {
		if name == byRule {
			return c.Rule != ""
		}
		return dimensionOf(name) == outcomes && outcomeColumns[name](c) != ""
	}
	isThere := allows(f.Service, c.Service) && allows(f.Endpoint, c.Endpoint) && allows(f.Tier, c.Tier)
	endedSo := allows(f.Status, c.Status) && allows(f.Ending, c.Ending) && agrees(f.Spilled, c.Spilled) &&
		agrees(f.Refused, c.Ending == Refused) && agrees(f.Failed, c.Ending == Failed || c.Ending == UpstreamCut)
	hasCause := allows(f.Rule, c.Rule) && allows(f.ShadowRule, c.ShadowRule) && (f.Reason == "" || c.hasReason(f.Reason))
	hasCause = hasCause && (f.UnknownName == "" || c.Reason == ReasonUnknownName)
	return isThere && endedSo && hasCause && allows(f.Currency, c.Currency) && !slices.ContainsFunc(f.Without, has)
}

// needs says what matchesDetails looks at.
func (f *Filter) needs() needs {
	return needs{model: f.Model != "" || slices.Contains(f.Without, ByModel), lanes: f.Lane != LaneFilter{}}
}

// matchesDetails looks at what the outcome of an earlier schema may lack.
func (f *Filter) matchesDetails(c *Call) bool {
	if !allows(f.Model, c.Model) || (c.Model != "" && slices.Contains(f.Without, ByModel)) {
		return false
	}
	return f.Lane == LaneFilter{} || f.Lane.picksAny(c, c.Offers())
}

func (f LaneFilter) picksAny(c *Call, offers []Offer) bool {
	return slices.ContainsFunc(offers, func(o Offer) bool { return f.picks(c, o) })
}

func (f LaneFilter) picks(c *Call, o Offer) bool {
	return allows(f.Endpoint, o.Endpoint) && allows(f.Tier, o.Tier) && cmp.Or(f.Count, CountOffered).Includes(c, o)
}

// matchesCall looks at a whole call, but for its time and its rowConditions, which a pager has seen to.
func (f *Filter) matchesCall(c *Call) bool {
	return f.matchesCaller(c) && f.matchesOutcome(c) && f.matchesDetails(c)
}

// dimensionOf returns the dimension that has a name of Filter.Without, or -1.
func dimensionOf(name string) int {
	switch {
	case name == ByGroup || callerColumns[name] != nil:
		return callers
	case name == byRule || outcomeColumns[name] != nil:
		return outcomes
	}
	return -1
}

func isTagGrouping(name string) bool {
	key, hasKey := strings.CutPrefix(name, ByTag+":")
	return name == ByTag || (hasKey && key != "")
}

// narrows reports whether the filter asks anything of a dimension.
func (f *Filter) narrows(dim int) bool {
	if slices.ContainsFunc(f.Without, func(name string) bool { return dimensionOf(name) == dim }) {
		return true
	}
	// A call with nothing set fails every condition but those that ask for something to be false.
	hasFlag := cmp.Or(f.Refused, f.Failed, f.Spilled) != nil
	return !f.matches(dim, &Call{}) || (dim == outcomes && hasFlag)
}

func (f *Filter) namesTags() bool {
	return len(f.Tags) > 0 || slices.ContainsFunc(f.Without, isTagGrouping)
}

// dividesCells reports whether the filter asks for something in which the calls of a cell may differ.
func (f *Filter) dividesCells() bool {
	return f.namesTags() || f.Unpriced != nil || f.UnknownName != ""
}

// A cellMatch says whether the calls of a cell have a filter's tags, and are priced as it asks.
type cellMatch int

const (
	noMatch cellMatch = iota
	// mayMatch is for a cell that has OtherTag in place of something that the filter asks for, or that
	// has both priced and unpriced calls. No cell knows the names that its calls asked for.
	mayMatch
	fullMatch
)

// A cellMatcher matches the cells of one query. Very many have the same tags, which it parses only once.
type cellMatcher struct {
	filter *Filter
	// dividesCells is the filter's.
	dividesCells bool
	ofTags       map[string]cellMatch
}

func newCellMatcher(f *Filter) *cellMatcher {
	return &cellMatcher{filter: f, dividesCells: f.dividesCells(), ofTags: map[string]cellMatch{}}
}

func (m *cellMatcher) match(c *cell) cellMatch {
	if !m.dividesCells {
		return fullMatch
	}
	match, met := m.ofTags[string(c.tags)]
	if !met {
		if len(m.ofTags) >= mostTagsRemembered {
			clear(m.ofTags)
		}
		match = min(m.filter.matchTags(c.tags), m.filter.matchAbsentTags(c.tags))
		m.ofTags[string(c.tags)] = match
	}
	match = min(match, m.filter.matchPrices(c))
	if m.filter.UnknownName != "" {
		return min(match, mayMatch)
	}
	return match
}

func (f *Filter) matchPrices(c *cell) cellMatch {
	unpriced := c.sums[sumUnpriced]
	switch {
	case f.Unpriced != nil && unpriced > 0 && unpriced < c.sums[sumCalls]:
		return mayMatch
	case agrees(f.Unpriced, unpriced > 0):
		return fullMatch
	}
	return noMatch
}

func (f *Filter) matchTags(tags []byte) cellMatch {
	if len(f.Tags) == 0 {
		return fullMatch
	}
	var equal, unknown int
	var someAreGone bool
	eachTag(tags, func(key, value string) {
		someAreGone = someAreGone || key == OtherTag
		want, asked := f.Tags[key]
		if asked && value == want {
			equal++
		} else if asked && value == OtherTag {
			unknown++
		}
	})
	switch {
	case equal == len(f.Tags):
		return fullMatch
	case equal+unknown == len(f.Tags) || someAreGone:
		return mayMatch
	}
	return noMatch
}

func (f *Filter) matchAbsentTags(tags []byte) cellMatch {
	match := fullMatch
	for _, name := range f.Without {
		if len(tags) == 0 || !isTagGrouping(name) {
			continue
		}
		unwanted := strings.TrimPrefix(name, ByTag+":")
		eachTag(tags, func(key, value string) {
			if name == ByTag || (key == unwanted && value != "") {
				match = noMatch
			} else if key == OtherTag {
				match = min(match, mayMatch)
			}
		})
	}
	return match
}

func eachTag(tags []byte, fn func(key, value string)) {
	gjson.ParseBytes(tags).ForEach(func(key, value gjson.Result) bool {
		fn(key.Str, value.Str)
		return true
	})
}

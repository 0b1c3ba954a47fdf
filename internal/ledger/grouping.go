package ledger

import (
	"slices"
	"strings"
	"time"
)

// What a report can be grouped by. ByTag gives a row to each key=value; for the values of one key,
// group by "tag:KEY".
const (
	ByService   = "service"
	ByPrincipal = "principal"
	ByGroup     = "group"
	ByWorkspace = "workspace"
	ByKey       = "key"
	ByTag       = "tag"
	ByEndpoint  = "endpoint"
	ByModel     = "model"
	ByTier      = "tier"
	ByDay       = "day"
	ByHour      = "hour"

	// byKind comes with ByPrincipal, since a user and a service principal may share a name.
	byKind = "principal_kind"
)

var (
	callerColumns = map[string]func(*Call) string{
		ByPrincipal: func(c *Call) string { return c.Principal },
		byKind:      func(c *Call) string { return c.PrincipalKind },
		ByWorkspace: func(c *Call) string { return c.Workspace },
		ByKey:       func(c *Call) string { return c.KeyID },
	}
	outcomeColumns = map[string]func(*Call) string{
		ByService:  func(c *Call) string { return c.Service },
		ByEndpoint: func(c *Call) string { return c.Endpoint },
		ByModel:    func(c *Call) string { return c.Model },
		ByTier:     func(c *Call) string { return c.Tier },
	}
	timeLayouts = map[string]string{ByDay: time.DateOnly, ByHour: time.RFC3339}
)

// A grouping names the rows that a cell belongs in. A row's name is made of a label each for the
// caller, the outcome and the tags, which are worked out once and then found by number.
type grouping struct {
	columns []string
	family  family
	// grain is 0 when time is not a column.
	grain int64
	// onlyGroup is the filter's. Its members' other groups would get rows with only some of their calls.
	onlyGroup string

	labels  [][]string // a value for each column, empty for those of other labels
	numbers map[string]int32
	known   map[*Call][]int32
	tagged  map[string][]int32
	// blank is the label with no values: that of calls with no tags, and of all calls in what no column is about.
	blank []int32
	// These say whether any column is about callers, and any about outcomes.
	splitsCallers, splitsOutcomes bool
}

func newGrouping(f *Filter, by []string) (*grouping, error) {
	g := &grouping{
		columns: []string{}, family: f.family(), onlyGroup: f.Group,
		numbers: map[string]int32{}, known: map[*Call][]int32{}, tagged: map[string][]int32{},
	}
	for _, column := range by {
		name, key, hasKey := strings.Cut(strings.TrimSpace(column), ":")
		column = strings.ToLower(name)
		switch {
		case column == ByTag && hasKey && key != "":
			column, g.family = ByTag+":"+key, byTags
		case column == ByTag && !hasKey:
			g.family = byTags
		case hasKey:
			return nil, badQueryf("cannot group by %.64q; only a tag has a key, as in tag:project", name+":"+key)
		case column == ByGroup || callerColumns[column] != nil:
			g.family = max(g.family, byCaller)
		case column == ByHour:
			g.grain = hour
		case column == ByDay:
			if g.grain == 0 {
				g.grain = day
			}
		case outcomeColumns[column] == nil:
			return nil, badQueryf("cannot group by %.64q; use service, principal, group, workspace, key, tag, "+
				"tag:KEY, endpoint, model, tier, day or hour", name)
		}
		g.addColumn(column)
		if column == ByPrincipal {
			g.addColumn(byKind)
		}
	}
	g.blank = g.labelTags(nil)
	return g, nil
}

func (g *grouping) addColumn(column string) {
	if !slices.Contains(g.columns, column) {
		g.columns = append(g.columns, column)
	}
	g.splitsCallers = g.splitsCallers || dimensionOf(column) == callers
	g.splitsOutcomes = g.splitsOutcomes || dimensionOf(column) == outcomes
}

// label numbers the labels that have value for each column and, in turn, each of many in the
// column fan. With none of those, there is one label that leaves fan empty.
func (g *grouping) label(value func(column string) string, fan string, many []string) (numbers []int32) {
	if len(many) == 0 || !slices.Contains(g.columns, fan) {
		many = []string{""}
	}
	for _, one := range many {
		values := make([]string, len(g.columns))
		for i, column := range g.columns {
			if column == fan {
				values[i] = one
			} else {
				values[i] = value(column)
			}
		}
		joined := strings.Join(values, "\x00")
		number, ok := g.numbers[joined]
		if !ok {
			number = int32(len(g.labels))
			g.labels, g.numbers[joined] = append(g.labels, values), number
		}
		if !slices.Contains(numbers, number) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// of returns the labels of a caller or an outcome, given the columns for its kind.
func (g *grouping) of(c *Call, columns map[string]func(*Call) string) []int32 {
	numbers, ok := g.known[c]
	if ok {
		return numbers
	}
	var groups []string
	if c != nil {
		groups = slices.DeleteFunc(slices.Clone(c.Groups), func(group string) bool { return !allows(g.onlyGroup, group) })
	}
	numbers = g.label(func(column string) string {
		if field := columns[column]; field != nil {
			return field(c)
		}
		return ""
	}, ByGroup, groups)
	g.known[c] = numbers
	return numbers
}

func (g *grouping) ofTags(tags []byte) []int32 {
	if g.family != byTags || len(tags) == 0 {
		return g.blank
	}
	numbers, ok := g.tagged[string(tags)]
	if ok {
		return numbers
	}
	if len(g.tagged) >= mostTagsRemembered {
		clear(g.tagged)
	}
	numbers = g.labelTags(tags)
	g.tagged[string(tags)] = numbers
	return numbers
}

func (g *grouping) labelTags(tags []byte) []int32 {
	values := map[string]string{}
	var pairs []string
	eachTag(tags, func(key, value string) {
		values[ByTag+":"+key], pairs = value, append(pairs, key+"="+value)
	})
	_, someAreGone := values[ByTag+":"+OtherTag]
	return g.label(func(column string) string {
		value, kept := values[column]
		if !kept && someAreGone && strings.HasPrefix(column, ByTag+":") {
			return OtherTag
		}
		return value
	}, ByTag, pairs)
}

func (g *grouping) values(name rowName) []string {
	values := make([]string, len(g.columns))
	for i, column := range g.columns {
		for _, number := range name.labels {
			values[i] += g.labels[number][i]
		}
		if layout, ok := timeLayouts[column]; ok {
			values[i] = toTime(int64(name.hour) * hour).Format(layout)
		}
	}
	return values
}

func (g *grouping) key(values []string) map[string]string {
	key := make(map[string]string, len(g.columns))
	for i, column := range g.columns {
		key[column] = values[i]
	}
	return key
}

package ledger

// A rowName is three labels, and the hour since 1970 at which the period starts. It has no padding,
// which makes it much quicker to hash.
type rowName struct {
	labels [3]int32
	hour   int32
}

// A placement is the rows that a cell belongs in: one for each of its caller's labels with each of its tags'.
type placement struct {
	ofCaller, ofTags []int32
	ofOutcome, hour  int32
}

func (g *grouping) place(c *cell, caller, outcome *Call) placement {
	p := placement{ofCaller: g.blank, ofTags: g.ofTags(c.tags), ofOutcome: g.blank[0]}
	if g.splitsCallers {
		p.ofCaller = g.of(caller, callerColumns)
	}
	if g.splitsOutcomes {
		p.ofOutcome = g.of(outcome, outcomeColumns)[0]
	}
	if g.grain != 0 {
		p.hour = int32(floor(c.at, g.grain) / hour)
	}
	return p
}

func (p placement) rows() int { return len(p.ofCaller) * len(p.ofTags) }

// each gives fn every row, and how many those are.
func (p placement) each(fn func(name rowName, among int)) {
	for _, ofCaller := range p.ofCaller {
		for _, ofTag := range p.ofTags {
			fn(rowName{[...]int32{ofCaller, p.ofOutcome, ofTag}, p.hour}, p.rows())
		}
	}
}

// A placementKey knows the lists of labels by their addresses, since a grouping hands the same ones out again.
// Placements with one key are the same, though the same placement may have several keys.
type placementKey struct {
	ofCaller, ofTags *int32
	ofOutcome, hour  int32
}

func (p placement) key() placementKey {
	return placementKey{&p.ofCaller[0], &p.ofTags[0], p.ofOutcome, p.hour}
}

package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
)

// mostDailyTagSets is how many sets of tags one caller may add to the roll-ups of a day.
const mostDailyTagSets = 2500

var dailyTagSteps = []tagStep{
	{sets: 1000, values: anyNumber}, {sets: 2000, values: 500}, {sets: mostDailyTagSets, values: 50},
}

// A tagLimiter gives the cells of one fold the tags that the roll-ups may keep. It starts from what
// the day's roll-up holds, and folds take turns, so the bound holds across restarts and replicas.
type tagLimiter struct {
	ctx context.Context
	tx  *sql.Tx
	// days has the callers of each day that has been read.
	days map[int64]map[int64]*callerTags
}

// callerTags is one caller's tags of one day, as JSON.
type callerTags struct {
	// kept has what is kept of each set that has been met.
	kept map[string]string
	// allowance is nil until a set comes that the roll-up does not have.
	allowance *tagAllowance
}

func newTagLimiter(ctx context.Context, tx *sql.Tx) *tagLimiter {
	return &tagLimiter{ctx: ctx, tx: tx, days: map[int64]map[int64]*callerTags{}}
}

func (t *tagLimiter) tagsOf(c *cell) (string, error) {
	if len(c.tags) == 0 {
		return "", nil
	}
	start := floor(c.at, day)
	if t.days[start] == nil {
		if err := t.readDay(start); err != nil {
			return "", err
		}
	}
	return t.caller(start, c.caller).fit(c.tags)
}

func (t *tagLimiter) caller(start, id int64) *callerTags {
	caller := entry(t.days[start], id)
	if caller.kept == nil {
		caller.kept = map[string]string{}
	}
	return caller
}

func (t *tagLimiter) readDay(start int64) error {
	t.days[start] = map[int64]*callerTags{}
	return eachRolledUp(t.ctx, t.tx, byTags, day, span{start, start + day}, nil, func(c *cell) error {
		t.caller(start, c.caller).noteStored(c.tags)
		return nil
	})
}

func (c *callerTags) noteStored(tags []byte) {
	_, met := c.kept[string(tags)]
	// A day that began under an earlier release may hold any number.
	if !met && len(tags) > 0 && len(c.kept) <= mostDailyTagSets {
		stored := string(tags)
		c.kept[stored] = stored
	}
}

func (c *callerTags) fit(tags []byte) (string, error) {
	if kept, met := c.kept[string(tags)]; met {
		return kept, nil
	}
	if c.allowance == nil {
		c.allowance = newTagAllowance(dailyTagSteps)
		for stored := range c.kept {
			c.allowance.add(parseTags([]byte(stored)))
		}
	}
	kept, err := json.Marshal(c.allowance.fit(parseTags(tags)))
	if err != nil {
		return "", err
	}
	c.kept[string(tags)] = string(kept)
	return string(kept), nil
}

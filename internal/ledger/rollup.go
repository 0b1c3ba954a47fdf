package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/spillway-gateway/spillway/internal/db"
)

// A family is roll-ups that keep the same things apart. Each has every call. See layout.number.
type family int64

const (
	// byOutcome alone has histograms.
	byOutcome family = iota + 1
	byCaller
	// byTags is apart because it is by far the largest. See tagLimiter for its bound.
	byTags
)

const (
	// Queries read the journal whole, so it is folded into roll-ups while it is short.
	foldEvery = 30 * time.Second
	foldAfter = 32 << 10 // calls
	foldBytes = 8 << 20
	// minutesKept is how long roll-ups by the minute are.
	minutesKept = 48 * hour
)

type cellKey struct {
	caller, outcome int64
	tags            string
}

type total struct {
	sums
	busy                uint64
	latency, firstToken histogram
	uses                counts
}

// A rollup is one period of one family, unpacked.
type rollup map[cellKey]*total

// rollupsByStart are roll-ups of one family at one grain.
type rollupsByStart map[int64]rollup

func (r rollup) add(f family, c *cell, tags string, busy uint64) {
	key := cellKey{outcome: c.outcome}
	if f != byOutcome {
		key.caller = c.caller
	}
	if f == byTags {
		key.tags = tags
	}
	t := entry(r, key)
	t.add(&c.sums)
	t.uses.addPacked(c.uses)
	t.busy |= busy
	if f == byOutcome {
		t.latency.add(c.latency)
		t.firstToken.add(c.firstToken)
	}
}

// packOnto returns the versioned cells of stored and r added together, and uses r up.
func (r rollup) packOnto(stored []byte) ([]byte, error) {
	packed := make([]byte, 0, len(stored)+48*len(r))
	var c cell
	pack := func(key cellKey, t *total) {
		c = cell{
			caller: key.caller, outcome: key.outcome, tags: append(c.tags[:0], key.tags...), sums: t.sums, busy: t.busy,
			latency: t.latency.pack(c.latency[:0]), firstToken: t.firstToken.pack(c.firstToken[:0]),
			uses: t.uses.pack(c.uses[:0]),
		}
		packed = c.pack(packed)
	}
	err := versioned.unpack(stored, func(old *cell) error {
		// The key is written out here so that a miss does not copy the tags.
		t := r[cellKey{old.caller, old.outcome, string(old.tags)}]
		if t == nil {
			packed = old.pack(packed)
			return nil
		}
		t.add(&old.sums)
		t.uses.addPacked(old.uses)
		t.busy |= old.busy
		t.latency.add(old.latency)
		t.firstToken.add(old.firstToken)
		key := cellKey{old.caller, old.outcome, string(old.tags)}
		pack(key, t)
		delete(r, key)
		return nil
	})
	for key, t := range r {
		pack(key, t)
	}
	return packed, err
}

// fold moves the journal, every replica's, into the roll-ups.
func (l *Ledger) fold(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		err = l.changeRollups(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
			more, err = l.foldSome(ctx, tx, time.Now().UnixMicro())
			return err
		})
	}
	return err
}

// changeRollups runs change in a transaction, while no other replica changes the roll-ups.
func (l *Ledger) changeRollups(ctx context.Context, change func(context.Context, *sql.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return l.db.Write(ctx, func(tx *sql.Tx) error {
		if err := l.db.Lock(ctx, tx, "ledger roll-ups"); err != nil {
			return err
		}
		return change(ctx, tx)
	})
}

func (l *Ledger) foldSome(ctx context.Context, tx *sql.Tx, now int64) (more bool, err error) {
	journal, more, err := takeJournal(ctx, tx)
	if err != nil || len(journal) == 0 {
		return false, db.InStep("take the journal", err)
	}
	firstMinute, err := raiseHorizon(ctx, tx, minuteHorizon, floor(now-minutesKept, hour))
	if err != nil {
		return false, err
	}
	limiter := newTagLimiter(ctx, tx)
	for f := byOutcome; f <= byTags; f++ {
		byGrain, err := rollUp(journal, f, firstMinute, limiter)
		if err != nil {
			return false, err
		}
		for grain, rollups := range byGrain {
			if err := l.saveRollups(ctx, tx, f, grain, rollups); err != nil {
				return false, fmt.Errorf("save roll-ups: %w", err)
			}
		}
		_, err = tx.ExecContext(ctx, `DELETE FROM ledger_rollups
			WHERE grain_us = $1 AND family IN ($2, $3) AND start_us < $4`,
			minute, unversioned.number(f), versioned.number(f), firstMinute)
		if err != nil {
			return false, fmt.Errorf("delete old roll-ups by the minute: %w", err)
		}
	}
	return more, nil
}

// rollUp returns the journal's roll-ups of one family, by their grains.
func rollUp(journal []byte, f family, firstMinute int64, limiter *tagLimiter) (map[int64]rollupsByStart, error) {
	byGrain := map[int64]rollupsByStart{day: {}, hour: {}, minute: {}}
	return byGrain, versioned.unpack(journal, func(c *cell) (err error) {
		var tags string
		if f == byTags {
			tags, err = limiter.tagsOf(c)
			if err != nil {
				return err
			}
		}
		finest := minute
		if c.at < firstMinute {
			finest = hour
		}
		for grain := day; grain >= finest; grain = finer(grain) {
			rollups, start := byGrain[grain], floor(c.at, grain)
			if rollups[start] == nil {
				rollups[start] = rollup{}
			}
			rollups[start].add(f, c, tags, busyBit(c.at, grain))
		}
		return nil
	})
}

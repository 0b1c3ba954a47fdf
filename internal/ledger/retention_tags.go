package ledger

import (
	"context"
	"database/sql"
	"errors"

	"github.com/cespare/xxhash/v2"

	"github.com/spillway-gateway/spillway/internal/db"
)

// pruneTags takes the tags that no admitted call had out of the roll-ups, for each day that ended
// by the given time. Their calls are then counted under otherTags.
func (l *Ledger) pruneTags(ctx context.Context, before int64) error {
	for {
		var next sql.NullInt64
		err := l.db.QueryRowContext(ctx, `SELECT min(start_us) FROM ledger_rollups
			WHERE grain_us = $1 AND family IN ($2, $3)
			AND start_us >= coalesce((SELECT time_us FROM ledger_horizon WHERE id = $4), 0) AND start_us <= $5`,
			day, unversioned.number(byTags), versioned.number(byTags), tagHorizon, before-day).Scan(&next)
		if err != nil || !next.Valid {
			return err
		}
		if err := l.pruneTagsOf(ctx, span{next.Int64, next.Int64 + day}); err != nil {
			return err
		}
	}
}

// pruneTagsOf does one day, a part at a time so that the writer is never kept waiting for long.
// If it is broken off, it can be done again.
func (l *Ledger) pruneTagsOf(ctx context.Context, period span) error {
	if err := l.folder.run(ctx); err != nil {
		return err
	}
	admitted, err := l.admittedTags(ctx, period)
	if err != nil {
		return err
	}
	parts, err := l.lastingTagParts(ctx, period)
	if err != nil {
		return err
	}
	for _, key := range parts {
		err := l.changeRollups(ctx, func(ctx context.Context, tx *sql.Tx) error {
			return l.keepOnlyTags(ctx, tx, key, admitted)
		})
		if err != nil {
			return err
		}
	}
	return l.changeRollups(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := raiseHorizon(ctx, tx, tagHorizon, period.to)
		return err
	})
}

// admittedTags returns the hashes of the sets of tags that admitted calls had in whole days.
func (l *Ledger) admittedTags(ctx context.Context, period span) (map[uint64]bool, error) {
	hashes := map[uint64]bool{}
	err := l.read(ctx, Filter{}, func(s *snapshot) error {
		// These are the tags as they are stored, which snapshot.cells would add to.
		return eachRolledUp(ctx, s.tx, byTags, day, period, nil, func(c *cell) error {
			outcome, err := s.find(outcomes, c.outcome)
			if err != nil {
				return err
			}
			leftUnserved := outcome.Ending == ClientLeft && outcome.Tier == ""
			if outcome.Ending != Refused && !leftUnserved {
				hashes[xxhash.Sum64(c.tags)] = true
			}
			return nil
		})
	})
	return hashes, err
}

// A partKey names a part of a roll-up of the family byTags.
type partKey struct {
	layout               layout
	grain, start, number int64
}

// lastingTagParts leaves out the roll-ups by the minute, which are removed whole.
func (l *Ledger) lastingTagParts(ctx context.Context, period span) (parts []partKey, err error) {
	for _, layout := range layouts {
		err = db.EachRow(ctx, l.db, func(rows *sql.Rows) error {
			key := partKey{layout: layout}
			err := rows.Scan(&key.grain, &key.start, &key.number)
			parts = append(parts, key)
			return err
		}, `SELECT grain_us, start_us, part FROM ledger_rollups
			WHERE grain_us IN ($1, $2) AND family = $3 AND start_us >= $4 AND start_us < $5`,
			hour, day, layout.number(byTags), period.from, period.to)
		if err != nil {
			return nil, err
		}
	}
	return parts, nil
}

func (l *Ledger) keepOnlyTags(ctx context.Context, tx *sql.Tx, key partKey, hashes map[uint64]bool) error {
	const where = ` WHERE grain_us = $1 AND family = $2 AND start_us = $3 AND part = $4`
	args := []any{key.grain, key.layout.number(byTags), key.start, key.number}
	var cells []byte
	err := tx.QueryRowContext(ctx, `SELECT cells FROM ledger_rollups`+where, args...).Scan(&cells)
	if errors.Is(err, sql.ErrNoRows) {
		return nil // Another replica has done it.
	}
	if err != nil {
		return err
	}
	pruned, changed := rollup{}, false
	err = key.layout.unpack(cells, func(c *cell) error {
		tags := string(c.tags)
		if tags != "" && !hashes[xxhash.Sum64(c.tags)] {
			tags, changed = otherTagsJSON, true
		}
		pruned.add(byTags, c, tags, c.busy)
		return nil
	})
	if err != nil || !changed {
		return err
	}
	if _, err := tx.ExecContext(ctx, `DELETE FROM ledger_rollups`+where, args...); err != nil {
		return err
	}
	return l.saveRollups(ctx, tx, byTags, key.grain, rollupsByStart{key.start: pruned})
}

package ledger

import (
	"context"
	"database/sql"
	"maps"
	"slices"

	"github.com/spillway-gateway/spillway/internal/db"
)

const (
	// A part of partBytes is left as it is, which bounds the work of a fold.
	partBytes = 1 << 20
	// periodsAtOnce share their round trips to the database, and have their last parts in memory together.
	periodsAtOnce = 64
)

// A storedPart is a row of ledger_rollups. The parts of a period add up.
type storedPart struct {
	number int64
	cells  []byte
}

// saveRollups adds each roll-up to the last part of its period, or starts another.
func (l *Ledger) saveRollups(ctx context.Context, tx *sql.Tx, f family, grain int64, rollups rollupsByStart) error {
	columns := []string{"grain_us", "family", "start_us", "part", "cells"}
	const replace = `(grain_us, family, start_us, part) DO UPDATE SET cells = excluded.cells`

	for starts := range slices.Chunk(slices.Sorted(maps.Keys(rollups)), periodsAtOnce) {
		last, err := lastParts(ctx, tx, f, grain, starts)
		if err != nil {
			return err
		}
		var rows []any
		for _, start := range starts {
			part := last[start]
			if len(part.cells) >= partBytes {
				part = storedPart{number: part.number + 1}
			}
			cells, err := rollups[start].packOnto(part.cells)
			if err != nil {
				return err
			}
			rows = append(rows, grain, versioned.number(f), start, part.number, cells)
		}
		if _, err := l.db.Insert(ctx, tx, "ledger_rollups", columns, rows, replace); err != nil {
			return err
		}
	}
	return nil
}

// lastParts returns the last part of each period that has any, by its start.
func lastParts(ctx context.Context, tx *sql.Tx, f family, grain int64, starts []int64) (map[int64]storedPart, error) {
	query := `SELECT start_us, part, cells FROM ledger_rollups r
		WHERE grain_us = $1 AND family = $2 AND start_us IN ` + list(starts) + `
		AND part = (SELECT max(part) FROM ledger_rollups WHERE grain_us = $1 AND family = $2 AND start_us = r.start_us)`
	parts := map[int64]storedPart{}
	err := db.EachRow(ctx, tx, func(rows *sql.Rows) error {
		var start int64
		var part storedPart
		err := rows.Scan(&start, &part.number, &part.cells)
		parts[start] = part
		return err
	}, query, grain, versioned.number(f))
	return parts, err
}

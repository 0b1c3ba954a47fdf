package ledger

import (
	"context"
	"database/sql"

	"github.com/spillway-gateway/spillway/internal/db"
)

// A part is a row of ledger_rollups. A period's parts add up, those of both layouts.
type part struct {
	start, number int64
	cells         []byte
}

// Parts are read a few at a time, since looking up a dimension needs the connection too.
const partsAtOnce = 16

// eachRolledUp gives fn every cell of a family's roll-ups for whole periods of grain, except those that skips
// picks. A cell's slices last only until fn returns.
func eachRolledUp(
	ctx context.Context, tx *sql.Tx, f family, grain int64, whole span, skips skipper, fn func(*cell) error,
) error {
	// A month by the hour is some 100 MB, which would be slow to allocate and to collect.
	var buffers [partsAtOnce]part
	for _, l := range layouts {
		last := part{start: whole.from, number: -1}
		for more := true; more; {
			parts, err := partsAfter(ctx, tx, last, l.number(f), grain, whole.to, &buffers)
			if err != nil {
				return err
			}
			for _, p := range parts {
				if err := l.unpackExcept(skips, p.cells, p.start, fn); err != nil {
					return err
				}
				last = p
			}
			more = len(parts) == partsAtOnce
		}
	}
	return nil
}

// partsAfter reuses the memory of buffers.
func partsAfter(
	ctx context.Context, tx *sql.Tx, last part, familyNumber, grain, end int64, buffers *[partsAtOnce]part,
) ([]part, error) {
	read := 0
	err := db.EachRow(ctx, tx, func(rows *sql.Rows) error {
		p := &buffers[read]
		read++
		var cells sql.RawBytes
		err := rows.Scan(&p.start, &p.number, &cells)
		p.cells = append(p.cells[:0], cells...)
		return err
	}, `SELECT start_us, part, cells FROM ledger_rollups
		WHERE grain_us = $1 AND family = $2 AND start_us >= $3 AND start_us < $4 AND (start_us > $3 OR part > $5)
		ORDER BY start_us, part LIMIT $6`, grain, familyNumber, last.start, end, last.number, partsAtOnce)
	return buffers[:read], db.InStep("read the roll-ups", err)
}

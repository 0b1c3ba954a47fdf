package ledger

import (
	"context"
	"database/sql"
	"encoding/binary"

	"github.com/spillway-gateway/spillway/internal/db"
)

// Fold rolls up the journal now.
func (l *Ledger) Fold(ctx context.Context) error { return l.folder.run(ctx) }

// Prune applies the retention now.
func (l *Ledger) Prune(ctx context.Context) error { return l.pruner.run(ctx) }

// MaxHeld is how many calls may wait in memory.
const MaxHeld = maxHeld

// StoreAsSchema4 moves every cell to the unversioned layout, and takes the models and the lanes from the outcomes.
func StoreAsSchema4(ctx context.Context, d *db.DB) error {
	return d.Write(ctx, func(tx *sql.Tx) error {
		var rollups, journal []any
		err := db.EachRow(ctx, tx, func(rows *sql.Rows) error {
			var grain, number, start, part int64
			var cells []byte
			err := rows.Scan(&grain, &number, &start, &part, &cells)
			rollups = append(rollups, grain, number-versioned.number(0), start, part, packUnversioned(cells))
			return err
		}, `DELETE FROM ledger_rollups RETURNING grain_us, family, start_us, part, cells`)
		if err != nil {
			return err
		}
		cells, _, err := takeJournal(ctx, tx)
		if err != nil {
			return err
		}
		if len(cells) > 0 {
			journal = []any{1, packUnversioned(cells)}
		}
		if _, err := d.InsertNew(ctx, tx, unversioned.journal(), []string{"id", "cells"}, journal); err != nil {
			return err
		}
		columns := []string{"grain_us", "family", "start_us", "part", "cells"}
		if _, err := d.InsertNew(ctx, tx, "ledger_rollups", columns, rollups); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `UPDATE ledger_outcomes SET model = '', lanes = 'null'`)
		return err
	})
}

func packUnversioned(cells []byte) (b []byte) {
	_ = versioned.unpack(cells, func(c *cell) error {
		b = binary.LittleEndian.AppendUint64(b, uint64(c.caller))
		b = binary.LittleEndian.AppendUint64(b, uint64(c.outcome))
		b = binary.AppendUvarint(b, uint64(c.at))
		for _, n := range c.sums[:unversionedSums] {
			b = binary.AppendUvarint(b, uint64(n))
		}
		b = binary.AppendUvarint(b, c.busy)
		b = appendText(appendText(appendText(b, c.tags), c.latency), c.firstToken)
		return nil
	})
	return b
}

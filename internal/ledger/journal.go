package ledger

import (
	"context"
	"database/sql"

	"github.com/spillway-gateway/spillway/internal/db"
)

// readJournal returns the journals of both layouts, as versioned cells.
func readJournal(ctx context.Context, tx *sql.Tx) (journal []byte, err error) {
	for _, l := range layouts {
		journal, err = l.appendJournal(ctx, tx, journal, `SELECT cells FROM `+l.journal())
		if err != nil {
			return nil, err
		}
	}
	return journal, nil
}

// takeJournal is readJournal for about foldBytes at most, which it removes.
func takeJournal(ctx context.Context, tx *sql.Tx) (journal []byte, more bool, err error) {
	size := 0
	for _, l := range layouts {
		var ids []int64
		err = db.EachRow(ctx, tx, func(rows *sql.Rows) error {
			var id int64
			var length int
			err := rows.Scan(&id, &length)
			more = size >= foldBytes
			if !more {
				ids = append(ids, id)
				size += length
			}
			return err
		}, `SELECT id, length(cells) FROM `+l.journal())
		if err == nil && len(ids) > 0 {
			remove := `DELETE FROM ` + l.journal() + ` WHERE id IN ` + list(ids) + ` RETURNING cells`
			journal, err = l.appendJournal(ctx, tx, journal, remove)
		}
		if err != nil {
			return nil, false, err
		}
	}
	return journal, more, nil
}

// appendJournal appends what a query of l's journal gives, as versioned cells.
func (l layout) appendJournal(ctx context.Context, tx *sql.Tx, journal []byte, query string) ([]byte, error) {
	err := db.EachRow(ctx, tx, func(rows *sql.Rows) error {
		var cells sql.RawBytes
		if err := rows.Scan(&cells); err != nil {
			return err
		}
		if l == versioned {
			journal = append(journal, cells...)
			return nil
		}
		return l.unpack(cells, func(c *cell) error {
			journal = c.pack(journal)
			return nil
		})
	}, query)
	return journal, err
}

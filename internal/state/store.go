package state

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spillway-gateway/spillway/internal/db"
)

const revisionQuery = `SELECT coalesce(max(revision), 0) FROM state_records`

// transactionTimeout leaves room for the largest bulk change.
const transactionTimeout = time.Minute

func (s *State) latestRevision(ctx context.Context, timeout time.Duration) (revision int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := s.opts.DB.QueryRowContext(ctx, revisionQuery).Scan(&revision); err != nil {
		return 0, unavailable{db.InStep("read the latest revision", err)}
	}
	return revision, nil
}

// read returns v as the database now has it.
func (s *State) read(ctx context.Context, v *view) (*view, error) {
	ctx, cancel := context.WithTimeout(ctx, transactionTimeout)
	defer cancel()
	err := s.opts.DB.Read(ctx, func(tx *sql.Tx) (err error) {
		v, err = catchUp(ctx, tx, v)
		return err
	})
	if err != nil {
		return nil, unavailable{err}
	}
	return v, nil
}

// catchUp reads only what has changed since v.
func catchUp(ctx context.Context, tx *sql.Tx, v *view) (*view, error) {
	var latest int64
	if err := tx.QueryRowContext(ctx, revisionQuery).Scan(&latest); err != nil {
		return nil, fmt.Errorf("read the latest revision: %w", err)
	}
	if latest == v.revision {
		return v, nil
	}
	if latest < v.revision {
		// The database was restored from a backup.
		v = &view{source: v.source, priceList: v.priceList, file: v.file}
	}
	changed, err := readChanged(ctx, tx, v.revision)
	if err != nil {
		return nil, db.InStep("read the changed records", err)
	}
	return v.withRows(latest, changed), nil
}

// decodedAtOnce is how many records of one kind a goroutine decodes.
const decodedAtOnce = 2000

// readChanged returns the records that were written after a revision. At a start those are all of
// them, so they are decoded in batches while the rest are still being read.
func readChanged(ctx context.Context, tx *sql.Tx, after int64) (map[Kind]records, error) {
	var decoders errgroup.Group
	filling, batches := map[Kind]records{}, map[Kind][]records{}
	finishBatch := func(kind Kind) {
		batch := filling[kind]
		filling[kind], batches[kind] = nil, append(batches[kind], batch)
		decoders.Go(func() error { return batch.decode(kind) })
	}
	err := db.EachRow(ctx, tx, func(rows *sql.Rows) error {
		var kind Kind
		var r record
		if err := rows.Scan((*string)(&kind), &r.name, &r.revision, &r.body); err != nil {
			return err
		}
		filling[kind] = append(filling[kind], r)
		if len(filling[kind]) == decodedAtOnce {
			finishBatch(kind)
		}
		return nil
	}, `SELECT kind, name, revision, body FROM state_records WHERE revision > $1`, after)
	for kind := range filling {
		finishBatch(kind)
	}
	err = cmp.Or(err, decoders.Wait())

	changed := map[Kind]records{}
	for kind, parts := range batches {
		changed[kind] = slices.Concat(parts...)
	}
	return changed, err
}

// decode gives each record the value of its body.
func (rs records) decode(kind Kind) error {
	shape, hasShape := shapes[kind]
	for i := range rs {
		r := &rs[i]
		if !hasShape || r.body == "" {
			continue
		}
		r.value = shape.zero()
		if err := json.Unmarshal([]byte(r.body), r.value); err != nil {
			return fmt.Errorf("the record of %s[%s] is damaged: %w", kind, r.name, err)
		}
	}
	return nil
}

// transact gives plan the latest view while no replica can change it, and saves the draft that plan returns.
func (s *State) transact(ctx context.Context, v *view, plan planner) error {
	ctx, cancel := context.WithTimeout(ctx, transactionTimeout)
	defer cancel()
	var refused error
	err := s.opts.DB.Write(ctx, func(tx *sql.Tx) error {
		if err := s.opts.DB.Lock(ctx, tx, "state"); err != nil {
			return err
		}
		latest, err := catchUp(ctx, tx, v)
		if err != nil {
			return err
		}
		d, err := plan(latest)
		if err != nil {
			refused = err
			return err
		}
		if err := s.saveRows(ctx, tx, d); err != nil {
			return fmt.Errorf("save the records: %w", err)
		}
		return db.InStep("save the audit entries", s.saveAudit(ctx, tx, d.audit))
	})
	if err != nil && refused == nil {
		return unavailable{err}
	}
	return refused
}

func (s *State) saveRows(ctx context.Context, tx *sql.Tx, d *draft) error {
	var values []any
	for kind, rows := range d.rows {
		// An index takes names fastest in their order.
		for _, r := range slices.SortedFunc(maps.Values(rows), byName) {
			values = append(values, string(kind), r.name, r.revision, r.body)
		}
	}
	const replace = `(kind, name) DO UPDATE SET revision = excluded.revision, body = excluded.body`
	_, err := s.opts.DB.Insert(ctx, tx, "state_records", []string{"kind", "name", "revision", "body"}, values, replace)
	return err
}

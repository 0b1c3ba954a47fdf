package stored

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

const (
	// rowsPerWrite keeps a transaction short, since the ledger waits behind it on SQLite.
	rowsPerWrite = 1024
	longestWrite = 10 * time.Second
	keysPerQuery = 64
)

var columns = []string{"id", "owner", "endpoint", "account", "model", "seed", "is_owned", "expires_s"}

// A journal may be replayed long after it was written, and must not undo what came since.
const replaceOlder = `(id, owner) DO UPDATE SET endpoint = excluded.endpoint, account = excluded.account,
	model = excluded.model, seed = excluded.seed, is_owned = excluded.is_owned, expires_s = excluded.expires_s
	WHERE excluded.expires_s >= stored_ids.expires_s`

// table is the records in the database.
type table struct {
	db *db.DB
	// longSearches take turns at one connection, so that calls with thousands of ids hold up nobody else's.
	longSearches *semaphore.Weighted
}

func newTable(database *db.DB) *table {
	return &table{db: database, longSearches: semaphore.NewWeighted(1)}
}

func (t *table) store(ctx context.Context, records []record) error {
	for chunk := range slices.Chunk(records, rowsPerWrite) {
		if err := t.storeChunk(ctx, chunk); err != nil {
			return db.InStep("store ids", err)
		}
	}
	return nil
}

func (t *table) storeChunk(ctx context.Context, records []record) error {
	values := make([]any, 0, len(records)*len(columns))
	for i := range records {
		r := &records[i]
		values = append(values, r.Key[:], int64(r.Owner),
			int64(r.Origin.Endpoint), int64(r.Origin.Account), int64(r.Origin.Model), int64(r.Seed), r.IsOwned, r.Expires)
	}
	ctx, cancel := context.WithTimeout(ctx, longestWrite)
	defer cancel()
	return t.db.Write(ctx, func(tx *sql.Tx) error {
		if t.db.Dialect() == db.Postgres {
			// Calls wait for this, and need the rows only to be visible. The server syncs them within a second.
			if _, err := tx.ExecContext(ctx, `SET LOCAL synchronous_commit = off`); err != nil {
				return err
			}
		}
		_, err := t.db.Insert(ctx, tx, "stored_ids", columns, values, replaceOlder)
		return err
	})
}

// writeNothing fails if the database cannot be reached, or is read-only.
func (t *table) writeNothing(ctx context.Context) error {
	return t.db.Write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM stored_ids WHERE false`)
		return err
	})
}

// search gives offer the records with these keys that are the asker's, or that another principal owns.
func (t *table) search(
	ctx context.Context, now time.Time, asker owner, keys []llmapi.StateKey, offer func(record),
) error {
	if len(keys) <= keysPerQuery {
		return t.searchChunk(ctx, now, asker, keys, offer)
	}
	for chunk := range slices.Chunk(keys, keysPerQuery) {
		if err := t.longSearches.Acquire(ctx, 1); err != nil {
			return err
		}
		err := t.searchChunk(ctx, now, asker, chunk, offer)
		t.longSearches.Release(1)
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *table) searchChunk(
	ctx context.Context, now time.Time, asker owner, keys []llmapi.StateKey, offer func(record),
) error {
	args, marks := []any{now.Unix(), int64(asker)}, make([]string, len(keys))
	for i := range keys {
		args = append(args, keys[i][:])
		marks[i] = "$" + strconv.Itoa(len(args))
	}
	query := `SELECT ` + strings.Join(columns, ", ") + ` FROM stored_ids
		WHERE expires_s > $1 AND (owner = $2 OR is_owned) AND id IN (` + strings.Join(marks, ",") + `)`
	return db.EachRow(ctx, t.db, func(rows *sql.Rows) error {
		r, err := scanRecord(rows)
		if err == nil {
			offer(r)
		}
		return err
	}, query, args...)
}

func scanRecord(rows *sql.Rows) (r record, err error) {
	var key []byte
	var principal, endpoint, account, model, seed int64
	err = rows.Scan(&key, &principal, &endpoint, &account, &model, &seed, &r.IsOwned, &r.Expires)
	copy(r.Key[:], key)
	r.Owner, r.Seed = owner(principal), uint64(seed)
	r.Origin = origin{Endpoint: uint64(endpoint), Account: catalog.Account(account), Model: uint64(model)}
	return r, err
}

// prune deletes the records that have expired.
func (t *table) prune(ctx context.Context, now time.Time) error {
	for deleted := int64(rowsPerWrite); deleted == rowsPerWrite; {
		err := t.db.Write(ctx, func(tx *sql.Tx) error {
			result, err := tx.ExecContext(ctx, `DELETE FROM stored_ids WHERE (id, owner) IN
				(SELECT id, owner FROM stored_ids WHERE expires_s <= $1 LIMIT $2)`, now.Unix(), rowsPerWrite)
			if err == nil {
				deleted, err = result.RowsAffected()
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

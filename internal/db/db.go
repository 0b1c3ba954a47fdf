// Package db opens Spillway's database, SQLite or PostgreSQL, and keeps its schema current. It
// does not know what the tables mean.
//
// SQL is written once for both: number parameters $1, $2; keep times as integers; use BIGINT,
// TEXT, BOOLEAN and BYTEA; and make ids in Go, since Copy does not move sequences.
package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
)

// Dialect is a kind of database.
type Dialect string

// The dialects.
const (
	SQLite   Dialect = "sqlite"
	Postgres Dialect = "postgres"
)

// DB is an open database. It is safe for concurrent use.
type DB struct {
	dialect Dialect
	// name is a path, or a URL without credentials.
	name string

	// pools is held for reading until a connection has been taken, and for writing to change what follows.
	pools sync.RWMutex
	// Readers have a pool of their own, so that slow reports cannot starve writes.
	reader, writer *sql.DB
	// exclusive is set while a full disk keeps other processes out of a SQLite database.
	exclusive bool
	closed    atomic.Bool
}

// Open opens the database at url and migrates it. The url is postgres://..., or the path of a
// SQLite file, with or without "sqlite:" before it. A missing SQLite file is created.
func Open(ctx context.Context, url string) (*DB, error) {
	d, err := OpenWithoutMigrating(url)
	if err != nil {
		return nil, err
	}
	if err := d.Migrate(ctx); err != nil {
		_ = d.Close()
		return nil, err
	}
	return d, nil
}

// Migrate does the rest of Open for a database from OpenWithoutMigrating. It comes before any other use of d.
func (d *DB) Migrate(ctx context.Context) error {
	if err := d.MigrateTo(ctx, math.MaxInt64); err != nil {
		return fmt.Errorf("open database %s: %w", d, err)
	}
	if d.exclusive {
		go d.shareOnceThereIsRoom()
	}
	return nil
}

// OpenWithoutMigrating spares a database the migration, which would shut out a gateway of an earlier release.
// Call CheckSchema or Migrate before using any table.
func OpenWithoutMigrating(url string) (*DB, error) {
	scheme, rest, _ := strings.Cut(url, ":")
	scheme = strings.ToLower(scheme)
	switch {
	case scheme == "postgres" || scheme == "postgresql":
		return connectPostgres(scheme + ":" + rest)
	case scheme == "sqlite":
		return connectSQLite(strings.TrimPrefix(rest, "//"))
	case strings.Contains(url, "://") || strings.Contains(url, "password="):
		// The text is not repeated, since it may hold a password.
		return nil, errors.New("the database must be the path of a SQLite file or a postgres:// URL")
	default:
		return connectSQLite(url)
	}
}

// Dialect says which kind of database d is.
func (d *DB) Dialect() Dialect { return d.dialect }

// String names the database without its credentials.
func (d *DB) String() string { return d.name }

// Close closes every connection.
func (d *DB) Close() error {
	d.pools.RLock()
	defer d.pools.RUnlock()
	d.closed.Store(true)
	return errors.Join(d.reader.Close(), d.writer.Close())
}

// Write runs fn in a transaction and commits it unless fn fails. When it returns nil the change
// is on disk and survives a power cut. That costs one sync, so frequent writers should batch.
// SQLite has one writer at a time: fn must not call Write.
func (d *DB) Write(ctx context.Context, fn func(*sql.Tx) error) error {
	return d.transact(ctx, &sql.TxOptions{}, fn)
}

// Read runs fn on one unchanging snapshot of the database.
func (d *DB) Read(ctx context.Context, fn func(*sql.Tx) error) error {
	options := &sql.TxOptions{ReadOnly: true}
	if d.dialect == Postgres {
		options.Isolation = sql.LevelRepeatableRead
	}
	return d.transact(ctx, options, fn)
}

// QueryContext runs one query that only reads.
func (d *DB) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	d.pools.RLock()
	defer d.pools.RUnlock()
	return d.reader.QueryContext(ctx, query, args...)
}

// QueryRowContext runs one query that only reads, for its first row.
func (d *DB) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	d.pools.RLock()
	defer d.pools.RUnlock()
	return d.reader.QueryRowContext(ctx, query, args...)
}

// Lock makes tx, which came from Write, wait for every other transaction in any process that has
// locked name. The lock ends with tx.
func (d *DB) Lock(ctx context.Context, tx *sql.Tx, name string) error {
	if d.dialect == SQLite {
		return nil // tx already is the only writer.
	}
	_, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, "spillway "+name)
	return InStep("take the lock on "+name, err)
}

// InStep says in which step err happened, since a driver's error rarely does. It returns nil for nil.
func InStep(step string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", step, err)
}

func (d *DB) begin(ctx context.Context, options *sql.TxOptions) (*sql.Tx, error) {
	d.pools.RLock()
	defer d.pools.RUnlock()
	if options.ReadOnly {
		return d.reader.BeginTx(ctx, options)
	}
	return d.writer.BeginTx(ctx, options)
}

func (d *DB) transact(ctx context.Context, options *sql.TxOptions, fn func(*sql.Tx) error) error {
	tx, err := d.begin(ctx, options)
	if err != nil {
		return fmt.Errorf("begin a transaction: %w", err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := fn(tx); err != nil {
		return err
	}
	return InStep("commit", tx.Commit())
}

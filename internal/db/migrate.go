package db

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"text/template"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/database"
)

// Each migration is NNNNN_name.sql: plain SQL for both dialects, run inside a transaction. Where
// they must differ, it says {{if .SQLite}}...{{else}}...{{end}}. A released one never changes.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

const versionTable = "schema_versions"

// A migration is the script that brings the schema to a version.
type migration struct {
	version int64
	script  string
}

// MigrateTo applies the migrations up to a version, such as an earlier release's. Migrate applies all, and finishes opening.
func (d *DB) MigrateTo(ctx context.Context, version int64) error {
	if d.dialect == SQLite {
		unlock, err := d.lockSQLiteSchema(ctx)
		if err != nil {
			return fmt.Errorf("lock the schema: %w", err)
		}
		defer func() { _ = unlock() }()
		if err := d.openExclusivelyIfFull(ctx); err != nil {
			return err
		}
	}
	steps, err := d.migrations()
	if err != nil {
		return err
	}
	steps = slices.DeleteFunc(steps, func(step migration) bool { return step.version > version })
	// The lock and the migrations share one transaction. With two, replicas that wait for the lock could
	// take all of a pooler's connections from the one that holds it.
	return d.Write(ctx, func(tx *sql.Tx) error {
		if err := d.Lock(ctx, tx, "schema"); err != nil {
			return err
		}
		return d.migrateIn(ctx, tx, steps)
	})
}

func (d *DB) migrateIn(ctx context.Context, tx *sql.Tx, steps []migration) error {
	dialect := database.DialectSQLite3
	if d.dialect == Postgres {
		dialect = database.DialectPostgres
	}
	versions, err := database.NewStore(dialect, versionTable)
	if err != nil {
		return err
	}
	found, err := d.schemaVersion(ctx, tx)
	if errors.Is(err, fs.ErrNotExist) {
		err = InStep("create the table of versions", createVersionTable(ctx, tx, versions))
	}
	if err != nil {
		return err
	}
	if known := steps[len(steps)-1].version; found > known {
		return tooNew(found, known)
	}
	for _, step := range steps {
		if step.version <= found {
			continue
		}
		_, err := tx.ExecContext(ctx, step.script)
		if err == nil {
			err = versions.Insert(ctx, tx, database.InsertRequest{Version: step.version})
		}
		if err != nil {
			return fmt.Errorf("migrate to schema %d: %w", step.version, err)
		}
	}
	return nil
}

// createVersionTable begins the table with version 0, as goose does.
func createVersionTable(ctx context.Context, tx *sql.Tx, versions database.Store) error {
	if err := versions.CreateVersionTable(ctx, tx); err != nil {
		return err
	}
	return versions.Insert(ctx, tx, database.InsertRequest{Version: 0})
}

func tooNew(found, known int64) error {
	return fmt.Errorf("a newer release of Spillway wrote it (schema %d; this one knows %d): "+
		"run that release, or restore a backup from before the upgrade", found, known)
}

// ThisSchema stands for this release's schema, whichever that is.
const ThisSchema = math.MaxInt64

// CheckSchema fails unless d has a schema from oldest to this release's, with fs.ErrNotExist if it has none.
// It writes nothing.
func (d *DB) CheckSchema(ctx context.Context, oldest int64) error {
	return InStep("database "+d.name, d.checkSchema(ctx, oldest))
}

// ErrOldSchema is the error for a database that has yet to be migrated.
var ErrOldSchema = errors.New("an earlier release of Spillway wrote it")

// ErrNoSchema is the error for a database that answers, and is empty. It is an fs.ErrNotExist.
var ErrNoSchema = fmt.Errorf("no gateway has run on it: %w", fs.ErrNotExist)

// Schemas returns the version of d's schema, and that of this release's. It writes nothing.
func (d *DB) Schemas(ctx context.Context) (found, known int64, err error) {
	steps, err := d.migrations()
	if err != nil {
		return 0, 0, err
	}
	found, err = d.schemaVersion(ctx, d)
	return found, steps[len(steps)-1].version, err
}

func (d *DB) checkSchema(ctx context.Context, oldest int64) error {
	found, known, err := d.Schemas(ctx)
	switch {
	case err != nil:
		return err
	case found > known:
		return tooNew(found, known)
	case found < min(oldest, known):
		return fmt.Errorf("%w (schema %d; this one needs %d): "+
			"use that release, or upgrade it with this one's `spillway run`", ErrOldSchema, found, known)
	}
	return nil
}

// rowQuerier is a DB or a transaction.
type rowQuerier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func (d *DB) schemaVersion(ctx context.Context, q rowQuerier) (int64, error) {
	query := `SELECT count(*) > 0 FROM sqlite_master WHERE name = $1`
	if d.dialect == Postgres {
		// to_regclass could miss a table that was made while the transaction waited for its lock.
		query = `SELECT count(*) > 0 FROM pg_class WHERE relname = $1 AND pg_table_is_visible(oid)`
	}
	var hasSchema bool
	if err := q.QueryRowContext(ctx, query, versionTable).Scan(&hasSchema); err != nil {
		return 0, fmt.Errorf("look for the schema: %w", err)
	}
	if !hasSchema {
		return 0, ErrNoSchema
	}
	var version int64
	err := q.QueryRowContext(ctx, `SELECT max(version_id) FROM `+versionTable).Scan(&version)
	return version, InStep("read the schema's version", err)
}

// migrations returns them all, oldest first.
func (d *DB) migrations() ([]migration, error) {
	files, err := template.ParseFS(migrationFiles, "migrations/*.sql")
	if err != nil {
		return nil, err
	}
	var steps []migration
	for _, file := range files.Templates() {
		version, err := goose.NumericComponent(file.Name())
		if err != nil {
			return nil, err
		}
		var script strings.Builder
		if err := file.Execute(&script, struct{ SQLite bool }{d.dialect == SQLite}); err != nil {
			return nil, err
		}
		steps = append(steps, migration{version, script.String()})
	}
	slices.SortFunc(steps, func(a, b migration) int { return cmp.Compare(a.version, b.version) })
	return steps, nil
}

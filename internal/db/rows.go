package db

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
)

// Querier is a *DB or a *sql.Tx.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// EachRow runs a query and calls fn on each row, until fn fails. In a transaction, fn must not
// start another query.
func EachRow(ctx context.Context, q Querier, fn func(*sql.Rows) error, query string, args ...any) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := fn(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// InsertNew adds rows to table, leaving out those whose key is taken, and returns how many it
// added. The values hold one row after another. The names must not come from users.
func (d *DB) InsertNew(
	ctx context.Context, tx *sql.Tx, table string, columns []string, values []any,
) (added int64, err error) {
	return d.Insert(ctx, tx, table, columns, values, "DO NOTHING")
}

// Insert is InsertNew with the SQL that follows ON CONFLICT. It counts the rows that it changes as added.
func (d *DB) Insert(
	ctx context.Context, tx *sql.Tx, table string, columns []string, values []any, onConflict string,
) (added int64, err error) {
	// SQLite is slow to prepare a long statement, and PostgreSQL pays for each round trip.
	most := 16
	if d.dialect == Postgres {
		most = 256
	}
	// Few sizes of statement keep PostgreSQL's cache of them small.
	for rows := most; len(values) > 0 && rows > 0; rows /= 4 {
		size := rows * len(columns)
		whole := len(values) / size * size
		if whole == 0 {
			continue
		}
		n, err := d.repeat(ctx, tx, d.insertSQL(table, columns, rows)+" ON CONFLICT "+onConflict, size, values[:whole])
		if err != nil {
			return 0, fmt.Errorf("insert into %s: %w", table, err)
		}
		added, values = added+n, values[whole:]
	}
	return added, nil
}

// repeat runs query on each run of size values. It prepares nothing in PostgreSQL, where a cancelled
// transaction would leave the named statement behind in a pooler's session.
func (d *DB) repeat(ctx context.Context, tx *sql.Tx, query string, size int, values []any) (affected int64, err error) {
	exec := func(ctx context.Context, args ...any) (sql.Result, error) { return tx.ExecContext(ctx, query, args...) }
	if d.dialect == SQLite {
		stmt, err := tx.PrepareContext(ctx, query)
		if err != nil {
			return 0, err
		}
		defer func() { _ = stmt.Close() }()
		exec = stmt.ExecContext
	}
	for ; len(values) > 0; values = values[size:] {
		result, err := exec(ctx, values[:size]...)
		if err != nil {
			return 0, err
		}
		n, err := result.RowsAffected()
		if err != nil {
			return 0, err
		}
		affected += n
	}
	return affected, nil
}

func (d *DB) insertSQL(table string, columns []string, rows int) string {
	tuples := make([]string, rows)
	marks := make([]string, len(columns))
	for row := range tuples {
		for i := range marks {
			marks[i] = "?" // SQLite finds a numbered parameter by searching all of them.
			if d.dialect == Postgres {
				marks[i] = "$" + strconv.Itoa(row*len(columns)+i+1)
			}
		}
		tuples[row] = "(" + strings.Join(marks, ",") + ")"
	}
	return fmt.Sprintf(`INSERT INTO "%s" ("%s") VALUES %s`, table, strings.Join(columns, `","`),
		strings.Join(tuples, ","))
}

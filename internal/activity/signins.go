package activity

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/db"
)

// SignIn returns a person's latest sign-in, or nil. It takes no lock.
func (t *Tracker) SignIn(principalID string) *catalog.SignIn {
	latest, _ := t.signIns.Load(principalID)
	return latest
}

// SignedIn yields the principal ID of everybody who has a sign-in.
func (t *Tracker) SignedIn() iter.Seq[string] {
	return func(yield func(string) bool) {
		t.signIns.Range(func(principalID string, _ *catalog.SignIn) bool { return yield(principalID) })
	}
}

// HasSignIns reports whether anybody has signed in.
func (t *Tracker) HasSignIns() bool { return t.signIns.Size() > 0 }

// SeenGroups yields each group that a sign-in has brought. One whose members have all left stays until a restart.
func (t *Tracker) SeenGroups() iter.Seq[string] {
	return func(yield func(string) bool) {
		t.groups.Range(func(group string, _ bool) bool { return yield(group) })
	}
}

// HasSeenGroup reports whether a group is among SeenGroups.
func (t *Tracker) HasSeenGroup(group string) bool {
	_, seen := t.groups.Load(group)
	return seen
}

func (t *Tracker) noteGroups(groups []string) {
	for _, group := range groups {
		t.groups.LoadOrStore(group, true)
	}
}

// NoteSignIn makes s a person's latest sign-in, unless a later one is known.
func (t *Tracker) NoteSignIn(principalID string, s catalog.SignIn) {
	s.Time = s.Time.UTC().Truncate(time.Microsecond)
	s.Groups = slices.Compact(slices.Sorted(slices.Values(s.Groups)))
	t.signIns.Compute(principalID, func(known *catalog.SignIn, _ bool) (*catalog.SignIn, xsync.ComputeOp) {
		if !replaces(&s, known) {
			return known, xsync.CancelOp
		}
		t.unsavedSignIns.add(principalID, &s)
		t.noteGroups(s.Groups)
		return &s, xsync.UpdateOp
	})
}

// replaces reports whether s is news. Tokens give their time in seconds, so of two in one second the
// one that is seen last counts.
func replaces(s, known *catalog.SignIn) bool {
	if known == nil || s.Time.After(known.Time) {
		return true
	}
	saysTheSame := s.Workspace == known.Workspace && slices.Equal(s.Groups, known.Groups)
	return s.Time.Equal(known.Time) && !saysTheSame
}

// SyncSignIns saves this replica's sign-ins, and reads the others'.
func (t *Tracker) SyncSignIns(ctx context.Context) error {
	// A database that is full can still be read.
	return errors.Join(t.saveSignIns(ctx), t.ReadSignIns(ctx))
}

const signInRevisionQuery = `SELECT coalesce(max(revision), 0) FROM sign_ins`

func (t *Tracker) saveSignIns(ctx context.Context) error {
	err := t.unsavedSignIns.save(ctx, t.db, func(ctx context.Context, tx *sql.Tx, batch []entry[*catalog.SignIn]) error {
		// With one writer at a time, revisions are committed in their order, and a reader misses none.
		if err := t.db.Lock(ctx, tx, "sign_ins"); err != nil {
			return err
		}
		var revision int64
		if err := tx.QueryRowContext(ctx, signInRevisionQuery).Scan(&revision); err != nil {
			return err
		}
		var values []any
		for _, e := range batch {
			groups, _ := json.Marshal(e.value.Groups) // Strings always encode.
			values = append(values, e.name, revision+1, e.value.Time.UnixMicro(), e.value.Workspace, string(groups))
		}
		columns := []string{"principal", "revision", "time_us", "workspace", "group_names"}
		_, err := t.db.Insert(ctx, tx, "sign_ins", columns, values, `(principal) DO UPDATE SET
			revision = excluded.revision, time_us = excluded.time_us, workspace = excluded.workspace,
			group_names = excluded.group_names WHERE excluded.time_us >= sign_ins.time_us`)
		return err
	})
	return db.InStep("save the sign-ins", err)
}

// ReadSignIns learns of the sign-ins that have been saved since it last ran.
func (t *Tracker) ReadSignIns(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	t.reading.Lock()
	defer t.reading.Unlock()
	var latest int64
	if err := t.db.QueryRowContext(ctx, signInRevisionQuery).Scan(&latest); err != nil {
		return db.InStep("read the latest revision of the sign-ins", err)
	}
	if latest == t.revision {
		return nil
	}
	if latest < t.revision {
		// The database was restored from a backup.
		t.revision = 0
	}

	// Many people are in the same groups, and share one list.
	groupLists := map[string][]string{}
	err := db.EachRow(ctx, t.db, func(rows *sql.Rows) error {
		var principalID, groupNames string
		var micros int64
		var s catalog.SignIn
		if err := rows.Scan(&principalID, &micros, &s.Workspace, &groupNames); err != nil {
			return err
		}
		groups, isDecoded := groupLists[groupNames]
		if !isDecoded {
			if err := json.Unmarshal([]byte(groupNames), &groups); err != nil {
				return fmt.Errorf("the sign-in of %s is damaged: %w", principalID, err)
			}
			groupLists[groupNames] = groups
			t.noteGroups(groups)
		}
		s.Time, s.Groups = time.UnixMicro(micros).UTC(), groups
		t.adopt(principalID, &s)
		return nil
	}, `SELECT principal, time_us, workspace, group_names FROM sign_ins WHERE revision > $1`, t.revision)
	if err != nil {
		return db.InStep("read the sign-ins", err)
	}
	t.revision = latest
	return nil
}

// adopt takes a sign-in that the database has.
func (t *Tracker) adopt(principalID string, s *catalog.SignIn) {
	t.signIns.Compute(principalID, func(known *catalog.SignIn, _ bool) (*catalog.SignIn, xsync.ComputeOp) {
		// One of the same second that is yet to be saved was seen later.
		isOvertaken := known != nil && s.Time.Equal(known.Time) && t.unsavedSignIns.has(principalID)
		if isOvertaken || !replaces(s, known) {
			return known, xsync.CancelOp
		}
		return s, xsync.UpdateOp
	})
}

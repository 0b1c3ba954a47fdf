package ledger_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/db/dbtest"
	"github.com/spillway-gateway/spillway/internal/ledger"
)

// asKilled returns a copy of a running ledger's spool folder, which is what a kill would leave: files with no locks.
func asKilled(t testing.TB, l *ledger.Ledger, spool string) string {
	t.Helper()
	check(t, l.Flush(t.Context()))
	left := t.TempDir()
	check(t, os.CopyFS(left, os.DirFS(spool)))
	return left
}

// cutAfter is the provisional row of a call that has had so many tokens.
func cutAfter(c *ledger.Call, tokens int64) *ledger.Call {
	row := *c
	row.Ending, row.Estimated, row.OutputTokens = ledger.UpstreamCut, true, tokens
	return &row
}

// threeCalls began a second apart.
func threeCalls() (a, b, c *ledger.Call) {
	now := time.Now()
	return callAt(now.Add(-3*time.Second), "1"), callAt(now.Add(-2*time.Second), "2"), callAt(now.Add(-time.Second), "3")
}

func filesIn(t *testing.T, folder string) []string {
	files, err := filepath.Glob(filepath.Join(folder, "*"))
	check(t, err)
	return files
}

func TestAKilledProcessLeavesOneRowForEachCall(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		spool := t.TempDir()
		l := open(t, d, spool)
		running, ended, justEnded := threeCalls()
		for tokens := range int64(3) {
			for _, c := range []*ledger.Call{running, ended, justEnded} {
				l.NoteRunning(cutAfter(c, tokens))
			}
			check(t, l.Flush(t.Context()))
		}
		record(t, l, ended)
		left, leftAgain := asKilled(t, l, spool), asKilled(t, l, spool)
		// The kill came between this row's commit and the file's hearing of it.
		record(t, l, justEnded)

		want := []*ledger.Call{cutAfter(running, 2), ended, justEnded}
		next := open(t, d, left)
		totals(t, next, want)
		holds(t, next, want)
		same(t, "files that are left", filesIn(t, left), nil)
		// The same happens if the next process is killed before it has removed the file.
		holds(t, open(t, d, leftAgain), want)
	})
}

func TestTheCallsOfALivingProcessAreLeftToIt(t *testing.T) {
	t.Parallel()
	d, spool := dbtest.SQLite(t), t.TempDir()
	old := open(t, d, spool)
	finished, cut, _ := threeCalls()
	old.NoteRunning(cutAfter(finished, 1))
	old.NoteRunning(cutAfter(cut, 1))
	check(t, old.Flush(t.Context()))

	successor := open(t, d, spool)
	holds(t, successor, nil)
	record(t, old, finished)
	check(t, old.Close(t.Context()))
	holds(t, successor, []*ledger.Call{finished, cutAfter(cut, 1)})
}

func TestTheFileOfRunningCallsStaysSmallAndGoesAtClose(t *testing.T) {
	t.Parallel()
	d, spool := dbtest.SQLite(t), t.TempDir()
	l, calls := open(t, d, spool), recent(200, time.Hour)
	for tokens := range int64(40) {
		for _, c := range calls {
			l.NoteRunning(cutAfter(c, tokens))
		}
		check(t, l.Flush(t.Context()))
	}
	// All the notes come to about 9 MB.
	info, err := os.Stat(filesIn(t, spool)[0])
	check(t, err)
	if info.Size() > 3<<20 {
		t.Errorf("%s has %d bytes", info.Name(), info.Size())
	}
	elsewhere := open(t, dbtest.SQLite(t), asKilled(t, l, spool))
	rows := scan(t.Context(), t, elsewhere, ledger.Filter{})
	same(t, "rows", len(rows), len(calls))
	for _, row := range rows {
		same(t, "tokens", row.OutputTokens, 39)
	}

	record(t, l, calls...)
	check(t, l.Close(t.Context()))
	same(t, "files that are left", filesIn(t, spool), nil)
}

func TestRunningCallsAreSavedOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	d, spool := dbtest.SQLite(t), unwritable(t)
	l := open(t, d, spool)
	running, _, _ := threeCalls()
	l.NoteRunning(cutAfter(running, 1))
	check(t, l.Flush(t.Context()))
	check(t, os.Remove(spool))
	holds(t, open(t, d, asKilled(t, l, spool)), []*ledger.Call{cutAfter(running, 1)})
}

// The file is a stored format, so this one never changes. It has a damaged line, and ends in half of one.
func TestAStoredFileOfRunningCallsIsRead(t *testing.T) {
	t.Parallel()
	spool := t.TempDir()
	check(t, os.CopyFS(spool, os.DirFS("testdata/running")))
	rows := scan(t.Context(), t, open(t, dbtest.SQLite(t), spool), ledger.Filter{})
	same(t, "rows", len(rows), 1)
	row := rows[0]
	same(t, "row", []any{row.Principal, row.Ending, row.InputTokens, row.OutputTokens, row.Cost, row.Estimated},
		[]any{"ana", ledger.UpstreamCut, 70, 25, amount("0.00012"), true})
}

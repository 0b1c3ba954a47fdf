package ledger_test

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/db/dbtest"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// holds checks that the ledger has exactly these calls, singly and in its totals.
func holds(t *testing.T, l *ledger.Ledger, calls []*ledger.Call) {
	t.Helper()
	check(t, l.Flush(t.Context()))
	same(t, "calls", scan(t.Context(), t, l, ledger.Filter{}), calls)
	totals(t, l, calls)
}

func totals(t *testing.T, l *ledger.Ledger, calls []*ledger.Call) {
	t.Helper()
	r, err := l.Report(t.Context(), ledger.Filter{})
	check(t, err)
	same(t, "totals", r.Rows, addUp(calls, ledger.Filter{}, nil))
}

func queue(l *ledger.Ledger, calls []*ledger.Call) {
	for _, c := range calls {
		l.Record(c)
	}
}

// limitPages makes SQLite find its disk full when it would grow beyond that many pages.
func limitPages(t *testing.T, d *db.DB, pages string) {
	check(t, d.Write(t.Context(), func(tx *sql.Tx) error {
		_, err := tx.ExecContext(t.Context(), "PRAGMA max_page_count = "+pages)
		return err
	}))
}

// unwritable returns a folder that cannot be made until the file that is in its way is removed.
func unwritable(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "spool")
	check(t, os.WriteFile(path, nil, 0o600))
	return path
}

func TestCallsAreWrittenUnaskedAndAtClose(t *testing.T) {
	t.Parallel()
	each(t, func(t *testing.T, l *ledger.Ledger, _ *db.DB) {
		calls := recent(5000, time.Hour)
		queue(l, calls[:10])
		testenv.Eventually(t, "the first calls", func() bool { return l.Stats().Written == 10 })
		queue(l, calls[10:])
		check(t, l.Close(context.Background()))
		same(t, "calls, in the database or the spool", l.Stats().Written+l.Stats().Spooled, 5000)
		l.Record(calls[0])
		same(t, "dropped after Close", l.Stats().Dropped, 1)
	})
}

func TestOutageWithARestart(t *testing.T) {
	t.Parallel()
	server, spool, calls := testenv.Postgres(t), t.TempDir(), recent(400, time.Hour)
	d := dbtest.Open(t, server.URL)
	l := open(t, d, spool)
	record(t, l, calls[:100]...)

	server.Stop()
	queue(l, calls[100:200])
	if l.Flush(t.Context()) == nil {
		t.Error("a flush succeeded without a database")
	}
	same(t, "stats", l.Stats(), ledger.Stats{Backlog: 100, Spooled: 100, Written: 100})
	queue(l, calls[200:300])
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	check(t, l.Close(ended))

	// As in an upgrade, two processes share the folder.
	l, other := open(t, d, spool), open(t, d, spool)
	queue(l, calls[300:])
	server.Start()
	testenv.Eventually(t, "both to recover", func() bool {
		files, _ := os.ReadDir(spool)
		return len(files) == 0 && l.Stats().Backlog == 0 && other.Stats().Backlog == 0 && l.Stats().Healthy && other.Stats().Healthy
	})
	holds(t, l, calls)
}

// The first write succeeds after its writer has stopped waiting, and the spooled copy comes back
// even after the calls are pruned.
func TestBatchOfUnknownFateCountsOnce(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		spool, copied, calls := t.TempDir(), t.TempDir(), recent(100, time.Hour)
		l := open(t, d, spool)
		check(t, d.Write(t.Context(), func(tx *sql.Tx) (err error) {
			if d.Dialect() == db.Postgres {
				_, err = tx.ExecContext(t.Context(), `LOCK TABLE ledger_versioned_journal`)
			}
			queue(l, calls)
			testenv.Eventually(t, "the calls to be spooled", func() bool { return l.Stats().Spooled == 100 })
			check(t, os.CopyFS(copied, os.DirFS(spool)))
			return err
		}))
		holds(t, l, calls)
		l.SetRetention(time.Nanosecond)
		check(t, l.Prune(t.Context()))
		check(t, open(t, d, copied).Flush(t.Context()))
		totals(t, l, calls)
	})
}

// overfilled returns a ledger that has had more calls than its memory holds, with no room on any disk.
func overfilled(t *testing.T, d *db.DB, calls []*ledger.Call) (l *ledger.Ledger, full ledger.Stats) {
	limitPages(t, d, "1")
	l = open(t, d, unwritable(t))
	// Recorded, some refusals would wait in summaries, apart from the rows that this is about.
	for _, c := range calls {
		l.Import(c)
	}
	if l.Flush(t.Context()) == nil {
		t.Error("a flush succeeded on a full disk")
	}
	full = l.Stats()
	if full.Healthy || full.Backlog > ledger.MaxHeld || full.Backlog < ledger.MaxHeld/2 || full.Backlog+full.Dropped+full.Written != int64(len(calls)) {
		t.Fatalf("of %d calls: %+v", len(calls), full)
	}
	return l, full
}

// hasAllBut checks that a ledger has recovered, and has stored every call that it does not count as lost.
func hasAllBut(t *testing.T, l *ledger.Ledger, calls int, dropped int64) {
	t.Helper()
	check(t, l.Flush(t.Context()))
	kept := int64(calls) - dropped
	same(t, "stats", l.Stats(), ledger.Stats{Written: kept, Dropped: dropped, Healthy: true})
	r, err := l.Report(t.Context(), ledger.Filter{})
	check(t, err)
	same(t, "calls", r.Totals[0].Calls, kept)
}

func TestFullDiskDropsOnlyWhatMemoryCannotHold(t *testing.T) {
	t.Parallel()
	d, calls := dbtest.SQLite(t), recent(ledger.MaxHeld+10_000, time.Hour)
	l, full := overfilled(t, d, calls)
	limitPages(t, d, "1000000")
	hasAllBut(t, l, len(calls), full.Dropped)
}

func TestABatchThatIsWrittenLateIsNotCountedAsLost(t *testing.T) {
	t.Parallel()
	const late = 5000
	d, calls := dbtest.SQLite(t), recent(ledger.MaxHeld+10_000+late, time.Hour)
	l, full := overfilled(t, d, calls[late:])

	// The write of these is still waiting when the disk gets room, and memory has had none for them.
	check(t, d.Write(t.Context(), func(tx *sql.Tx) error {
		for _, c := range calls[:late] {
			l.Import(c)
		}
		time.Sleep(2 * time.Second)
		_, err := tx.ExecContext(t.Context(), "PRAGMA max_page_count = 1000000")
		return err
	}))
	_ = l.Flush(t.Context()) // It fails if some of those are lost.
	dropped := l.Stats().Dropped
	if dropped > full.Dropped+late {
		t.Errorf("%d calls were lost, and then %d of %d more", full.Dropped, dropped-full.Dropped, late)
	}
	hasAllBut(t, l, len(calls), dropped)
}

func TestCloseSavesWhatIsInMemoryOrSaysItIsLost(t *testing.T) {
	t.Parallel()
	d, calls, spool := dbtest.SQLite(t), recent(500, time.Hour), unwritable(t)
	limitPages(t, d, "1")
	loser, saver := open(t, d, spool), open(t, d, spool)
	queue(loser, calls)
	queue(saver, calls)
	if saver.Flush(t.Context()) == nil || loser.Close(t.Context()) == nil || loser.Stats().Dropped == 0 {
		t.Errorf("the loss went unreported: %+v", loser.Stats())
	}
	check(t, os.Remove(spool))
	check(t, saver.Close(t.Context()))

	limitPages(t, d, "1000000")
	check(t, os.WriteFile(filepath.Join(spool, "1-1-7.json"), []byte(`[{"request_id": "cut sh`), 0o600))
	l := open(t, d, spool)
	holds(t, l, calls)
	same(t, "dropped with the damaged file", l.Stats().Dropped, 7)
}

func TestReplicasWriteTogether(t *testing.T) {
	t.Parallel()
	dbtest.EachURL(t, func(t *testing.T, url string) {
		const replicas = 4
		calls := recent(4000, time.Hour)
		var wg sync.WaitGroup
		for first := range replicas {
			l := open(t, dbtest.Open(t, url), "")
			wg.Go(func() {
				for i := first; i < len(calls); i += replicas {
					l.Record(calls[i])
					if i/replicas%100 < 99 {
						continue
					}
					for _, step := range []func(context.Context) error{l.Flush, l.Fold} {
						if err := step(t.Context()); err != nil {
							t.Error(err)
						}
					}
				}
			})
		}
		wg.Wait()
		holds(t, open(t, dbtest.Open(t, url), ""), calls)
	})
}

func TestLedgerMovesToPostgreSQL(t *testing.T) {
	t.Parallel()
	from, to, calls := dbtest.SQLite(t), dbtest.Open(t, dbtest.PostgresURL(t)), recent(600, time.Hour)
	l := open(t, from, "")
	record(t, l, calls[:200]...)
	check(t, l.Fold(t.Context()))
	record(t, l, calls[200:400]...)
	_, err := db.Copy(t.Context(), from, to)
	check(t, err)
	l = open(t, to, "")
	record(t, l, calls[400:]...)
	holds(t, l, calls)
}

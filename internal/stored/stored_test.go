package stored

import (
	"database/sql"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/catalog/catalogtest"
	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/db/dbtest"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const accounts = `
endpoints:
  - {name: east, model: m, url: "https://east.example/a", upstream_key: east-key}
  - {name: east-too, model: m, url: "https://east.example/b", upstream_key: east-key}
  - {name: east-small, model: small, url: "https://east.example", upstream_key: east-key}
  - {name: other-key, model: m, url: "https://east.example", upstream_key: other-key}
  - {name: other-project, model: m, url: "https://east.example", upstream_key: east-key, headers: {OpenAI-Project: p}}
  - {name: west, model: m, url: "https://west.example", upstream_key: east-key, account: contoso}
  - {name: west-too, model: m, url: "https://north.example", account: contoso}
users: [{name: ana}, {name: bob}]`

// world is a process with a fake clock.
type world struct {
	*Store
	t       *testing.T
	db      *db.DB
	catalog *catalog.Catalog
	options Options
	days    *atomic.Int64
}

func newWorld(t *testing.T, database *db.DB, shared bool) *world {
	w := &world{t: t, db: database, catalog: catalogtest.Build(t, accounts), days: &atomic.Int64{}}
	days := w.days
	now := func() time.Time { return time.Date(2027, 1, 1+int(days.Load()), 0, 0, 0, 0, time.UTC) }
	w.options = Options{Dir: t.TempDir(), Shared: shared, Now: now}
	w.start()
	t.Cleanup(func() { w.must(w.Close()) })
	return w
}

func (w *world) start() {
	w.Store = Open(w.t.Context(), w.db, w.options)
	w.longestWait = time.Minute
}

func (w *world) restart() {
	w.must(w.Close())
	w.start()
}

// stopWorkers leaves all that comes afterwards in memory and in the journal.
func (w *world) stopWorkers() {
	w.stop()
	w.workers.Wait()
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) exec(statement string) {
	w.must(w.db.Write(w.t.Context(), func(tx *sql.Tx) error {
		_, err := tx.ExecContext(w.t.Context(), statement)
		return err
	}))
}

func (w *world) breakDatabase() { w.exec(`ALTER TABLE stored_ids RENAME TO away`) }
func (w *world) mendDatabase()  { w.exec(`ALTER TABLE away RENAME TO stored_ids`) }

func (w *world) states(fields string) []llmapi.State {
	route, _ := llmapi.Match(http.MethodPost, "/v1/responses")
	request, err := llmapi.Parse(route, []byte(`{"model":"s",`+fields+`}`))
	if err != nil {
		w.t.Fatal(err)
	}
	return request.States
}

func response(id string) string { return `"previous_response_id":"` + id + `"` }

func reasoning(text string) string {
	return `"input":[{"type":"reasoning","encrypted_content":"` + text + `"}]`
}

func (w *world) maker(user, endpoint string) Maker {
	return Maker{Catalog: w.catalog, Caller: w.catalog.Principals["user:"+user], Endpoint: w.catalog.Endpoints[endpoint], Seed: 7}
}

func (w *world) makes(user, endpoint, fields string) {
	w.Keep(w.maker(user, endpoint), w.states(fields), nil)
}

// makesInVain is makes where the database will not take the record.
func (w *world) makesInVain(user, endpoint, fields string) {
	w.longestWait = 0
	w.makes(user, endpoint, fields)
	w.longestWait = time.Minute
}

func (w *world) check(user, fields string) (*Claims, *llmapi.Error) {
	return w.Check(w.catalog, w.catalog.Principals["user:"+user], w.states(fields))
}

const anywhere, atEast = "anywhere", "east east-small east-too"

// verdict returns the code of a call's refusal, or else the endpoints that can take it as it is.
func (w *world) verdict(user, fields string) string {
	claims, err := w.check(user, fields)
	if err != nil {
		return err.Code
	}
	var names []string
	for name, e := range w.catalog.Endpoints {
		if claims.Allows(e) && !claims.HasForeign(e) {
			names = append(names, name)
		}
	}
	if len(names) == len(w.catalog.Endpoints) {
		return anywhere
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func (w *world) expect(user, fields, want string) {
	w.t.Helper()
	if got := w.verdict(user, fields); got != want {
		w.t.Errorf("%s with %.80s: got %q, want %q", user, fields, got, want)
	}
}

func TestStateFollowsItsAccountAndItsOwnerOnEveryReplica(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		one, other := newWorld(t, d, true), newWorld(t, d, true)
		one.makes("ana", "east", response("r1"))
		one.makes("ana", "west", response("r2"))
		one.makes("ana", "east", reasoning("e1"))
		for _, w := range []*world{other, one} {
			w.expect("ana", response("r1"), atEast)
			w.expect("ana", response("r2"), "west west-too")
			w.expect("ana", response("r1")+`,"input":[{"id":"r2"}]`, "")
			w.expect("ana", reasoning("e1"), "east east-too")
			w.expect("bob", response("r1"), llmapi.CodeResponseNotFound)
			w.expect("bob", `"store":false,"input":[{"id":"r1","content":"Hi"}]`, llmapi.CodeStateNotFound)
			w.expect("bob", reasoning("e1"), "")
			w.expect("bob", response("unseen")+","+reasoning("unseen"), anywhere)
		}
		if claims, _ := other.check("ana", response("r1")); claims.Seed != 7 {
			t.Errorf("the follow-up's seed is %d", claims.Seed)
		}

		// More than one query's worth of ids must not hide the last.
		other.expect("bob", `"input":[`+strings.Repeat(`{"id":"unseen"},`, 3*keysPerQuery)+`{"id":"r1"}]`, llmapi.CodeStateNotFound)
	})
}

func TestAServerMayRepeatItsIDs(t *testing.T) {
	w := newWorld(t, dbtest.SQLite(t), false)
	w.makes("ana", "east", response("1"))
	w.makes("bob", "west", response("1"))
	w.restart()
	w.expect("ana", response("1"), atEast)
	w.expect("bob", response("1"), "west west-too")
}

func TestAFileStaysEverybodysAndAConversationDoesNot(t *testing.T) {
	const file, conversation = `"tools":[{"file_ids":["f"]}]`, `"conversation":"c"`
	w := newWorld(t, dbtest.SQLite(t), false)
	claims, _ := w.check("ana", file+","+conversation)
	w.Keep(w.maker("ana", "east"), nil, claims.Unseen())
	for range 2 {
		w.expect("ana", file, atEast)
		w.expect("ana", conversation, atEast)
		w.expect("bob", file, anywhere)
		w.expect("bob", conversation, llmapi.CodeStateNotFound)
		w.restart()
	}
}

func TestNobodyTakesASharedFileByNamingItAsAConversation(t *testing.T) {
	w := newWorld(t, dbtest.SQLite(t), false)
	claims, _ := w.check("bob", `"conversation":"shared"`)
	w.Keep(w.maker("bob", "west"), w.states(response("shared")), claims.Unseen())
	for _, fields := range []string{
		`"tools":[{"file_ids":["shared"]}]`, `"tools":[{"vector_store_ids":["shared"]}]`, `"prompt":{"id":"shared"}`,
	} {
		w.expect("ana", fields, anywhere)
	}
}

func TestEditsDoNotStrandStateOrHandItOn(t *testing.T) {
	w := newWorld(t, dbtest.SQLite(t), false)
	w.makes("ana", "east", response("r"))
	for _, edited := range []string{
		strings.Replace(accounts, "east-key", "new-key", 1),
		strings.ReplaceAll(accounts, "east-key", "new-key"),
	} {
		w.catalog = catalogtest.Build(t, edited)
		w.expect("ana", response("r"), atEast)
	}
	w.catalog = catalogtest.Build(t, strings.Replace(accounts, "name: east,", "name: renamed,", 1))
	w.expect("ana", response("r"), "east-small east-too renamed")

	w.catalog.Since = map[string]time.Time{"user:ana": w.now()}
	w.expect("ana", response("r"), llmapi.CodeResponseNotFound)
}

func TestOwnershipSurvivesAKill(t *testing.T) {
	w := newWorld(t, dbtest.SQLite(t), false)
	w.stopWorkers()
	w.makes("ana", "east", response("r"))
	_, err := w.journal.file.WriteAt([]byte("half a record"), w.journal.size)
	w.must(err)
	w.must(w.journal.close())

	w.start()
	w.expect("bob", response("r"), llmapi.CodeResponseNotFound)
	w.expect("ana", response("r"), atEast)
	if left, _ := os.ReadDir(w.options.Dir); len(left) > 0 {
		t.Errorf("the folder still has %v", left)
	}
}

func TestAnOutageLetsNoUnknownIDThrough(t *testing.T) {
	w := newWorld(t, dbtest.SQLite(t), true)
	w.makes("ana", "east", response("before"))
	w.restart()
	w.breakDatabase()
	w.makesInVain("ana", "east", response("during"))

	w.expect("ana", response("during"), atEast)
	w.expect("bob", response("during"), llmapi.CodeResponseNotFound)
	w.expect("bob", response("before"), llmapi.CodeStateUnavailable)
	w.expect("ana", reasoning("unknown"), "")
	if stats := w.Stats(); stats.Backlog != 1 || stats.FailedLookups == 0 {
		t.Errorf("the figures are %+v", stats)
	}

	w.restart()
	w.mendDatabase()
	testenv.Eventually(t, "the journal to be stored", func() bool {
		return w.verdict("ana", response("during")) == atEast
	})
	w.stopWorkers()
	w.flush(t.Context())
	w.probe(t.Context())
	w.days.Add(1)
	w.expect("ana", response("unseen"), anywhere)
	newWorld(t, w.db, true).expect("bob", response("during"), llmapi.CodeResponseNotFound)
}

func TestAfterAnOutageNoIDCountsAsUnseenWhileOthersCatchUp(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		behind, idle := newWorld(t, d, true), newWorld(t, d, true)
		behind.stopWorkers()
		idle.stopWorkers()
		idle.probe(t.Context())
		idle.expect("bob", response("unseen"), anywhere)

		behind.breakDatabase()
		behind.makesInVain("ana", "east", response("during"))
		idle.probe(t.Context())
		behind.mendDatabase()
		idle.expect("bob", response("during"), llmapi.CodeStateUnavailable)
		idle.probe(t.Context())
		idle.expect("bob", response("during"), llmapi.CodeStateUnavailable)

		behind.flush(t.Context())
		idle.expect("bob", response("during"), llmapi.CodeResponseNotFound)
		idle.expect("ana", response("during"), atEast)
		idle.days.Add(1)
		idle.expect("bob", response("unseen"), anywhere)
	})
}

func TestAnAnswerWaitsOutABriefOutage(t *testing.T) {
	w := newWorld(t, dbtest.SQLite(t), true)
	other := newWorld(t, w.db, true)
	w.breakDatabase()
	var mending sync.WaitGroup
	defer mending.Wait()
	mending.Go(func() {
		testenv.Eventually(t, "a write to fail", func() bool { return w.outages.mayHideRecords(w.now()) })
		w.mendDatabase()
	})
	w.makes("ana", "east", response("r"))
	other.expect("bob", response("r"), llmapi.CodeResponseNotFound)
}

func TestAFloodPushesOutNobodysOwnership(t *testing.T) {
	w := newWorld(t, dbtest.SQLite(t), false)
	w.stopWorkers()
	w.recent.Resize(10)
	w.makes("ana", "east", response("r"))
	// This stands for a batch that has filled while the database took no writes.
	w.open.size = maxBatch
	for i := range 20 {
		w.makes("bob", "east", response(fmt.Sprint("flood", i)))
	}
	w.expect("bob", response("r"), llmapi.CodeStateUnavailable)

	if !w.flush(t.Context()) {
		t.Fatal("the flush failed")
	}
	w.expect("bob", response("r"), llmapi.CodeResponseNotFound)
	w.expect("ana", response("r"), atEast)
}

func TestRecordsLastFromTheirLastUse(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		w := newWorld(t, d, true)
		w.makes("ana", "east", response("used")+`,"input":[{"id":"unused"}],"conversation":"c"`)
		for range 3 {
			w.days.Add(30)
			w.expect("ana", response("used"), atEast)
		}
		w.restart()
		w.must(w.table.prune(t.Context(), w.now()))

		w.expect("bob", response("used"), llmapi.CodeResponseNotFound)
		w.expect("bob", `"conversation":"c"`, llmapi.CodeStateNotFound)
		w.expect("bob", response("unused"), anywhere)
		var rows int
		w.must(d.QueryRowContext(t.Context(), `SELECT count(*) FROM stored_ids`).Scan(&rows))
		if rows != 2 {
			t.Errorf("%d rows are left", rows)
		}
	})
}

func TestRecordsMoveToPostgres(t *testing.T) {
	from, to := dbtest.SQLite(t), dbtest.Open(t, dbtest.PostgresURL(t))
	newWorld(t, from, true).makes("ana", "east", response("r"))
	_, err := db.Copy(t.Context(), from, to)
	w := newWorld(t, to, true)
	w.must(err)
	w.expect("ana", response("r"), atEast)
	w.expect("bob", response("r"), llmapi.CodeResponseNotFound)
}

func TestTheJournalStaysSmall(t *testing.T) {
	w := newWorld(t, dbtest.SQLite(t), true)
	states := make([]llmapi.State, journalSize/recordSize+1)
	for i := range states {
		copy(states[i].Key[:], fmt.Sprint(i))
	}
	w.Keep(w.maker("ana", "east"), states, nil)
	testenv.Eventually(t, "the journal to be removed", func() bool {
		left, _ := listJournals(w.options.Dir)
		return len(left) == 0
	})
}

// A release must read what the last one left. If this fails, a hash or the journal's format has changed.
func TestRecordsKeepTheirForm(t *testing.T) {
	const journaled = "c9d0036bed6744bcdf692fc980d8717de2d09c1e0652c9c7bead0ca03df5b2be" +
		"ee7d3f350561efcbba2e567083a2b2e8000000000000000701000000006b651100"
	w := newWorld(t, dbtest.SQLite(t), false)
	data, err := hex.DecodeString(journaled)
	w.must(err)
	w.must(os.WriteFile(filepath.Join(w.options.Dir, "earlier.v1"), data, 0o600))
	w.restart()
	w.catalog = catalogtest.Build(t, strings.ReplaceAll(accounts, "east-key", "new-key"))
	w.expect("ana", reasoning("sealed"), "east east-too")
	w.catalog = catalogtest.Build(t, strings.Replace(accounts, "name: east,", "name: renamed,", 1))
	w.expect("ana", reasoning("sealed"), "east-too renamed")
}

func TestASuccessorFindsTheIdsFromJustBeforeItTookOver(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		old, successor := newWorld(t, d, false), newWorld(t, d, false)
		old.makes("ana", "east", response("r1"))
		old.Share()
		successor.expect("ana", response("r1"), atEast)
	})
}

// Package outage tells the operator of the lane failures that only they can mend: faults of the gateway's
// account, and servers that cannot be reached. It logs them at a bounded rate, and remembers which accounts
// still fail, for alerts. It is given nothing that a provider or a caller wrote in a message.
package outage

import (
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/syncmap"
)

const (
	// logInterval is the least time between two lines for one lane and cause.
	logInterval = time.Minute
	// Memory is how long a failure counts on a lane that no call has tried since.
	Memory = 15 * time.Minute
	// unexplainedInARow is how many faults that name no cause it takes to blame the account.
	unexplainedInARow = 3
)

// Account is a run of faults of one lane's account, with no answer since it began.
type Account struct {
	Lane *catalog.Lane
	// Fault and Status are those of the last attempt.
	Fault  guard.Fault
	Status int
	// Attempts counts those that failed, from Since to Last.
	Attempts    int
	Since, Last time.Time
}

func (a Account) isEstablished() bool {
	return !a.Fault.IsUnexplained() || a.Attempts >= unexplainedInARow
}

// Tracker is one process's record of outages. It is safe for concurrent use.
type Tracker struct {
	log *slog.Logger
	// accounts is keyed by lane id. A healthy lane has no entry.
	accounts syncmap.Map[string, Account]

	mu    sync.Mutex
	lines map[topic]line
}

// topic is what a line of the log is about.
type topic struct{ lane, cause string }

// line is when a topic was last logged, and how many failures have gone unlogged since.
type line struct {
	at       time.Time
	unlogged int
}

// NewTracker returns a Tracker that writes to log.
func NewTracker(log *slog.Logger) *Tracker {
	return &Tracker{log: log, accounts: syncmap.New[string, Account](), lines: map[topic]line{}}
}

// AccountFailed notes an attempt that ended in a fault of the account, with the provider's status.
func (t *Tracker) AccountFailed(now time.Time, lane *catalog.Lane, fault guard.Fault, status int) {
	t.accounts.Compute(lane.ID, func(a Account, found bool) (Account, xsync.ComputeOp) {
		if !found {
			a = Account{Lane: lane, Since: now}
		}
		a.Fault, a.Status, a.Last = fault, status, now
		a.Attempts++
		return a, xsync.UpdateOp
	})
	t.warn(now, "a provider refused the gateway's account", topic{lane.ID, string(fault)}, "status", status)
}

// Unreachable notes an attempt on the lane with the given id that got no answer. detail is Envoy's, and may be empty.
func (t *Tracker) Unreachable(now time.Time, lane, cause, detail string) {
	t.warn(now, "a lane gave no answer", topic{lane, cause}, "detail", detail)
}

// Answered notes that lane has served a call, which ends any outage of its account.
func (t *Tracker) Answered(lane *catalog.Lane) {
	if t.AccountIsFailing(lane) {
		t.accounts.Delete(lane.ID)
	}
}

// AccountIsFailing reports whether lane has had a fault of its account, and no answer since.
func (t *Tracker) AccountIsFailing(lane *catalog.Lane) bool {
	_, found := t.accounts.Load(lane.ID)
	return found
}

// Accounts returns those that are failing at now, in the order of their lanes' ids. Call it now and
// then, since it also forgets what is older than Memory.
func (t *Tracker) Accounts(now time.Time) (failing []Account) {
	for id, a := range t.accounts.All() {
		if now.Sub(a.Last) > Memory {
			t.accounts.Delete(id)
		} else if a.isEstablished() {
			failing = append(failing, a)
		}
	}
	slices.SortFunc(failing, func(a, b Account) int { return strings.Compare(a.Lane.ID, b.Lane.ID) })

	t.mu.Lock()
	defer t.mu.Unlock()
	for about, last := range t.lines {
		if now.Sub(last.at) > Memory {
			delete(t.lines, about)
		}
	}
	return failing
}

func (t *Tracker) warn(now time.Time, message string, about topic, key string, value any) {
	failures, due := t.count(now, about)
	if due {
		t.log.Warn(message, "lane", about.lane, "cause", about.cause, key, value, "failures", failures)
	}
}

// count adds a failure. If a line is due, it returns how many failures that line stands for.
func (t *Tracker) count(now time.Time, about topic) (failures int, due bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	last := t.lines[about]
	last.unlogged++
	if now.Sub(last.at) < logInterval {
		t.lines[about] = last
		return 0, false
	}
	t.lines[about] = line{at: now}
	return last.unlogged, true
}

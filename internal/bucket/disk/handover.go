package disk

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spillway-gateway/spillway/internal/bucket"
)

// reportTimeout is how long a process may write no report before it counts as killed.
const reportTimeout = 5 * time.Second

// Handover keeps limits and budgets whole while one process takes over from another. Each process reports, in a
// file of its own, what its calls have charged and hold. A successor follows the reports that it found
// at its start, until their writers have gone. It is for one goroutine.
type Handover struct {
	path    string
	buckets *bucket.Set
	// predecessors has what was last taken in from each report, by its path.
	predecessors map[string]map[bucket.Key]bucket.Account
	// earlier has the path of each report that was there at the start.
	earlier map[string]bool
}

// NewHandover returns a Handover that reports in folder. With takingOver it adopts the holds of the
// processes that run already, whose earlier charges are in the saved levels.
func NewHandover(now time.Time, folder string, buckets *bucket.Set, takingOver bool) *Handover {
	h := &Handover{
		path: filepath.Join(folder, rand.Text()), buckets: buckets,
		predecessors: map[string]map[bucket.Key]bucket.Account{}, earlier: map[string]bool{},
	}
	files, _ := os.ReadDir(folder) // Without the folder there is no predecessor.
	for _, file := range files {
		path := filepath.Join(folder, file.Name())
		if !takingOver {
			_ = os.Remove(path) // One that stays is too old to count.
			continue
		}
		if filepath.Ext(path) != "" {
			continue
		}
		accounts, _ := readReport(now, path)
		for key, account := range accounts {
			account.Held = 0
			accounts[key] = account
		}
		h.predecessors[path], h.earlier[path] = accounts, true
	}
	h.follow(now)
	return h
}

// Sync takes in what the predecessors have done, and writes this process's report.
func (h *Handover) Sync(now time.Time) error {
	h.follow(now)
	report, err := json.Marshal(h.buckets.Accounts())
	if err != nil {
		return err
	}
	err = errors.Join(os.MkdirAll(filepath.Dir(h.path), 0o700), os.WriteFile(h.path+".new", report, 0o600))
	if err != nil {
		return err
	}
	return os.Rename(h.path+".new", h.path)
}

// HasSuccessor reports whether a later process is running. That one's levels count the calls of both, so they
// are the ones to be saved.
func (h *Handover) HasSuccessor(now time.Time) bool {
	folder := filepath.Dir(h.path)
	files, _ := os.ReadDir(folder) // Without the folder there is no successor.
	return slices.ContainsFunc(files, func(file fs.DirEntry) bool {
		path := filepath.Join(folder, file.Name())
		if path == h.path || h.earlier[path] || filepath.Ext(path) != "" {
			return false
		}
		info, err := file.Info()
		return err == nil && isRecent(now, info)
	})
}

func isRecent(now time.Time, report fs.FileInfo) bool {
	return now.Sub(report.ModTime()) < reportTimeout
}

func (h *Handover) follow(now time.Time) {
	for path, before := range h.predecessors {
		accounts, alive := readReport(now, path)
		for key, account := range before {
			if _, listed := accounts[key]; !listed {
				account.Held = 0
				accounts[key] = account
			}
		}
		for key, account := range accounts {
			h.buckets.Adopt(now.UnixNano(), before[key], account)
		}
		h.predecessors[path] = accounts
		if !alive {
			delete(h.predecessors, path)
			_ = os.Remove(path) // One that stays is too old to count.
		}
	}
}

// readReport returns a process's accounts. One that has gone holds nothing.
func readReport(now time.Time, path string) (accounts map[bucket.Key]bucket.Account, alive bool) {
	accounts = map[bucket.Key]bucket.Account{}
	info, statErr := os.Stat(path)
	report, readErr := os.ReadFile(path)
	var list []bucket.Account
	if errors.Join(statErr, readErr, json.Unmarshal(report, &list)) != nil {
		return accounts, false
	}
	alive = isRecent(now, info)
	for _, account := range list {
		if !alive {
			account.Held = 0
		}
		accounts[account.Key] = account
	}
	return accounts, alive
}

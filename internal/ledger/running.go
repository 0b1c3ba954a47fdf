package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"

	"github.com/spillway-gateway/spillway/internal/durable"
)

const (
	runningPrefix, runningSuffix = "running-", ".jsonl"
	lockSuffix                   = ".lock"
	// The file is written anew when it is runningGrowth times the size of the rows that still count, beyond runningSlack.
	runningGrowth, runningSlack = 4, 1 << 20
)

// A runningLine is one line of the file. The last line of a call counts. It has no row once the call has been recorded.
type runningLine struct {
	ID  string `json:"id"`
	Row *Call  `json:"row,omitempty"`
}

// runningCalls keeps a provisional row for each call that is under way, in a file that outlasts a killed process.
// The process holds a lock beside the file, by which others know that it lives. See also abandoned.go.
type runningCalls struct {
	mu sync.Mutex
	// noted has the calls that have had a provisional row and no real one. changes are yet to be saved, and
	// are nil for a call that has been recorded.
	noted   map[string]bool
	changes map[string]*Call

	// The rest is the writer's. lines has each call's last line, and size is their sum.
	path  string
	lock  *flock.Flock
	lines map[string][]byte
	size  int
	// file is nil until the first save, and after one that failed. written is its length.
	file    *os.File
	written int
}

// newRunningCalls returns nil, which keeps nothing, if dir is empty.
func newRunningCalls(dir string) *runningCalls {
	if dir == "" {
		return nil
	}
	path := filepath.Join(dir, fmt.Sprint(runningPrefix, rand.Int64(), runningSuffix))
	return &runningCalls{
		noted: map[string]bool{}, changes: map[string]*Call{},
		path: path, lock: flock.New(path + lockSuffix), lines: map[string][]byte{},
	}
}

func (r *runningCalls) note(c *Call) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.noted[c.RequestID], r.changes[c.RequestID] = true, new(*c)
}

func (r *runningCalls) end(id string) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.noted[id] {
		delete(r.noted, id)
		r.changes[id] = nil
	}
}

func (r *runningCalls) takeChanges() (changes map[string]*Call) {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.changes) > 0 {
		changes, r.changes = r.changes, map[string]*Call{}
	}
	return changes
}

// save adds changes to the file. After a failure, the next save writes all that is missing.
func (r *runningCalls) save(changes map[string]*Call) error {
	added, err := r.apply(changes)
	if err != nil {
		return errors.Join(err, r.discard())
	}
	if r.file == nil || r.written > runningGrowth*r.size+runningSlack {
		return r.rewrite()
	}
	// This needs no sync, since the system keeps what a killed process wrote.
	_, err = r.file.Write(added)
	r.written += len(added)
	if err != nil {
		return errors.Join(err, r.discard())
	}
	return nil
}

// apply brings lines up to date, and returns those that are new.
func (r *runningCalls) apply(changes map[string]*Call) (added []byte, err error) {
	for id, row := range changes {
		if row != nil {
			clean(row)
		}
		line, encodeErr := json.Marshal(runningLine{id, row})
		if encodeErr != nil {
			err = encodeErr
			continue
		}
		line = append(line, '\n')
		added = append(added, line...)
		r.size -= len(r.lines[id])
		delete(r.lines, id)
		if row != nil {
			r.lines[id] = line
			r.size += len(line)
		}
	}
	return added, err
}

func (r *runningCalls) rewrite() error {
	if err := os.MkdirAll(filepath.Dir(r.path), 0o700); err != nil {
		return err
	}
	// The lock comes before the file, so that nobody takes that for a dead process's.
	if err := r.lock.Lock(); err != nil {
		return err
	}
	if err := durable.WriteFile(r.path, bytes.Join(slices.Collect(maps.Values(r.lines)), nil)); err != nil {
		return errors.Join(err, r.discard())
	}
	r.closeFile()
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_APPEND, 0)
	r.file, r.written = file, r.size
	return err
}

// discard removes a file that is out of date, and so may list calls that have been recorded.
func (r *runningCalls) discard() error {
	r.closeFile()
	return unlessGone(os.Remove(r.path))
}

func (r *runningCalls) closeFile() {
	if r.file != nil {
		_ = r.file.Close() // Each write has reported its own failure.
		r.file = nil
	}
}

// close leaves the file behind only if some call was never recorded.
func (r *runningCalls) close() error {
	if r == nil || !r.lock.Locked() {
		return nil
	}
	r.closeFile()
	if len(r.lines) > 0 {
		return r.lock.Unlock()
	}
	return removeRunningFile(r.path, r.lock)
}

func removeRunningFile(path string, lock *flock.Flock) error {
	return errors.Join(unlessGone(os.Remove(path)), unlessGone(os.Remove(lock.Path())), lock.Unlock())
}

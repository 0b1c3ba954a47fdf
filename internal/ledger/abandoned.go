package ledger

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// adoptAbandoned spools the provisional rows that killed processes have left. One of those may have been stored
// with its real row just before. That row wins: it is in the database or earlier in the spool, under the same key.
func (l *Ledger) adoptAbandoned() {
	entries, _ := os.ReadDir(l.spool.dir) // There is no folder until something needs one.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), runningPrefix) || !strings.HasSuffix(entry.Name(), runningSuffix) {
			continue
		}
		// A file that fails stays, and the replayer's next turn tries it again.
		if calls, err := l.adopt(filepath.Join(l.spool.dir, entry.Name())); err == nil && calls > 0 {
			l.log.Warn("a process was killed while calls ran; the ledger has them as cut, with what was seen of them", "calls", calls)
		}
	}
}

// adopt leaves the file of a process that lives.
func (l *Ledger) adopt(path string) (calls int, err error) {
	lock := flock.New(path + lockSuffix)
	if isFree, err := lock.TryLock(); !isFree {
		return 0, err
	}
	defer func() { _ = lock.Unlock() }()
	text, err := os.ReadFile(path)
	if unlessGone(err) != nil {
		return 0, err
	}
	all := provisionalRows(text)
	for records := range slices.Chunk(all, batchSize) {
		if err := l.spool.put(&batch{id: rand.Int64(), records: records}); err != nil {
			return 0, err
		}
	}
	return len(all), removeRunningFile(path, lock)
}

// provisionalRows reads a file of runningCalls. It skips a damaged line, such as a power cut may leave.
func provisionalRows(text []byte) []record {
	rows := map[string]record{}
	for encoded := range bytes.Lines(text) {
		var line runningLine
		switch err := json.Unmarshal(encoded, &line); {
		case err != nil:
		case line.Row == nil:
			delete(rows, line.ID)
		default:
			rows[line.ID] = record{Call: *line.Row}
		}
	}
	return slices.Collect(maps.Values(rows))
}

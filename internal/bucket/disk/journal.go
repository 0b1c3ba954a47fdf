// Package disk keeps a process's buckets in a file, so that they outlast it. It knows nothing of
// what the buckets limit.
//
// The file is a header and a gob stream of batches: every bucket, and then those that were used since
// the batch before. The header is updated after each batch, so what a killed process left of its last
// one lies beyond the stated length, and anything else that is missing or changed is damage.
package disk

import (
	"encoding/gob"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/spillway-gateway/spillway/internal/bucket"
)

// savedBucket is one entry of a batch. The names of its fields, and of theirs, are part of the file's format.
type savedBucket struct {
	Key   bucket.Key
	State bucket.State
}

// Journal saves buckets. It is for one goroutine.
type Journal struct {
	path    string
	buckets *bucket.Set

	// file is nil until the first Save, and after one that failed.
	file    *os.File
	header  header
	encoder *gob.Encoder
	batch   []savedBucket
	// saved is when Save last ran, and written how many buckets the file holds.
	saved   time.Time
	written int
}

// NewJournal returns a Journal whose first Save replaces the file at path.
func NewJournal(path string, buckets *bucket.Set) *Journal {
	return &Journal{path: path, buckets: buckets}
}

const (
	// overlap covers a call that read the clock before one Save and reached its bucket after it.
	overlap = 500 * time.Millisecond
	// The file is written anew when it holds growth times as many buckets as there are, beyond slack.
	growth, slack = 4, 10_000
	batchSize     = 4096
)

// Save writes the buckets that were used since the last Save. Appending needs no sync, since the
// system keeps what a killed process wrote.
func (j *Journal) Save(now time.Time) (err error) {
	j.collect(j.saved.Add(-overlap).UnixNano())
	clockWentBack := now.Before(j.saved)
	overgrown := j.written > growth*j.buckets.Len()+slack
	if !j.holdsPath() || clockWentBack || overgrown {
		err = j.rewrite()
	} else if len(j.batch) > 0 {
		err = j.write()
	}
	j.saved = now.Round(0)
	if err != nil {
		return errors.Join(err, j.Close())
	}
	return nil
}

// holdsPath is false after a process that took over, or only tried to start, has put its file there.
func (j *Journal) holdsPath() bool {
	if j.file == nil {
		return false
	}
	own, ownErr := j.file.Stat()
	there, err := os.Stat(j.path)
	return ownErr == nil && err == nil && os.SameFile(own, there)
}

// collect copies the buckets used since the given time, so that no lock is held during a write.
func (j *Journal) collect(since int64) {
	j.batch = j.batch[:0]
	for key, state := range j.buckets.UsedSince(since) {
		j.batch = append(j.batch, savedBucket{key, state})
	}
}

func (j *Journal) write() error {
	j.written += len(j.batch)
	for batch := range slices.Chunk(j.batch, batchSize) {
		if err := j.encoder.Encode(batch); err != nil {
			return err
		}
	}
	_, err := j.file.WriteAt(j.header.encode(), 0)
	return err
}

func (j *Journal) rewrite() (err error) {
	lock := flock.New(j.path + lockSuffix)
	defer func() { _ = lock.Unlock() }()
	if err := errors.Join(j.Close(), lock.Lock()); err != nil {
		return err
	}
	j.file, err = os.OpenFile(j.path+".new", os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	body := io.NewOffsetWriter(j.file, int64(headerSize))
	j.header, j.written = header{}, 0
	j.encoder = gob.NewEncoder(io.MultiWriter(body, &j.header))
	j.collect(0)
	if err := errors.Join(j.write(), j.file.Sync()); err != nil {
		return err
	}
	if err := os.Rename(j.path+".new", j.path); err != nil {
		return err
	}
	return os.WriteFile(j.path+lockSuffix, []byte(magic), 0o600)
}

// Close closes the file without saving.
func (j *Journal) Close() error {
	f := j.file
	if f == nil {
		return nil
	}
	j.file = nil
	return f.Close()
}

package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/bucket"
	"github.com/spillway-gateway/spillway/internal/bucket/disk"
	"github.com/spillway-gateway/spillway/internal/bucket/shared"
	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/stored"
)

// storage is what outlasts the process: the database, the ledger and the ids of stored state in it, and the buckets.
type storage struct {
	db      *db.DB
	ledger  *ledger.Ledger
	states  *stored.Store
	buckets buckets
	// engine decides on those buckets.
	engine *admission.Engine
}

func openStorage(ctx context.Context, life *lifecycle, opts Options) (*storage, error) {
	if err := lockDataFolder(life, opts); err != nil {
		return nil, err
	}
	database, err := openDatabase(ctx, life, opts)
	if err != nil {
		return nil, err
	}
	calls := openLedger(life, opts, database)
	states := openStates(ctx, life, opts, database)
	const sweepEvery = time.Minute
	counters, err := openBuckets(ctx, life, opts.Counters, sweepEvery, opts.Log)
	if err != nil {
		return nil, err
	}
	if counters.local != nil {
		if err := persistLevels(life, opts, counters.local); err != nil {
			return nil, err
		}
	}
	engine := admission.New(counters.inUse())
	life.every(sweepEvery, func(context.Context) { engine.Sweep(time.Now()) })
	return &storage{db: database, ledger: calls, states: states, buckets: counters, engine: engine}, nil
}

func openDatabase(ctx context.Context, life *lifecycle, opts Options) (*db.DB, error) {
	database, err := db.OpenWithoutMigrating(opts.DatabaseURL())
	if err != nil {
		return nil, err
	}
	life.onStop(database.Close)
	// The lock comes first, so that a gateway that is refused does not migrate the database of one that runs.
	if err := lockDatabase(life, opts, database); err != nil {
		return nil, err
	}
	return database, database.Migrate(ctx)
}

func openLedger(life *lifecycle, opts Options, database *db.DB) *ledger.Ledger {
	l := ledger.Open(database, ledger.Options{Log: opts.Log, SpoolDir: filepath.Join(opts.Data, "spool")})
	life.onStop(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		return l.Close(ctx)
	})
	return l
}

func openStates(ctx context.Context, life *lifecycle, opts Options, database *db.DB) *stored.Store {
	// The locks keep a SQLite database to one gateway, unless there is a counter store.
	isShared := database.Dialect() == db.Postgres || opts.Counters != ""
	dir := filepath.Join(opts.Data, "ids")
	states := stored.Open(ctx, database, stored.Options{Dir: dir, Shared: isShared, Log: opts.Log})
	life.onStop(states.Close)
	return states
}

// buckets are either in this process's memory or in a fleet's counter store. The other field is nil.
type buckets struct {
	local *bucket.Set
	fleet *shared.Buckets
}

func (b buckets) inUse() admission.Buckets {
	if b.fleet != nil {
		return b.fleet
	}
	return b.local
}

// openBuckets uses the counter store at url, or memory if url is empty. Idle buckets are dropped
// from memory at each interval.
func openBuckets(
	ctx context.Context, life *lifecycle, url string, sweepEvery time.Duration, log *slog.Logger,
) (buckets, error) {
	if url == "" {
		local := bucket.NewSet()
		life.every(sweepEvery, func(context.Context) { local.Sweep(time.Now().UnixNano()) })
		return buckets{local: local}, nil
	}
	fleet, err := shared.Open(ctx, url, log)
	if err != nil {
		return buckets{}, fmt.Errorf("--counters: %w", err)
	}
	life.onStop(fleet.Close)
	return buckets{fleet: fleet}, nil
}

// persistLevels makes local buckets outlast the process, so that a restart hands out no fresh allowances.
func persistLevels(life *lifecycle, opts Options, local *bucket.Set) error {
	path := filepath.Join(opts.Data, "buckets")
	err := disk.Restore(path, local)
	if errors.Is(err, disk.ErrDamaged) {
		opts.Log.Warn("some buckets start full", "error", err)
	} else if err != nil {
		return err
	}
	journal := disk.NewJournal(path, local)
	life.onStop(journal.Close)
	save := journal.Save
	if opts.OwnEnvoy.socketPath() != "" {
		handover := disk.NewHandover(time.Now(), filepath.Join(opts.Data, "running"), local, opts.OwnEnvoy.Upgrade)
		// A successor adds to the saved levels what is reported afterwards, so the two are written together.
		save = func(now time.Time) error {
			if handover.HasSuccessor(now) {
				return handover.Sync(now)
			}
			return errors.Join(journal.Save(now), handover.Sync(now))
		}
	}
	keepSaving(life, opts.Log, save)
	return nil
}

// keepSaving saves now, twice a second, and at the end. Limits hold without the files, so a failure
// such as a full disk is logged, and the gateway serves on.
func keepSaving(life *lifecycle, log *slog.Logger, save func(time.Time) error) {
	failing := false
	try := func() {
		err := save(time.Now())
		if err != nil && !failing {
			log.Error("bucket levels cannot be saved, so a restart would refill them", "error", err)
		}
		failing = err != nil
	}
	try()
	life.onStop(func() error { return save(time.Now()) })
	life.every(500*time.Millisecond, func(context.Context) { try() })
}

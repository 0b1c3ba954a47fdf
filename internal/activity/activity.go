// Package activity remembers when people last signed in and when keys were last used. It knows nothing of
// tokens, of keys' secrets or of what anybody may do.
//
// Both change far too often to be changes of the configuration, so neither has a catalog built or an
// audit entry. A call only notes them in memory. Run saves them in the background and reads other
// replicas' sign-ins. The later time always wins, in memory and in the database, so replicas agree in
// whatever order they write. What could not be saved waits for the next try.
package activity

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/db"
	"github.com/spillway-gateway/spillway/internal/syncmap"
)

const (
	syncEvery = 200 * time.Millisecond
	// Nothing is decided by a key's last use, so it can wait for a larger batch.
	saveUsesEvery = 2 * time.Second

	databaseTimeout = 10 * time.Second
	stopTimeout     = 2 * time.Second
)

// Tracker is safe for concurrent use.
type Tracker struct {
	db *db.DB

	// signIns has everybody's, by principal ID. uses has only those on this replica, by key id, in Unix minutes.
	signIns        syncmap.Map[string, *catalog.SignIn]
	uses           syncmap.Map[string, int64]
	unsavedSignIns unsaved[*catalog.SignIn]
	unsavedUses    unsaved[int64]
	// groups has every group of a sign-in that is or was in signIns.
	groups syncmap.Map[string, bool]

	// reading guards revision, which is the latest of the sign-ins that has been read.
	reading  sync.Mutex
	revision int64
}

// New returns a Tracker that knows of no sign-in until ReadSignIns has run.
func New(d *db.DB) *Tracker {
	return &Tracker{
		db: d, signIns: syncmap.New[string, *catalog.SignIn](), uses: syncmap.New[string, int64](),
		groups: syncmap.New[string, bool](),
	}
}

// Run keeps in step with the database until ctx ends, and then saves what is left.
func (t *Tracker) Run(ctx context.Context, log *slog.Logger) {
	syncs, saves := time.Tick(syncEvery), time.Tick(saveUsesEvery)
	var signInsErr, usesErr error
	reported := false
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-syncs:
			signInsErr = t.SyncSignIns(ctx)
		case <-saves:
			usesErr = t.SaveUses(ctx)
		}
		err := errors.Join(signInsErr, usesErr)
		if err != nil && !reported && ctx.Err() == nil {
			log.Warn("sign-ins and the uses of keys are kept in memory until the database takes them", "error", err)
		}
		reported = err != nil
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if err := errors.Join(t.saveSignIns(ctx), t.SaveUses(ctx)); err != nil {
		log.Warn("the latest sign-ins and uses of keys could not be saved", "error", err)
	}
}

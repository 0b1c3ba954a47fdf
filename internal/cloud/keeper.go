package cloud

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/spillway-gateway/spillway/internal/syncmap"
)

const (
	// KeepEvery is how often Keep is to be called.
	KeepEvery = 5 * time.Second
	// leastInterval is the least time between the end of one sign-in and the start of the next.
	leastInterval = time.Second
	// retryInterval follows a sign-in that failed.
	retryInterval = 5 * time.Second
	// rereadInterval is the age at which a credential with no expiry is read again, since its file may change.
	rereadInterval = time.Minute
	// signInTimeout allows for a chain that tries a metadata service, and then a command.
	signInTimeout = 30 * time.Second
	// longestWait is how far into a sign-in a call still waits for it.
	longestWait = 5 * time.Second
	// expiryMargin covers a request's way to its server, and a difference between the clocks.
	expiryMargin = 30 * time.Second
	// logInterval is the least time between two lines for an identity that keeps failing.
	logInterval = time.Minute
)

// SignIn gets a new credential. Its error is fit for the log.
type SignIn func(context.Context, Identity) (*Credential, error)

// Keeper holds a credential for each identity, and renews it in the background halfway through its life.
// Calls use the old one meanwhile, and for as long as it lasts if the renewal fails. A call waits only where
// there is none, and the last sign-in did not fail. It is safe for concurrent use.
type Keeper struct {
	signIn   SignIn
	log      *slog.Logger
	sessions syncmap.Map[Identity, *session]
}

// session is the state of one identity. At most one sign-in runs for it at a time.
type session struct {
	identity Identity

	mu sync.Mutex
	// credential is nil before the first success. goodUntil is zero if it does not expire.
	credential *Credential
	goodUntil  time.Time
	renewAt    time.Time
	// done is closed at the end of the sign-in that is running, and is nil while none is.
	done         chan struct{}
	began, ended time.Time
	failing      bool
	loggedAt     time.Time
}

// NewKeeper returns a Keeper that has not signed in yet.
func NewKeeper(signIn SignIn, log *slog.Logger) *Keeper {
	return &Keeper{signIn: signIn, log: log, sessions: syncmap.New[Identity, *session]()}
}

// Keep starts every sign-in that is due for these identities, and forgets all others. It does not wait.
func (k *Keeper) Keep(identities []Identity) {
	for identity := range k.sessions.All() {
		if !slices.Contains(identities, identity) {
			k.sessions.Delete(identity)
		}
	}
	for _, identity := range identities {
		k.Ready(identity, 0)
	}
}

// Ready returns a credential that will still be good after a delay, or nil. It does not wait.
func (k *Keeper) Ready(identity Identity, delay time.Duration) *Credential {
	s := k.sessionOf(identity)
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if s.done == nil && !now.Before(s.renewAt) {
		s.done, s.began = make(chan struct{}), now
		go k.renew(s)
	}
	hasExpired := !s.goodUntil.IsZero() && now.Add(delay).After(s.goodUntil)
	if hasExpired {
		return nil
	}
	return s.credential
}

// Await returns a credential that is good now, or nil if there is none after a short wait. The log says why.
func (k *Keeper) Await(ctx context.Context, identity Identity) *Credential {
	if credential := k.Ready(identity, 0); credential != nil {
		return credential
	}
	s := k.sessionOf(identity)
	s.mu.Lock()
	done, deadline, failing := s.done, s.began.Add(longestWait), s.failing
	s.mu.Unlock()
	if done != nil && !failing {
		select {
		case <-done:
		case <-ctx.Done():
		case <-time.After(time.Until(deadline)):
		}
	}
	return k.Ready(identity, 0)
}

// Refused says that a provider has refused the identity's credential, which may have been revoked.
// It is renewed early.
func (k *Keeper) Refused(identity Identity) {
	s := k.sessionOf(identity)
	s.mu.Lock()
	defer s.mu.Unlock()
	if soon := s.ended.Add(retryInterval); soon.Before(s.renewAt) {
		s.renewAt = soon
	}
}

func (k *Keeper) sessionOf(identity Identity) *session {
	s, _ := k.sessions.LoadOrCompute(identity, func() (*session, bool) { return &session{identity: identity}, false })
	return s
}

func (k *Keeper) renew(s *session) {
	ctx, cancel := context.WithTimeout(context.Background(), signInTimeout)
	defer cancel()
	credential, err := k.signIn(ctx, s.identity)

	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.done)
	s.done, s.ended = nil, time.Now()
	if err != nil {
		s.failLocked(k.log, err)
		return
	}
	if s.failing || s.credential == nil {
		k.log.Info("signed in to a cloud", s.identity.attributes()...)
	}
	s.adoptLocked(credential)
}

func (s *session) failLocked(log *slog.Logger, err error) {
	if !s.failing || s.ended.Sub(s.loggedAt) >= logInterval {
		log.Error("cannot sign in to a cloud", append(s.identity.attributes(), "error", err)...)
		s.loggedAt = s.ended
	}
	s.failing, s.renewAt = true, s.ended.Add(retryInterval)
}

func (s *session) adoptLocked(credential *Credential) {
	s.credential, s.failing = credential, false
	if credential.Expires.IsZero() {
		s.goodUntil, s.renewAt = time.Time{}, s.ended.Add(rereadInterval)
		return
	}
	// A metadata service gives the same token until that has nearly expired, so each renewal may have less left.
	life := credential.Expires.Sub(s.ended)
	s.goodUntil = credential.Expires.Add(-min(expiryMargin, life/4))
	s.renewAt = s.ended.Add(max(life/2, leastInterval))
}

func (i Identity) attributes() []any {
	attributes := []any{"cloud", string(i.Cloud), "scope", i.Scope}
	if i.Cloud == AWS {
		attributes = append(attributes, "region", i.Region, "profile", i.Profile)
	}
	return attributes
}

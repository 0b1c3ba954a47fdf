package identity

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/outbound"
)

const (
	// keysMaxAge is when keys are fetched again, so that one that was withdrawn stops working.
	keysMaxAge = 5 * time.Minute
	// fetchInterval is the least time between two fetches, however many bad tokens arrive.
	fetchInterval = 5 * time.Second
	fetchTimeout  = 5 * time.Second
	maxDocument   = 1 << 20
)

// provider is what is known of an OpenID Connect provider. It asks only once a token needs it. It
// stands in for oidc.RemoteKeySet, which fetches for every bad token and never drops a withdrawn key.
type provider struct {
	issuer   string
	ca       []byte
	client   *http.Client
	log      *slog.Logger
	verified simplelru.LRUCache[[sha256.Size]byte, verified]
	profiles profiles
	// relayed bounds what terminals, which have no credential yet, can have the gateway ask.
	relayed *rate.Limiter
	// published is the last good answer, which outlasts an outage.
	published atomic.Pointer[published]

	mu   sync.Mutex
	last *fetch
}

// published is the provider's endpoints and signing keys at one time.
type published struct {
	at time.Time
	discovery
	keys []jose.JSONWebKey
}

// discovery is the provider's account of itself.
type discovery struct {
	AuthURL       string   `json:"authorization_endpoint"`
	TokenURL      string   `json:"token_endpoint"`
	DeviceURL     string   `json:"device_authorization_endpoint"`
	RevocationURL string   `json:"revocation_endpoint"`
	UserInfoURL   string   `json:"userinfo_endpoint"`
	KeysURL       string   `json:"jwks_uri"`
	Scopes        []string `json:"scopes_supported"`
}

type fetch struct {
	began time.Time
	// retry says that the fetch before this one failed.
	retry bool
	done  chan struct{}
	// ok may be read once done is closed.
	ok bool
}

func newProvider(settings *catalog.OIDC, log *slog.Logger) *provider {
	cache, _ := lru.New[[sha256.Size]byte, verified](maxVerified) // Only a size below 1 fails.
	return &provider{
		issuer: settings.Issuer, ca: settings.CA, log: log, verified: cache,
		profiles: newProfiles(), relayed: rate.NewLimiter(relayRate, relayBurst),
		client: &http.Client{Timeout: fetchTimeout, Transport: guarded{outbound.Transport(settings.CA)}},
	}
}

// CountKeys fetches a provider's description and its signing keys, as a first token would. Each request may take timeout.
func CountKeys(settings *catalog.OIDC, timeout time.Duration) (int, error) {
	p := newProvider(settings, slog.New(slog.DiscardHandler))
	p.client.Timeout = timeout
	found, err := p.discover(time.Now())
	if err != nil {
		return 0, err
	}
	return len(found.keys), nil
}

// current returns what the provider publishes. In steady use it does not wait.
func (p *provider) current(ctx context.Context, now time.Time) (*published, error) {
	known := p.published.Load()
	if known == nil {
		return p.latest(ctx, now)
	}
	if age := now.Sub(known.at); age >= keysMaxAge {
		// Keys that grew old in a quiet spell are not trusted unchecked, but an outage must not slow every call.
		if f := p.refresh(now); age >= 2*keysMaxAge && !f.retry {
			_, _ = p.latest(ctx, now)
		}
	}
	return p.published.Load(), nil
}

// latest returns what the provider published within the last fetchInterval.
func (p *provider) latest(ctx context.Context, now time.Time) (*published, error) {
	f := p.refresh(now)
	select {
	case <-f.done:
		if f.ok {
			return p.published.Load(), nil
		}
	case <-ctx.Done():
	}
	return nil, ErrUnavailable
}

// refresh starts a fetch, unless one is running or recent, and returns the newest.
func (p *provider) refresh(now time.Time) *fetch {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.last != nil && (p.last.running() || now.Sub(p.last.began) < fetchInterval) {
		return p.last
	}
	f := &fetch{began: now, retry: p.last != nil && !p.last.ok, done: make(chan struct{})}
	p.last = f
	go func() {
		defer close(f.done)
		found, err := p.discover(now)
		f.ok = err == nil
		if f.ok {
			p.published.Store(found)
		} else {
			p.log.Warn("the identity provider's keys could not be fetched",
				"issuer", p.issuer, "error", fmt.Sprintf("%.300v", err))
		}
	}()
	return f
}

func (f *fetch) running() bool {
	select {
	case <-f.done:
		return false
	default:
		return true
	}
}

func (p *provider) discover(now time.Time) (*published, error) {
	discovered, err := oidc.NewProvider(oidc.ClientContext(context.Background(), p.client), p.issuer)
	if err != nil {
		return nil, err
	}
	var document discovery
	if err := discovered.Claims(&document); err != nil {
		return nil, err
	}
	keys, err := p.fetchKeys(document.KeysURL)
	return &published{at: now, discovery: document, keys: keys}, err
}

func (p *provider) fetchKeys(url string) (keys []jose.JSONWebKey, err error) {
	resp, err := p.client.Get(url)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	var set struct{ Keys []json.RawMessage }
	if resp.StatusCode != http.StatusOK || json.NewDecoder(resp.Body).Decode(&set) != nil || set.Keys == nil {
		return nil, fmt.Errorf("%s answered %s with no key set", url, resp.Status)
	}
	for _, raw := range set.Keys {
		// A key of an unknown kind must not spoil the others (RFC 7517, section 5).
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// guarded holds every address that the provider names or redirects to, to the issuer's own standard.
type guarded struct{ http.RoundTripper }

func (g guarded) RoundTrip(req *http.Request) (*http.Response, error) {
	if !catalog.Confidential(req.URL) {
		return nil, errors.New("the identity provider must be reached by https")
	}
	resp, err := g.RoundTripper.RoundTrip(req)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxDocument)
	}
	return resp, err
}

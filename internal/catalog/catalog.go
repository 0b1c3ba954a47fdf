// Package catalog is the validated, immutable form of a configuration, with defaults filled in and
// names resolved to pointers. It knows nothing of Envoy, YAML or the database.
package catalog

import (
	"crypto/sha256"
	"net/url"
	"time"

	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/billing/reservation"
	"github.com/spillway-gateway/spillway/internal/bucket"
	"github.com/spillway-gateway/spillway/internal/cloud"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/pricelist"
	"github.com/spillway-gateway/spillway/internal/provider"
)

// Catalog is everything that Spillway needs to decide a call. Nothing in it changes once built.
type Catalog struct {
	// Config is what the catalog was built from. It holds secrets.
	Config         *config.File
	Currency       string
	MaxRequestSize int64
	Retention      time.Duration
	Models         map[string]*Model
	Endpoints      map[string]*Endpoint
	// Services is keyed by each one's own name, which may be a pattern. Resolve finds the one for a client's name.
	Services map[string]*Service
	// Principals is keyed by Principal.ID.
	Principals map[string]*Principal
	// Keys has the callers of the API keys that are written in the configuration, by each key's SHA-256.
	// KeyHolder finds generated keys too.
	Keys     map[[sha256.Size]byte]*Principal
	KeyRules KeyRules
	// Budgets is keyed by Budget.For. SharedBudgets are those that many callers spend together.
	Budgets       map[string][]*Budget
	BudgetsByName map[string]*Budget
	SharedBudgets []*Budget
	Admins        Access
	Viewers       Access
	Identity      Identity
	Alerts        Alerts
	// Memberships gives the sorted groups of each principal ID that a group lists as a member but
	// that has no entry of its own, such as a caller who is known only to an identity provider.
	Memberships map[string][]string
	// Since has the names, such as user:ana or service:chat, that were once deleted. The calls and
	// sessions under one before its time belong to an earlier holder.
	Since map[string]time.Time
	// LaneHeaders are the client's headers that some lane forwards or replaces.
	LaneHeaders HeaderSet
	// KeyFiles has the key of each upstream_key_file, by its path.
	KeyFiles map[string]string
	// PriceList is nil if there is none. Stale is the next of its dates that bears on the catalog, or zero.
	PriceList *pricelist.List
	Stale     time.Time
	// Listings has all that was looked up in the list, in the order of the configuration, endpoints first.
	Listings []*Listing
	// Built is when the catalog was made, and so when its limits replace an earlier one's.
	Built time.Time
	// Warnings are settings that are allowed, but are probably not what was meant.
	Warnings Problems
	// Unlisted has each place that names a user or a group which the configuration does not list. It is filled
	// only where people sign in, since their sign-ins then tell whether to warn.
	Unlisted []Mention

	// reservations is the Recorded.Reservations that it was built with.
	reservations map[string]reservation.Schedule
	// pricedAt is the time by which the price list's dates are judged.
	pricedAt time.Time
	names    directory
	keyring  Keyring
	roster   *Roster
	// groups has those that have an entry, or that a principal's entry names.
	groups        map[string]bool
	serverSecrets []string
}

// Model is a foundation model. Unit is nil unless it can be reserved.
type Model struct {
	Name                            string
	Price, PriorityPrice, FlexPrice *money.Price
	Unit                            *Unit
	CanManage                       Access
	// MaxInputTokens and MaxOutputTokens are the model's window sizes, or 0 where they are not known.
	MaxInputTokens, MaxOutputTokens int64
	// Listing is nil without a price list, and where the model's endpoints do not share one price from it.
	Listing *Listing
}

// Unit is the size and price of one model unit.
type Unit struct {
	TokensPerMinute float64
	Weights         billing.Weights
	// MonthlyPrice has an entry for each term that has a price.
	MonthlyPrice map[reservation.Term]money.Amount
}

// Upstream is a server that Envoy sends calls to.
type Upstream struct {
	// URL may have secrets in its query. Show it only through MaskURL.
	URL *url.URL
	// Replicas are an endpoint's urls, and nil if it has none. URL is the first, and the others differ
	// from it only in host and port.
	Replicas []*url.URL
	// CA is the PEM of a private CA; nil means the system's roots.
	CA []byte
	// KeyHeader and KeyValue are the credential as it is sent; KeyValue is empty when there is none.
	KeyHeader, KeyValue string
	// Identity is set for a server whose calls are signed with a cloud's credential, in place of a key.
	Identity *cloud.Identity
	// Headers are sent with every call, and are sorted by name.
	Headers []Header
	// Forwarded are the client's headers that go to this server, beside those that go to all. Returned
	// are its own that go back.
	Forwarded, Returned HeaderSet
}

// Endpoint is a place that serves one model.
type Endpoint struct {
	Name          string
	Model         *Model
	Workspace     string
	Provider      *provider.Provider
	UpstreamModel string
	Upstream      Upstream
	Account       Account
	// PassesName is set for `model: "*"`. A call has a copy that is bound to its own model; see Catalog.Bind.
	PassesName bool
	// APIs are those that it speaks, the usual one first. listsAPIs is set if they are not simply its provider's.
	APIs      []llmapi.API
	listsAPIs bool
	// NoStreamOptions is set for a server that refuses stream_options.
	NoStreamOptions bool
	// Burst sizes the reserved lane's bucket.
	Burst time.Duration
	// Each price is the endpoint's own, else its model's, else the price list's; nil when unpriced.
	Price, PriorityPrice, FlexPrice *money.Price
	// Listing is nil without a price list.
	Listing *Listing

	// A reserved or an owned endpoint has only Reserved. Any other has Standard, and Priority and Flex if it has those tiers.
	Reserved, Priority, Standard, Flex *Lane
	// Tierless is set where the server refuses every word for a tier, so that only Standard is of use.
	Tierless bool

	// Owned is nil unless the capacity is owned. There are then no Reservations, and the model needs no Unit.
	Owned        *Owned
	Reservations reservation.Schedule
	// Shares is sorted by group, and its fractions add up to 1.
	Shares []Share

	// TPM is the shared bucket. Each of these limits is nil when unlimited.
	TPM, PriorityTPM, PriorityTPMPerWorkspace *bucket.Limit
	PriorityTPMOfWorkspace                    map[string]*bucket.Limit

	// MaxConcurrent is 0 when unlimited.
	MaxConcurrent int
	MaxWait       time.Duration
}

// Share is a group's floor in a reserved lane.
type Share struct {
	Group    string
	Fraction float64
}

// Lane is an endpoint at one tier, or the server of an MCP service (then Endpoint is nil and Tier empty).
type Lane struct {
	// ID is "endpoint/tier/hash" or "mcp/service/hash". The hash covers the URL, CA, provider and
	// upstream model, the names of fixed headers and whether there is a key, but no secret: a call that
	// was written for a lane can never reach another server under the same ID. A pool's replicas are
	// one server, whichever hosts they are.
	ID       string
	Endpoint *Endpoint
	Tier     billing.Tier
	Upstream *Upstream
	// Beta is a feature that the tier needs listed in a header, beside the client's. Most lanes have none.
	Beta Header

	// modelKey is set in a lane that is bound to a model.
	modelKey string
}

// Service is the name that clients call. MCP is nil for a model service.
type Service struct {
	Name                                string
	Aliases                             []string
	CanQuery, CanUsePriority, CanManage Access
	Destinations, Fallbacks             []Target
	MCP                                 *Lane
	Limits, ShadowLimits                Limits
	// FirstTokenTimeout is 0 when there is none.
	FirstTokenTimeout, IdleTimeout time.Duration
}

// Target is a destination or a fallback.
type Target struct {
	Endpoint *Endpoint
	// Tier is the one that the configuration names, or empty.
	Tier billing.Tier
	// Percent adds up to 100 over a service's destinations, and is 0 for a fallback.
	Percent float64
}

// Limits are a service's rate limits. The zero value has none.
type Limits struct {
	Service, UserDefault *Rule
	// Principals is keyed by Principal.ID.
	Principals map[string]*Rule
	// Groups is sorted by Rule.Group.
	Groups []*Rule
}

// Rule is one configured limit. QPM and TPM are nil when unlimited.
type Rule struct {
	// Name is "service", "user_default", "user:NAME", "service_principal:NAME" or "group:NAME".
	Name string
	// Group is set for a group's rule.
	Group    string
	QPM, TPM *bucket.Limit
	// Per is the period that the figures were written for: a minute, an hour or a day.
	Per time.Duration
}

// Principal is a user or a service principal.
type Principal struct {
	// ID is "user:NAME" or "service_principal:NAME".
	ID        string
	Name      string
	Workspace string
	// Groups is sorted.
	Groups []string
	// Tags are fixed: each of the principal's calls has them, whatever it sends.
	Tags map[string]string
	// KeyID is set for a caller who shows a key. It is a generated key's id, or else the principal's ID.
	KeyID string
	// Scope is nil, or else has the own names of the only services that the caller's key may query. No
	// other list of who may do something admits such a caller.
	Scope []string
}

package call

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/billing"
	"github.com/spillway-gateway/spillway/internal/bypass/abridge"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/cloud"
	"github.com/spillway-gateway/spillway/internal/llmapi"
	"github.com/spillway-gateway/spillway/internal/provider"
	"github.com/spillway-gateway/spillway/internal/stored"
)

// phase is how far a call has come. The package's comment describes each.
type phase uint8

const (
	reading phase = iota
	prepared
	dispatched
	closed
	recorded
)

// Call is one call. Its methods may be used from any goroutine.
type Call struct {
	// These four never change.
	registry *Registry
	catalog  *catalog.Catalog
	id       string
	began    time.Time
	// routed is set once Envoy can send the call to no further lane.
	routed atomic.Bool
	// answer belongs to whoever calls Answered and End, and is not guarded by mu.
	answer Answer

	mu    sync.Mutex
	phase phase

	// api is empty for a call that has no row, such as one for the list of models. With noAPI, unserved
	// has its method and path.
	api        llmapi.API
	unserved   string
	credential Credential
	tags       map[string]string
	request    *llmapi.Request
	// clientHeaders are those that differ from lane to lane.
	clientHeaders []ClientHeader
	// sessions are those that an MCP call names. claims is nil for a call that has no state.
	sessions []llmapi.State
	claims   *stored.Claims
	// translation is nil unless the service has a lane of another API.
	translation *translation
	// asked is what admission is told of the call. It has the caller from Identify on, and the rest from Prepare on.
	asked     admission.Request
	tierAsked billing.Tier
	// guessed is the lane that Prepare took for the first, if any.
	guessed *catalog.Lane
	// signer is the credential of the last lane that signs in to a cloud, if it has one.
	signer *cloud.Credential
	// marks is empty unless the answer may be abridged.
	marks abridge.Marks

	ticket     admission.Ticket
	gauges     gauges
	shadowRule string
	// attempts are those so far, and attemptBegan is when the last one did.
	attempts     []attempt
	attemptBegan time.Time
	// reported is what the provider has said of the tier that served.
	reported provider.Report
	// pools runs in parallel with the ticket's ladder, and is nil if that has no pool.
	pools []*poolTries
	// keepsReplica is set while the call counts among those that go to its conversation's replica.
	keepsReplica bool

	// progress is the result so far of an answer that is under way, and noted what the ledger was last told of it.
	progress result
	noted    provisional

	result result
	broken breakage
}

// ID returns the call's request id.
func (c *Call) ID() string { return c.id }

// Catalog returns the catalog that was in force when the call began. If that is replaced before Admit, Admit
// decides by the newer one.
func (c *Call) Catalog() *catalog.Catalog { return c.catalog }

// Request returns what Prepare was given.
func (c *Call) Request() *llmapi.Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.request
}

// Metered says that the call is to one of the metered APIs, and so has a row in the ledger.
func (c *Call) Metered(api llmapi.API) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.api = api
}

// Credential is what a call showed to say who makes it.
type Credential interface {
	// Resolve returns who that is by a catalog, or the refusal if it is nobody.
	Resolve(*catalog.Catalog) (*catalog.Principal, *llmapi.Error)
}

// Identify says who calls, by which credential, and with which tags for chargeback.
func (c *Call) Identify(caller *catalog.Principal, credential Credential, tags map[string]string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.asked.Caller, c.credential, c.tags = caller, credential, tags
}

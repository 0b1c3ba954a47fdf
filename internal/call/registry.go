package call

import (
	"crypto/rand"
	"encoding/hex"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/spillway-gateway/spillway/internal/admission"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/cloud"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/outage"
	"github.com/spillway-gateway/spillway/internal/pool"
	"github.com/spillway-gateway/spillway/internal/stored"
	"github.com/spillway-gateway/spillway/internal/syncmap"
)

// Registry holds the calls that are under way in this process.
type Registry struct {
	engine  *admission.Engine
	states  *stored.Store
	outages *outage.Tracker
	keeper  *cloud.Keeper
	pools   *pool.Set
	record  func(*ledger.Call)
	inForce func() *catalog.Catalog
	calls   syncmap.Map[string, *Call]
	open    sync.WaitGroup
	// draining and cutting are set by the methods of those names.
	draining, cutting atomic.Bool
	// bypassed counts the bytes that receipts have told of.
	bypassed atomic.Int64
	// lastReport is when Reporting was last called, or nil.
	lastReport atomic.Pointer[time.Time]
	// instance ends the id of each call, so that another process can tell whose it is.
	instance [4]byte
}

// NewRegistry returns a Registry that decides with engine and states, tells outages of failing accounts and pools
// of failing replicas, and gives each call's row to record. Each call keeps the catalog that inForce returns at its
// admission.
func NewRegistry(
	engine *admission.Engine, states *stored.Store, outages *outage.Tracker, pools *pool.Set,
	inForce func() *catalog.Catalog, record func(*ledger.Call),
) *Registry {
	r := &Registry{
		engine: engine, states: states, outages: outages, pools: pools, inForce: inForce, record: record,
		calls: syncmap.New[string, *Call](),
	}
	rand.Read(r.instance[:])
	return r
}

// Instance names this registry among processes.
func (r *Registry) Instance() string { return hex.EncodeToString(r.instance[:]) }

// InstanceOf returns the Instance that began the call with the given id, or "" if that is no id.
func InstanceOf(id string) string {
	if uuid.Validate(id) != nil || len(id) != len(uuid.Nil.String()) {
		return ""
	}
	return id[len(id)-8:]
}

// Catalog returns the catalog in force.
func (r *Registry) Catalog() *catalog.Catalog { return r.inForce() }

// Outages returns the record of the lanes that need an operator.
func (r *Registry) Outages() *outage.Tracker { return r.outages }

// Pools returns the lanes that have replicas.
func (r *Registry) Pools() *pool.Set { return r.pools }

// Begin opens a call. Its owner must End it.
func (r *Registry) Begin() *Call {
	id := uuid.Must(uuid.NewV7())
	copy(id[len(id)-len(r.instance):], r.instance[:])
	c := &Call{registry: r, id: id.String(), began: time.Now()}
	r.open.Add(1)
	// Registered first, so that OldestUnrouted cannot miss a call that has read the catalog.
	r.calls.Store(c.ID(), c)
	c.catalog = r.Catalog()
	return c
}

// Find returns the live call with the given id.
func (r *Registry) Find(id string) (*Call, bool) { return r.calls.Load(id) }

// Live returns the number of calls whose row is yet to be recorded.
func (r *Registry) Live() int { return r.calls.Size() }

// Bypassed returns how many bytes of answers have been metered inside Envoy.
func (r *Registry) Bypassed() int64 { return r.bypassed.Load() }

// Draining says that the gateway may soon cut the running calls. From then on it reads their events itself,
// since an Envoy that is stopped gives no receipt.
func (r *Registry) Draining() { r.draining.Store(true) }

// Cutting says that the gateway itself is about to cut the running calls. Envoy would report them as
// calls whose clients left.
func (r *Registry) Cutting() { r.cutting.Store(true) }

// Wait returns once every call has been recorded. No call may begin meanwhile.
func (r *Registry) Wait() { r.open.Wait() }

// OldestUnrouted returns when the oldest call began that Envoy may still send to a lane, or now if
// there is none. Clusters that were retired before then are free to go.
func (r *Registry) OldestUnrouted() time.Time {
	oldest := time.Now()
	for _, c := range r.calls.All() {
		if !c.routed.Load() && c.began.Before(oldest) {
			oldest = c.began
		}
	}
	return oldest
}

func (r *Registry) remove(c *Call) {
	r.calls.Delete(c.ID())
	r.open.Done()
}

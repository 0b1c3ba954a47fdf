package call

import (
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/cloud"
)

// ClientHeader is a header of the client's that some lane forwards or replaces. All attempts share one
// header map in Envoy, so the call keeps the value for the lanes that come after.
type ClientHeader struct {
	Name, Value string
	// ForEveryLane is set if it goes on even to a lane that does not forward it by name.
	ForEveryLane bool
}

// KeepHeaders gives the call the client's headers that differ from lane to lane.
func (c *Call) KeepHeaders(headers []ClientHeader) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clientHeaders = headers
}

// HeadersFor returns the headers to remove, and then those to set, so that a request is fit for lane
// whichever lanes it was written for before. Envoy adds the lane's own fixed headers afterwards.
func (c *Call) HeadersFor(lane *catalog.Lane) (remove []string, set []Header) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range c.ticket.Steps {
		offered := c.ticket.Steps[i].Lane
		for _, h := range offered.Upstream.Headers {
			remove = append(remove, h.Name)
		}
		if offered.Beta.Name != "" {
			remove = append(remove, offered.Beta.Name)
		}
		if c.spendsConnectionLocked(offered) {
			remove = append(remove, "connection")
		}
	}
	if c.spendsConnectionLocked(lane) {
		set = append(set, Header{"connection", "close"})
	}
	if lane.Upstream.Identity != nil {
		// Envoy cannot tell this lane's signature from the last lane's credential, so here it removes neither.
		remove = append(remove, cloud.Headers...)
	}
	for _, h := range c.clientHeaders {
		if h.ForEveryLane || lane.Upstream.Forwarded.Has([]byte(h.Name)) {
			set = append(set, Header{h.Name, h.Value})
		} else {
			remove = append(remove, h.Name)
		}
	}
	return c.apiHeadersLocked(lane, remove, withBeta(set, lane))
}

// spendsConnectionLocked reports whether the call's connection to lane must serve no other call, which would fail
// if the server closed it just then. A server with a public certificate is a hosted service or a proxy. Those
// keep their connections, and a new one would delay each stream by a handshake over a long distance.
func (c *Call) spendsConnectionLocked(lane *catalog.Lane) bool {
	if !c.request.Stream || lane.Endpoint == nil || !lane.Endpoint.Provider.HangsUpAfterStreams {
		return false
	}
	return lane.Upstream.URL.Scheme == "http" || len(lane.Upstream.CA) > 0
}

// withBeta adds the feature that lane's tier needs, if any, to the headers that it gets.
func withBeta(headers []Header, lane *catalog.Lane) []Header {
	if lane.Beta.Name == "" {
		return headers
	}
	for i, h := range headers {
		if h.Name == lane.Beta.Name {
			headers[i].Value = lane.WithBeta(h.Value)
			return headers
		}
	}
	return append(headers, Header{lane.Beta.Name, lane.WithBeta("")})
}

// ReturnsHeader reports whether the answer's lane lets a header back that other lanes do not.
func (a *Answer) ReturnsHeader(name []byte) bool { return a.upstream.Returned.Has(name) }

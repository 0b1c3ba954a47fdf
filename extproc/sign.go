package extproc

import (
	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// sentTo gives a request its path at lane, and signs it if the lane signs in to a cloud. The lane gets body
// with patch applied.
func (e edit) sentTo(c *call.Call, lane *catalog.Lane, path string, body []byte, patch llmapi.Patch) edit {
	e = e.set(":path", path)
	if lane.Upstream.Identity == nil {
		return e
	}
	asSent := func() []byte { return patch.Result(body) }
	for _, h := range c.Sign(lane, path, asSent) {
		e = e.set(h.Name, h.Value)
	}
	return e
}

package call

import (
	"github.com/spillway-gateway/spillway/internal/bypass/abridge"
	"github.com/spillway-gateway/spillway/internal/catalog"
)

// PermitAbridging returns the permit with which the bulk of lane's answer stays inside Envoy. It reports false if the
// answer is likely to be small, or if the lane signs in, since its token may change before it answers.
// The request must be written for lane, and not translated.
func (c *Call) PermitAbridging(lane *catalog.Lane) (abridge.Permit, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.request.HasBulkyAnswer() || lane.Upstream.Identity != nil {
		return abridge.Permit{}, false
	}
	secrets := newRedactor(c.secretsLocked(lane))
	c.marks = abridge.NewMarks()
	return abridge.Permit{Lane: lane.ID, API: string(c.request.API), Marks: c.marks, SecretStarts: secrets.starts()}, true
}

// countReceived counts a chunk at the size that the provider sent.
func (a *Answer) countReceived(chunk []byte) {
	whole, leftOut := a.marks.Measure(chunk)
	a.received += whole
	if leftOut > 0 {
		a.call.registry.bypassed.Add(int64(leftOut))
	}
}

package abridge

import "github.com/spillway-gateway/spillway/internal/llmapi/packed"

const (
	// PermitKey is where a permit is in the call's dynamic metadata, beside the bypass's lease.
	PermitKey = "abridge"
	// Abridged is the value of bypass.Header on a response that may have marks.
	Abridged = "abridged"
	// SmallestBody is the size from which abridging saves more than it costs.
	SmallestBody = 768 << 10
)

// Permit lets one lane's answer to a call be abridged.
type Permit struct {
	// Lane is that lane's id, and API names the format of its answer.
	Lane, API string
	Marks     Marks
	// SecretStarts are the first StartSize bytes of each of the lane's secrets.
	SecretStarts []string
}

func (p *Permit) fields(c *packed.Codec) {
	packed.Text(c, &p.Lane)
	packed.Text(c, &p.API)
	packed.Text(c, &p.Marks)
	packed.Texts(c, &p.SecretStarts)
}

// String is the value at PermitKey.
func (p *Permit) String() string { return packed.AsText(p.fields) }

// ParsePermit reads the value at PermitKey.
func ParsePermit(text []byte) (p Permit, ok bool) {
	ok = packed.ReadText(text, p.fields)
	return p, ok
}

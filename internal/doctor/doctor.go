// Package doctor tries the servers of a catalog as a gateway would call them, and words what it finds. It has the
// report of `spillway doctor` too. It knows nothing of Envoy or of the stores, whose findings the wiring adds.
//
// A server goes through these checks in order, and stops at the first that fails:
//
//	name -> connection -> TLS -> credential and model
//
// The first three take the route that Envoy would: the same proxy, addresses and CAs (route.go). The last two come
// from one request, which is the provider's free Probe, or a real call if spending is allowed (request.go). Its
// answer is judged by the rules that judge a call's (verdict.go). What a request did not prove is NotChecked, never OK.
//
// A server's words may repeat a key, so every one that is shown has been through a quoter.
package doctor

import (
	"fmt"
	"strings"

	"github.com/spillway-gateway/spillway/internal/render/table"
)

// Status is how a check came out.
type Status string

// The statuses.
const (
	OK Status = "ok"
	// NotChecked says that nothing is known either way.
	NotChecked Status = "not checked"
	// Warning is for what may work, or works for now.
	Warning Status = "warning"
	// Failed is for what would stop the gateway, or fail calls.
	Failed Status = "failed"
)

// Finding is the result of one check. Its text is one line that is safe for a terminal.
type Finding struct {
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	// Fix says what to do, where Message does not.
	Fix string `json:"fix,omitempty"`
}

// Check is the name of what is checked, such as "TLS".
type Check string

// The checks of a server. checkAnswer appears only when the answer says nothing of the last two.
const (
	checkName       Check = "name"
	checkConnection Check = "connection"
	checkTLS        Check = "TLS"
	checkAnswer     Check = "answer"
	checkCredential Check = "credential"
	checkModel      Check = "model"
)

// Is returns a finding of c.
func (c Check) Is(status Status, format string, args ...any) Finding {
	return Finding{Check: string(c), Status: status, Message: oneLine(fmt.Sprintf(format, args...))}
}

// WithFix returns f with what to do about it.
func (f Finding) WithFix(format string, args ...any) Finding {
	f.Fix = oneLine(fmt.Sprintf(format, args...))
	return f
}

func oneLine(text string) string { return table.Printable(strings.Join(strings.Fields(text), " ")) }

// Section is the findings about one thing.
type Section struct {
	// Kind is "gateway", "endpoint" or "MCP service".
	Kind string `json:"kind"`
	Name string `json:"name"`
	// URL has its secrets masked. Address is set for a replica that is one of several behind a name.
	URL      string    `json:"url,omitempty"`
	Address  string    `json:"address,omitempty"`
	Findings []Finding `json:"findings"`
}

package provider

import (
	"net/url"
	"strings"
)

// Probe is a request that costs nothing, by which `spillway doctor` tries an endpoint's credential and model.
// The zero value says that the provider has none.
type Probe struct {
	// Path is that of a GET. It is escaped, and gets the query of the endpoint's URL.
	Path string
	// CountsTokens takes the place of Path. The request is then the call of the provider's usual API that does that.
	CountsTokens bool
	// Member is one that every true answer has, which tells it from a sign-in page or another server's greeting.
	Member string
	// Shows is what an answer proves of the model.
	Shows Evidence
	// MayBePublic is set if some servers answer it whatever the key.
	MayBePublic bool
	// Excuses are parts of the messages, in lower case, with which the provider refuses this request
	// though calls may work.
	Excuses []string
}

// Evidence is what the answer to a Probe says of a model.
type Evidence int

// The kinds of evidence.
const (
	// NothingOfModel is for a probe that tries the credential alone.
	NothingOfModel Evidence = iota
	// ModelExists is for one that names the model, and is refused if the provider does not know that.
	ModelExists
	// ModelList is for one that is answered with every model, as OpenAI's list is.
	ModelList
)

// Exists reports whether there is a request to send.
func (p Probe) Exists() bool { return p.Path != "" || p.CountsTokens }

// UsualCall is where a call in a provider's usual API goes. A probe's path is derived from it, so that
// the probe tries the address that real calls use.
type UsualCall struct {
	URL *url.URL
	// Path is escaped, and has no query.
	Path string
	// Model is empty for an endpoint that sends on the client's name.
	Model string
}

// Probe returns the free request for the server that gets call. p must be the result of For.
func (p *Provider) Probe(call UsualCall) Probe {
	if p.probe == nil {
		return Probe{}
	}
	return p.probe(call)
}

const chatAction = "/chat/completions"

// listModels is the probe of a server that is compatible with OpenAI. llama.cpp and OpenRouter show their list to anybody.
func listModels(call UsualCall) Probe {
	return Probe{
		Path: strings.TrimSuffix(call.Path, chatAction) + "/models", Member: "data", Shows: ModelList, MayBePublic: true,
	}
}

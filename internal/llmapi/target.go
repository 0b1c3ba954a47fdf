package llmapi

import (
	"net/url"
	"strings"

	"github.com/spillway-gateway/spillway/internal/billing"
)

// Target is the lane that a request is written for. An MCP server's has no Provider and no Model.
type Target struct {
	API      API // the lane's
	Provider Provider
	URL      *url.URL
	Model    string
	Tier     billing.Tier
	// NoStreamOptions is set for a server that refuses stream_options.
	NoStreamOptions bool
	// RawPredict is set for a server that takes Messages as Vertex does.
	RawPredict bool
}

// Provider is what writing a request needs of the package provider, which imports this one.
type Provider interface {
	// BasePath returns the path that the calls of t.API stand under. given is the path of t.URL without
	// any action at its end. With isWhole, the result is the whole path of a call.
	BasePath(t Target, given string) (path string, isWhole bool)
	// TierWord returns the value of the tier field that asks for t.Tier, or "" to send no such field.
	TierWord(t Target) string
	// SpeedWord is the same for the speed field.
	SpeedWord(t Target) string
}

// path returns the path and query of r's call at t.
func (t Target) path(r *Route, streams bool) string {
	lane := t.API.spec()
	if lane.isJSONRPC {
		return t.URL.RequestURI()
	}
	path, isWhole := t.Provider.BasePath(t, withoutAction(t.URL.EscapedPath()))
	if t.RawPredict {
		// Vertex takes none of Anthropic's parameters.
		return withQuery(path+rawPredictPath(t.Model, r.action.op, streams), t.URL.RawQuery, "")
	}
	if lane.namesModelInPath() {
		model := t.Model
		if r.action.op == CountTokens && lane.countedModel != nil {
			model = lane.countedModel(model)
		}
		path += "/" + lane.modelPrefix + lane.escapeModel(model) + r.action.path
	} else if !isWhole {
		path += r.action.path
	}
	return withQuery(path, t.URL.RawQuery, r.query)
}

func withQuery(path, ownQuery, clientsQuery string) string {
	switch {
	case ownQuery != "" && clientsQuery != "":
		return path + "?" + ownQuery + "&" + clientsQuery
	case ownQuery != "" || clientsQuery != "":
		return path + "?" + ownQuery + clientsQuery
	default:
		return path
	}
}

// escapeModel returns a model's name as it stands in a path.
func (s *spec) escapeModel(name string) string {
	if s.modelIsOneSegment {
		// AWS's SDKs escape the colons of an ARN too.
		return strings.ReplaceAll(url.PathEscape(name), ":", "%3A")
	}
	model := url.URL{Path: strings.TrimPrefix(name, s.modelPrefix)}
	return model.EscapedPath()
}

// withoutAction is needed because people give an endpoint's URL as their SDK takes it, as a bare host,
// or as the whole URL of one call that a provider's console shows.
func withoutAction(path string) string {
	path = strings.TrimRight(path, "/")
	for _, action := range fixedActions {
		if rest, ok := strings.CutSuffix(path, action); ok {
			return rest
		}
	}
	return path
}

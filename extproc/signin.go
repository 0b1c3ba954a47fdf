package extproc

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// This file tells an MCP client where to sign in.

var errNoIssuer = &llmapi.Error{
	Status: http.StatusNotFound, Code: "unknown_path",
	Message: "This gateway has no OAuth issuer. Send one of its API keys as the bearer token.",
}

func (x *exchange) serveResourceMetadata(m *message) error {
	oidc := x.call.Catalog().Identity.OIDC
	if oidc == nil {
		return x.refuse(errNoIssuer)
	}
	return x.respondJSON(x.route.ResourceMetadataBody(originOf(m), oidc.Issuer, oidc.Scopes))
}

// refuseCredential is refuse for a call whose credential names nobody.
func (x *exchange) refuseCredential(m *message, err *llmapi.Error) error {
	if x.route.API != llmapi.MCP || err.Status != http.StatusUnauthorized {
		return x.refuse(err)
	}
	challenge := "Bearer"
	if x.call.Catalog().Identity.OIDC != nil {
		challenge += fmt.Sprintf(" resource_metadata=%q", llmapi.ResourceMetadataURL(originOf(m), m.text(":path")))
	}
	refusal := x.call.Refuse(x.route.API, err)
	refusal.Headers = append(refusal.Headers, call.Header{Name: "www-authenticate", Value: challenge})
	return respond(x.stream, refusal)
}

// originOf returns the scheme and host that the client called, which a load balancer in front passes on.
func originOf(m *message) string {
	scheme := "http"
	if cmp.Or(m.text("x-forwarded-proto"), m.text(":scheme")) == "https" {
		scheme = "https"
	}
	return scheme + "://" + m.text(":authority")
}

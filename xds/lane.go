package xds

import (
	"slices"
	"strings"

	mutationv3 "github.com/envoyproxy/go-control-plane/envoy/config/common/mutation_rules/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	injectorv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/credential_injector/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	headersv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/header_mutation/v3"
	codecv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/upstream_codec/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	genericv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/injected_credentials/generic/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/spillway-gateway/spillway/internal/bypass"
	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/cloud"
	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/provider"
)

// laneFilters run on each attempt at a lane. In order, they have Spillway rewrite the request, guard the response,
// remove the headers that must not leave, and add the lane's key and fixed headers. The rewrite is skipped on the
// usual path, where the request was written for this lane.
//
// None of them may wait for Spillway on the way back; the package guard says why.
func (o *Options) laneFilters(lane *catalog.Lane, guarded, isPool bool) []*hcmv3.HttpFilter {
	spillway := o.spillwayService(
		&corev3.HeaderValue{Key: guard.HeaderLane, Value: origin(lane, isPool)},
		&corev3.HeaderValue{Key: call.HeaderCall, Value: callID},
		&corev3.HeaderValue{Key: guard.HeaderFailure, Value: lastFailure})
	isWrittenForLane := equals(&matcherv3.HttpRequestHeaderMatchInput{HeaderName: call.HeaderWrittenFor}, lane.ID)

	filters := []*hcmv3.HttpFilter{
		skipWhen(isWrittenForLane, "rewrite", &extprocv3.ExternalProcessor{
			GrpcService: spillway,
			ProcessingMode: &extprocv3.ProcessingMode{
				RequestHeaderMode:  extprocv3.ProcessingMode_SEND,
				RequestBodyMode:    extprocv3.ProcessingMode_BUFFERED,
				ResponseHeaderMode: extprocv3.ProcessingMode_SKIP,
			},
			MessageTimeout: durationpb.New(decisionTimeout),
			// The rewrite may change the method, since a lane that is passed over is sent "OPTIONS *".
			MutationRules: &mutationv3.HeaderMutationRules{AllowAllRouting: wrapperspb.Bool(true)},
		}),
	}
	if guarded {
		filters = append(filters, guardFilter())
	}
	filters = append(filters, httpFilter("envoy.filters.http.header_mutation", laneHeaders(lane, isPool)))
	for _, header := range o.injectedHeaders(lane) {
		filters = append(filters, httpFilter("envoy.filters.http.credential_injector", &injectorv3.CredentialInjector{
			Overwrite: true,
			Credential: extension("envoy.http.injected_credentials.generic", &genericv3.Generic{
				Header:     header.name,
				Credential: &tlsv3.SdsSecretConfig{Name: header.secretName, SdsConfig: fromADS()},
			}),
		}))
	}
	return append(filters, httpFilter("envoy.filters.http.upstream_codec", &codecv3.UpstreamCodec{}))
}

// laneHeaders removes every key first: all attempts share one header map, so the last lane's is
// still there. The rewrite has removed that lane's fixed headers. It marks the response with the lane.
func laneHeaders(lane *catalog.Lane, isPool bool) *headersv3.HeaderMutation {
	m := &headersv3.Mutations{}
	own := []string{
		"x-forwarded-proto", call.HeaderService, call.HeaderWrittenFor, call.HeaderMostBytes, guard.HeaderWatch, bypass.Header,
	}
	for _, header := range slices.Concat(credentialsOfOthers(lane), own) {
		m.RequestMutations = append(m.RequestMutations, remove(header))
	}
	m.ResponseMutations = []*mutationv3.HeaderMutation{
		// A provider behind an Envoy of its own sends x-envoy-ratelimited, which would stop the retry.
		removeEnvoyHeaders(),
		{Action: &mutationv3.HeaderMutation_Append{Append: overwrite(guard.HeaderLane, origin(lane, isPool))}},
	}
	return &headersv3.HeaderMutation{Mutations: m}
}

// credentialsOfOthers lists the headers that can only hold another lane's credential. Spillway itself replaces
// those that it signs a lane's requests with.
func credentialsOfOthers(lane *catalog.Lane) []string {
	isSigning := func(name string) bool { return slices.Contains(cloud.Headers, name) }
	keys := slices.DeleteFunc(provider.CredentialHeaders(), isSigning)
	if lane.Upstream.Identity != nil {
		return keys
	}
	return append(keys, cloud.Headers...)
}

func remove(header string) *mutationv3.HeaderMutation {
	return &mutationv3.HeaderMutation{Action: &mutationv3.HeaderMutation_Remove{Remove: header}}
}

func removeEnvoyHeaders() *mutationv3.HeaderMutation {
	return &mutationv3.HeaderMutation{Action: &mutationv3.HeaderMutation_RemoveOnMatch_{RemoveOnMatch: &mutationv3.HeaderMutation_RemoveOnMatch{
		KeyMatcher: &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Prefix{Prefix: "x-envoy-"}},
	}}}
}

// callID is the format string for the id of the call at hand.
const callID = "%REQ(" + call.HeaderRequestID + ")%"

// lastFailure is the format string for the last guard.Failure of the call at hand.
const lastFailure = "%FILTER_STATE(wasm." + guard.FailureProperty + ":PLAIN)%"

// literal keeps text from being read as one of Envoy's format strings.
func literal(text string) string { return strings.ReplaceAll(text, "%", "%%") }

// injectedHeader is a header whose value reaches Envoy as a secret. Envoy redacts that in its config dump,
// and never reads it as a format string. The secret is named for the lane, so a value for a new address
// never goes to the old one.
type injectedHeader struct{ name, value, secretName string }

// injectedHeaders returns a lane's key and its fixed headers.
func (o *Options) injectedHeaders(lane *catalog.Lane) (headers []injectedHeader) {
	u := lane.Upstream
	if u.KeyValue != "" {
		headers = append(headers, injectedHeader{u.KeyHeader, u.KeyValue, lane.ID})
	}
	for _, h := range u.Headers {
		headers = append(headers, injectedHeader{h.Name, h.Value, lane.ID + "/" + h.Name})
	}
	if u.Replicas != nil {
		// A pool keeps its lane when its hosts change, so here the name must follow the value.
		for i, h := range headers {
			headers[i].secretName += "/" + hash(salt, h.value)
		}
		return headers
	}
	if o.Proxies.Carries(u.URL) && !tunnelSetsHost(u.URL) {
		// No other filter may set this header.
		headers = append(headers, injectedHeader{":authority", u.URL.Host, lane.ID + "/:authority"})
	}
	return headers
}

func (h injectedHeader) secret() *tlsv3.Secret {
	return &tlsv3.Secret{Name: h.secretName, Type: &tlsv3.Secret_GenericSecret{
		GenericSecret: &tlsv3.GenericSecret{Secret: inline([]byte(h.value))},
	}}
}

package xds

import (
	"net/http"

	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/config/accesslog/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// localReplies turn those of Envoy's own replies that Spillway never sees into JSON that clients can read.
func localReplies() *hcmv3.LocalReplyConfig {
	return &hcmv3.LocalReplyConfig{Mappers: []*hcmv3.ResponseMapper{
		spillwayDown(), providerHungUp(), noAnswer(), providerBroke(), providerStalled(), overloaded(), noWebSocket(),
	}}
}

// unanswered matches Envoy's reply to a call whose last try ended without an answer. Spillway replaces that reply.
const unanswered = `response.code_details.startsWith("upstream_reset_before_response_started")`

// noAnswer tells Spillway of the failure before such a try. A try that is refused its connection ends too soon
// to do that itself.
func noAnswer() *hcmv3.ResponseMapper {
	return &hcmv3.ResponseMapper{
		Filter: where(unanswered), HeadersToAdd: []*corev3.HeaderValueOption{overwrite(guard.HeaderFailure, lastFailure)},
	}
}

// providerHungUp is noAnswer for a server that took the connection, which makes the status 502.
func providerHungUp() *hcmv3.ResponseMapper {
	mapper := noAnswer()
	mapper.Filter, mapper.StatusCode = brokenAnd(unanswered), wrapperspb.UInt32(http.StatusBadGateway)
	return mapper
}

// noWebSocket replaces Envoy's empty 403 for an upgrade. On a 426, Codex turns to plain HTTP at once.
func noWebSocket() *hcmv3.ResponseMapper {
	return jsonError(where(`response.code_details == "upgrade_failed"`), llmapi.Error{
		Status:  http.StatusUpgradeRequired,
		Message: `Spillway serves no WebSockets. Send the call as a POST, with "stream": true for a stream.`,
	})
}

// overloaded replaces Envoy's plain text for a call that it turns away to save its memory.
func overloaded() *hcmv3.ResponseMapper {
	return jsonError(where(`response.code_details == "overload"`), llmapi.Error{Status: http.StatusServiceUnavailable, Message: "The gateway is short of memory. Try again."})
}

// spillwayDown replaces the empty 500 of a filter that cannot reach Spillway.
func spillwayDown() *hcmv3.ResponseMapper {
	failed := &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_StatusCodeFilter{
		StatusCodeFilter: &accesslogv3.StatusCodeFilter{Comparison: &accesslogv3.ComparisonFilter{
			Op: accesslogv3.ComparisonFilter_EQ, Value: &corev3.RuntimeUInt32{DefaultValue: http.StatusInternalServerError},
		}},
	}}
	return jsonError(failed, llmapi.Error{Status: http.StatusServiceUnavailable, Message: "Spillway is not available. Try again."})
}

// providerBroke replaces Envoy's plain text for an answer that broke off before its headers were
// passed on. That reply goes round the filters, so Spillway cannot replace it.
func providerBroke() *hcmv3.ResponseMapper {
	broken := brokenAnd(`response.code_details != "` + call.ReplyDetails + `"`)
	return callError(broken, llmapi.Error{Status: http.StatusBadGateway, Message: "The model server broke off its answer."})
}

// brokenAnd matches a call whose provider broke the connection or the protocol, if an expression in CEL holds too.
func brokenAnd(expression string) *accesslogv3.AccessLogFilter {
	return &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_AndFilter{
		AndFilter: &accesslogv3.AndFilter{
			Filters: []*accesslogv3.AccessLogFilter{flagged("UC", "UR", "UPE"), where(expression)},
		},
	}}
}

// providerStalled does the same for an answer that fell silent there. A flag would also match the
// reply that Spillway gives for silence before an answer.
func providerStalled() *hcmv3.ResponseMapper {
	stalled := where(`response.code == 504 && response.code_details.endsWith("_idle_timeout")`)
	return callError(stalled, llmapi.Error{Status: http.StatusGatewayTimeout, Message: "The model server sent nothing for too long."})
}

// callError is jsonError for a call that has its id.
func callError(when *accesslogv3.AccessLogFilter, err llmapi.Error) *hcmv3.ResponseMapper {
	mapper := jsonError(when, err)
	mapper.HeadersToAdd = []*corev3.HeaderValueOption{overwrite(call.HeaderRequestID, callID)}
	return mapper
}

// jsonError answers in Anthropic's shape, which is OpenAI's with one more field.
func jsonError(when *accesslogv3.AccessLogFilter, err llmapi.Error) *hcmv3.ResponseMapper {
	return &hcmv3.ResponseMapper{
		Filter: when, StatusCode: wrapperspb.UInt32(uint32(err.Status)), Body: inline(err.Body(llmapi.Messages)),
		BodyFormatOverride: &corev3.SubstitutionFormatString{
			ContentType: "application/json",
			Format:      &corev3.SubstitutionFormatString_TextFormatSource{TextFormatSource: inline([]byte("%LOCAL_REPLY_BODY%"))},
		},
	}
}

package xds

import (
	"time"

	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/config/accesslog/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	logdatav3 "github.com/envoyproxy/go-control-plane/envoy/data/accesslog/v3"
	celv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/access_loggers/filters/cel/v3"
	grpclogv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/access_loggers/grpc/v3"
	tracingv3 "github.com/envoyproxy/go-control-plane/envoy/type/tracing/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/spillway-gateway/spillway/internal/bypass"
)

// Envoy reports to Spillway through access logs, which extproc/accesslog.go reads.

// reportInterval is how often Envoy reports on a call that is still running.
const reportInterval = 5 * time.Second

// callReports tells Spillway, at once, of each call that the client or the provider broke off, and now
// and then how much of a long answer has left.
func callReports(service *corev3.GrpcService) *accesslogv3.AccessLog {
	broken := flagged("DC", "DR", "DPE", "UC", "UR", "UPE", "UT", "LR", "SI")
	// A reset of an HTTP/2 stream that names no error sets no flag. All that shows is that the provider's
	// answer never ended, though nothing happened to it.
	reset := where(`!has(response.backend_latency) && (!has(response.code_details) || response.code_details == "via_upstream")`)
	running := &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_LogTypeFilter{
		LogTypeFilter: &accesslogv3.LogTypeFilter{Types: []logdatav3.AccessLogType{logdatav3.AccessLogType_DownstreamPeriodic}},
	}}
	return accessLog(service, "call_reports", &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_OrFilter{
		OrFilter: &accesslogv3.OrFilter{Filters: []*accesslogv3.AccessLogFilter{broken, reset, running}},
	}})
}

// attemptReports tells Spillway of each attempt whose connection failed or fell silent, with Envoy's reason.
func attemptReports(service *corev3.GrpcService) *accesslogv3.AccessLog {
	return accessLog(service, "attempt_reports", flagged("UF", "UC", "UR", "UPE", "UT", "SI"), replicaTag())
}

// accessLog sends Spillway, unbuffered, the entries that pass a filter.
func accessLog(
	service *corev3.GrpcService, label string, when *accesslogv3.AccessLogFilter, tags ...*tracingv3.CustomTag,
) *accesslogv3.AccessLog {
	return &accesslogv3.AccessLog{
		Name: label, Filter: when,
		ConfigType: &accesslogv3.AccessLog_TypedConfig{TypedConfig: pack(&grpclogv3.HttpGrpcAccessLogConfig{
			CommonConfig: &grpclogv3.CommonGrpcAccessLogConfig{
				LogName: name, GrpcService: service, TransportApiVersion: corev3.ApiVersion_V3,
				BufferSizeBytes: wrapperspb.UInt32(0), CustomTags: tags,
				FilterStateObjectsToLog: []string{bypass.ReceiptState, bypass.LastReceiptState},
			},
		})},
	}
}

// where matches by an expression in CEL.
func where(expression string) *accesslogv3.AccessLogFilter {
	return &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_ExtensionFilter{
		ExtensionFilter: &accesslogv3.ExtensionFilter{
			Name:       "envoy.access_loggers.extension_filters.cel",
			ConfigType: &accesslogv3.ExtensionFilter_TypedConfig{TypedConfig: pack(&celv3.ExpressionFilter{Expression: expression})},
		},
	}}
}

// flagged matches any of Envoy's response flags. These are in use:
//
//	DC, DR, DPE   The client closed its connection, reset its stream, or broke the protocol.
//	UC, UR, UPE   The provider did one of those.
//	UF            No connection to the provider could be made.
//	UT, SI        A try timed out, or the stream was idle for too long.
//	LR            Envoy reset the stream itself.
func flagged(flags ...string) *accesslogv3.AccessLogFilter {
	return &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_ResponseFlagFilter{
		ResponseFlagFilter: &accesslogv3.ResponseFlagFilter{Flags: flags},
	}}
}

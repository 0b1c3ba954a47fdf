package xds

import (
	"time"

	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/config/accesslog/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	rlsconfigv3 "github.com/envoyproxy/go-control-plane/envoy/config/ratelimit/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	bufferv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/buffer/v3"
	corsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/cors/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	ratelimitv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ratelimit/v3"
	routerv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/router/v3"
	filterstatev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/set_filter_state/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/spillway-gateway/spillway/internal/call"
)

const (
	processorFilter = "envoy.filters.http.ext_proc"
	bufferFilter    = "envoy.filters.http.buffer"
	stateFilter     = "envoy.filters.http.set_filter_state"
	// rateLimitFilter is also the metadata namespace of the rate-limit service's reply.
	rateLimitFilter = "envoy.filters.http.ratelimit"
	// decisionTimeout outlasts the longest max_wait.
	decisionTimeout = 70 * time.Second
	// heldReplyTimeout is the most that Envoy allows. Spillway holds a header reply for as long as a
	// model takes over its first token, and the route's idle timeout bounds that.
	heldReplyTimeout = time.Hour
)

// httpFilters is the listener's chain. A request meets the filters in this order, and its response in reverse:
//
//	cors               only if origins are configured
//	ext_proc           Spillway authenticates the request, and writes it for its likely first lane
//	buffer             waits for the end of the request
//	ratelimit          Spillway admits the call, and names its service and its ladder
//	set_filter_state   has Envoy pick the service's route
//	bypass (exit)      these three act only on server-sent events, and on a large answer that is abridged
//	events
//	bypass (entrance)
//	router             tries the ladder's lanes, each through its own laneFilters
func (o *Options) httpFilters() (filters []*hcmv3.HttpFilter) {
	if len(o.CORSOrigins) > 0 {
		filters = append(filters, httpFilter(corsFilter, &corsv3.Cors{}))
	}
	filters = append(filters,
		skipWhen(isTakenOver(), processorFilter, processor(o.spillwayService())),
		// No call is admitted or dispatched until its request has ended, which under HTTP/2 may be long
		// after its last byte. Envoy 1.40 crashes if a provider's error arrives before that.
		httpFilter(bufferFilter, &bufferv3.Buffer{MaxRequestBytes: wrapperspb.UInt32(1)}), // Each route sets the size.
		httpFilter(rateLimitFilter, rateLimit(o.spillwayService())),
		// Without this the first attempt would take the route from before the decision.
		httpFilter(stateFilter, &filterstatev3.Config{ClearRouteCache: true}),
	)
	filters = append(filters, o.withBypass(o.eventsFilter())...)
	return append(filters,
		httpFilter("envoy.filters.http.router", &routerv3.Router{
			SuppressEnvoyHeaders: true, DynamicStats: wrapperspb.Bool(false),
			UpstreamLog: []*accesslogv3.AccessLog{attemptReports(o.spillwayService())},
		}),
	)
}

// processor streams each body to Spillway without waiting for the reply to its headers.
func processor(service *corev3.GrpcService) *extprocv3.ExternalProcessor {
	return &extprocv3.ExternalProcessor{
		GrpcService: service,
		ProcessingMode: &extprocv3.ProcessingMode{
			RequestHeaderMode:  extprocv3.ProcessingMode_SEND,
			RequestBodyMode:    extprocv3.ProcessingMode_STREAMED,
			ResponseHeaderMode: extprocv3.ProcessingMode_SEND,
			ResponseBodyMode:   extprocv3.ProcessingMode_STREAMED,
		},
		SendBodyWithoutWaitingForHeaderResponse: true,
		MessageTimeout:                          durationpb.New(heldReplyTimeout),
		// Spillway answers the headers only when it has the whole body, and so knows its length.
		AllowContentLengthHeader: true,
		MetadataOptions:          metadataForModule(),
	}
}

func rateLimit(service *corev3.GrpcService) *ratelimitv3.RateLimit {
	return &ratelimitv3.RateLimit{
		Domain:           name,
		RateLimitService: &rlsconfigv3.RateLimitServiceConfig{GrpcService: service, TransportApiVersion: corev3.ApiVersion_V3},
		// The defaults are 20 ms and failing open.
		Timeout:                        durationpb.New(decisionTimeout),
		FailureModeDeny:                true,
		DisableXEnvoyRatelimitedHeader: true,
		RateLimits: []*routev3.RateLimit{{Actions: []*routev3.RateLimit_Action{{
			ActionSpecifier: &routev3.RateLimit_Action_RequestHeaders_{RequestHeaders: &routev3.RateLimit_Action_RequestHeaders{
				HeaderName: call.HeaderRequestID, DescriptorKey: call.Descriptor,
			}},
		}}}},
	}
}

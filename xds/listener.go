package xds

import (
	"time"

	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/config/accesslog/v3"
	mutationv3 "github.com/envoyproxy/go-control-plane/envoy/config/common/mutation_rules/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	earlyv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/early_header_mutation/header_mutation/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/spillway-gateway/spillway/internal/call"
)

// name is given to everything that there is only one of, such as the listener, its route configuration
// and the rate-limit domain.
const name = "spillway"

// listener holds nothing from the catalog, because changing a listener drains its connections.
func (o *Options) listener() *listenerv3.Listener {
	chain := &listenerv3.FilterChain{Filters: []*listenerv3.Filter{{
		Name:       "envoy.filters.network.http_connection_manager",
		ConfigType: &listenerv3.Filter_TypedConfig{TypedConfig: pack(o.connectionManager())},
	}}}
	if o.TLSCert != "" {
		chain.TransportSocket, chain.TransportSocketConnectTimeout = downstreamTLS(), durationpb.New(10*time.Second)
	}
	return &listenerv3.Listener{
		Name:    name,
		Address: socketAddress(o.Listen.Addr().String(), uint32(o.Listen.Port())),
		// With SO_REUSEPORT a second Spillway on this port would silently take half the calls.
		EnableReusePort: wrapperspb.Bool(false),
		// A model may think for minutes, which is long enough for a load balancer to forget the connection.
		TcpKeepalive: &corev3.TcpKeepalive{KeepaliveTime: wrapperspb.UInt32(30), KeepaliveInterval: wrapperspb.UInt32(30)},
		// This cuts a large request into chunks, of which Spillway sends back only those that it changes.
		PerConnectionBufferLimitBytes:           wrapperspb.UInt32(128 << 10),
		PerConnectionBufferHighWatermarkTimeout: durationpb.New(call.LongestUnread),
		FilterChains:                            []*listenerv3.FilterChain{chain},
	}
}

func (o *Options) connectionManager() *hcmv3.HttpConnectionManager {
	m := &hcmv3.HttpConnectionManager{
		StatPrefix:     name,
		RouteSpecifier: &hcmv3.HttpConnectionManager_Rds{Rds: &hcmv3.Rds{RouteConfigName: name, ConfigSource: fromADS()}},
		HttpFilters:    o.httpFilters(),
		// Spillway makes the id, since a client's could collide with another call's.
		GenerateRequestId:          wrapperspb.Bool(false),
		ServerHeaderTransformation: hcmv3.HttpConnectionManager_PASS_THROUGH,
		RequestHeadersTimeout:      durationpb.New(30 * time.Second),
		// These two apply until a call is routed, and outlast the longest wait for a slot.
		RequestTimeout:    durationpb.New(5 * time.Minute),
		StreamIdleTimeout: durationpb.New(decisionTimeout + 5*time.Second),
		// This is for the rest of an answer that has ended, which is at most a stream's window.
		StreamFlushTimeout:        durationpb.New(2 * call.LongestUnread),
		CommonHttpProtocolOptions: &corev3.HttpProtocolOptions{IdleTimeout: durationpb.New(15 * time.Minute)},
		// A stream's window is also how much of a response Envoy keeps for a slow reader.
		Http2ProtocolOptions: &corev3.Http2ProtocolOptions{
			MaxConcurrentStreams: wrapperspb.UInt32(256), InitialStreamWindowSize: wrapperspb.UInt32(1 << 20), InitialConnectionWindowSize: wrapperspb.UInt32(16 << 20),
		},
		EarlyHeaderMutationExtensions: []*corev3.TypedExtensionConfig{noSteering()},
		LocalReplyConfig:              localReplies(),
		AccessLog:                     []*accesslogv3.AccessLog{callReports(o.spillwayService())},
		AccessLogOptions:              &hcmv3.HttpConnectionManager_HcmAccessLogOptions{AccessLogFlushInterval: durationpb.New(reportInterval)},
	}
	if o.OTLP != nil {
		trace(m, o.OTLP)
	}
	return m
}

// noSteering keeps clients from steering routes, retries and timeouts.
func noSteering() *corev3.TypedExtensionConfig {
	return extension("no_steering", &earlyv3.HeaderMutation{Mutations: []*mutationv3.HeaderMutation{
		removeEnvoyHeaders(), remove(call.HeaderService), remove(call.HeaderMostBytes),
	}})
}

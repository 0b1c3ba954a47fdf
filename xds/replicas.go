package xds

import (
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	statev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/common/set_filter_state/v3"
	filterstatev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/set_filter_state/v3"
	previousv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/retry/host/previous_hosts/v3"
	metadatav3 "github.com/envoyproxy/go-control-plane/envoy/type/metadata/v3"
	tracingv3 "github.com/envoyproxy/go-control-plane/envoy/type/tracing/v3"

	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/catalog"
)

// This file is how a call is given its replica, and how Spillway hears which that was.

const affinityState = "spillway.affinity"

const (
	// hostDraws is how often a retry may draw from a pool's Maglev table for a host that it has not tried. The
	// draws vary only the hash's low bits, so they hit neighbouring slots, and a host can be missing from a long
	// stretch of those. Only a power of two that is at least the table's size is sure to find every host.
	hostDraws = 1 << 13
	// maglevSlots must be prime. A larger table would move fewer conversations when a pool is scaled, but a
	// retry that has no host left searches all of it.
	maglevSlots = hostDraws - 1
)

// keepAffinity copies the call's affinity from the rate-limit service's reply to where a hash policy can read it.
// A header would not do: the first lane must remove it, and all attempts share one header map.
func keepAffinity() *filterstatev3.Config {
	const affinity = "%DYNAMIC_METADATA(" + rateLimitFilter + ":" + call.MetadataAffinity + ")%"
	value := &statev3.FilterStateValue{
		Key: &statev3.FilterStateValue_ObjectKey{ObjectKey: affinityState}, FactoryKey: "envoy.hashable_string",
		SkipIfEmpty: true,
		Value: &statev3.FilterStateValue_FormatString{FormatString: &corev3.SubstitutionFormatString{
			Format: &corev3.SubstitutionFormatString_TextFormatSource{TextFormatSource: &corev3.DataSource{
				Specifier: &corev3.DataSource_InlineString{InlineString: affinity},
			}},
			OmitEmptyValues: true,
		}},
	}
	return &filterstatev3.Config{ClearRouteCache: true, OnRequestHeaders: []*statev3.FilterStateValue{value}}
}

// chooseReplicas has a route send a call to the replica of its affinity, or to any if it has none, and a
// retry to one that the call has not tried.
func chooseReplicas(action *routev3.RouteAction) {
	action.HashPolicy = []*routev3.RouteAction_HashPolicy{{
		PolicySpecifier: &routev3.RouteAction_HashPolicy_FilterState_{
			FilterState: &routev3.RouteAction_HashPolicy_FilterState{Key: affinityState},
		},
	}}
	action.RetryPolicy.RetryHostPredicate = []*routev3.RetryPolicy_RetryHostPredicate{{
		Name: "envoy.retry_host_predicates.previous_hosts",
		ConfigType: &routev3.RetryPolicy_RetryHostPredicate_TypedConfig{
			TypedConfig: pack(&previousv3.PreviousHostsPredicate{}),
		},
	}}
	action.RetryPolicy.HostSelectionRetryMaxAttempts = hostDraws
}

// origin is the format string for guard.HeaderLane.
func origin(lane *catalog.Lane, isPool bool) string {
	if !isPool {
		return literal(lane.ID)
	}
	const replica = "%UPSTREAM_METADATA(" + replicaNamespace + ":" + replicaKey + ")%"
	return literal(lane.ID) + " %UPSTREAM_REQUEST_ATTEMPT_COUNT% " + replica
}

// replicaTag names the replica in the report of an attempt on a pool.
func replicaTag() *tracingv3.CustomTag {
	return &tracingv3.CustomTag{Tag: call.TagReplica, Type: &tracingv3.CustomTag_Metadata_{
		Metadata: &tracingv3.CustomTag_Metadata{
			Kind: &metadatav3.MetadataKind{Kind: &metadatav3.MetadataKind_Host_{Host: &metadatav3.MetadataKind_Host{}}},
			MetadataKey: &metadatav3.MetadataKey{Key: replicaNamespace, Path: []*metadatav3.MetadataKey_PathSegment{
				{Segment: &metadatav3.MetadataKey_PathSegment_Key{Key: replicaKey}},
			}},
		},
	}}
}

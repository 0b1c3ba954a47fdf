package xds

import (
	"sync"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	wasmfilterv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/wasm/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	wasmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/wasm/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/spillway-gateway/spillway/internal/guard"
)

const guardName = "guard"

// guardExtension is the guard that all clusters share.
func (o *Options) guardExtension() *corev3.TypedExtensionConfig {
	if o.GuardFile == "" {
		return inlineGuard()
	}
	return guardFrom(o.moduleFile())
}

var inlineGuard = sync.OnceValue(func() *corev3.TypedExtensionConfig { return guardFrom(inline(wasmModule)) })

func guardFrom(module *corev3.DataSource) *corev3.TypedExtensionConfig {
	filter := &wasmfilterv3.Wasm{Config: &wasmv3.PluginConfig{
		Name: guardName,
		Vm:   moduleVM(module),
		// Without the guard a call is still metered, and still falls back from a bad status.
		FailurePolicy: wasmv3.FailurePolicy_FAIL_OPEN,
		// The body must go on reaching the guard while it holds the headers.
		AllowOnHeadersStopIteration: wrapperspb.Bool(true),
	}}
	unwatched := not(present(&matcherv3.HttpRequestHeaderMatchInput{HeaderName: guard.HeaderWatch}))
	return &corev3.TypedExtensionConfig{Name: guardName, TypedConfig: skipWhen(unwatched, guardName, filter).GetTypedConfig()}
}

// guardType is the type of guardExtension, wherever its module comes from.
var guardType = sync.OnceValue(func() string { return guardFrom(nil).GetTypedConfig().GetTypeUrl() })

// guardFilter refers to guardExtension.
func guardFilter() *hcmv3.HttpFilter {
	return &hcmv3.HttpFilter{Name: guardName, ConfigType: &hcmv3.HttpFilter_ConfigDiscovery{ConfigDiscovery: &corev3.ExtensionConfigSource{
		ConfigSource: fromADS(), TypeUrls: []string{guardType()},
	}}}
}

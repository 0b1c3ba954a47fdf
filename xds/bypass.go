package xds

import (
	"sync"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	headersv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/header_mutation/v3"
	wasmfilterv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/wasm/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	wasmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/wasm/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/spillway-gateway/spillway/internal/bypass"
)

const bypassName = "bypass"

// withBypass puts the bypass's exit and entrance around the filter for events. They refer to bypassExtension, so
// that a new module changes no listener.
func (o *Options) withBypass(events *hcmv3.HttpFilter) []*hcmv3.HttpFilter {
	if o.NoBypass {
		return []*hcmv3.HttpFilter{events}
	}
	// An Envoy that cannot run the module gets a filter that does nothing.
	nothing := onRequest(&headersv3.HeaderMutation{})
	end := &hcmv3.HttpFilter{Name: bypassName, ConfigType: &hcmv3.HttpFilter_ConfigDiscovery{ConfigDiscovery: &corev3.ExtensionConfigSource{
		ConfigSource: fromADS(), TypeUrls: []string{nothing.GetTypeUrl()}, DefaultConfig: nothing,
	}}}
	return []*hcmv3.HttpFilter{end, events, end}
}

// bypassExtension is either end of the bypass.
func (o *Options) bypassExtension() *corev3.TypedExtensionConfig {
	if o.GuardFile == "" {
		return inlineBypass()
	}
	return bypassFrom(o.moduleFile())
}

var inlineBypass = sync.OnceValue(func() *corev3.TypedExtensionConfig { return bypassFrom(inline(wasmModule)) })

func bypassFrom(module *corev3.DataSource) *corev3.TypedExtensionConfig {
	filter := &wasmfilterv3.Wasm{Config: &wasmv3.PluginConfig{
		Name: bypassName,
		Vm:   moduleVM(module),
		// The module tells its two kinds of filter apart by this.
		Configuration: pack(wrapperspb.String(bypassName)),
		// Without the bypass every event goes to Spillway.
		FailurePolicy: wasmv3.FailurePolicy_FAIL_OPEN,
	}}
	return &corev3.TypedExtensionConfig{Name: bypassName, TypedConfig: onRequest(filter)}
}

// onRequest runs a filter only for the calls that Spillway asks it for, and only if that Spillway has this module.
func onRequest(filter proto.Message) *anypb.Any {
	isAskedFor := equals(&matcherv3.HttpRequestHeaderMatchInput{HeaderName: bypass.Header}, ModuleVersion())
	return skipWhen(not(isAskedFor), bypassName, filter).GetTypedConfig()
}

// metadataForModule lets an ext_proc filter take Spillway's leases and permits.
func metadataForModule() *extprocv3.MetadataOptions {
	return &extprocv3.MetadataOptions{
		ReceivingNamespaces: &extprocv3.MetadataOptions_MetadataNamespaces{Untyped: []string{bypass.Namespace}},
	}
}

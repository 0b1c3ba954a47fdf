package xds

import (
	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/spillway-gateway/spillway/internal/bypass"
	"github.com/spillway-gateway/spillway/internal/bypass/abridge"
	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/guard"
)

// eventsFilter takes a response of server-sent events over from the processor, in the one mode in which
// Spillway can add keep-alives. extproc/events.go says why it is a filter of its own.
// It takes an abridged answer too, since it is the one that stands between the bypass's two ends.
func (o *Options) eventsFilter() *hcmv3.HttpFilter {
	contentType := &matcherv3.HttpResponseHeaderMatchInput{HeaderName: "content-type"}
	isEvents := matches(contentType, &xdsmatcherv3.StringMatcher{
		MatchPattern: &xdsmatcherv3.StringMatcher_Prefix{Prefix: "text/event-stream"}, IgnoreCase: true,
	})
	isAbridged := equals(&matcherv3.HttpResponseHeaderMatchInput{HeaderName: bypass.Header}, abridge.Abridged)
	isWanted := all(either(isEvents, isAbridged), isOK(), runtimeSays(contentType, hasEventsCluster))
	service := o.spillwayService(&corev3.HeaderValue{Key: call.HeaderCall, Value: callID})
	service.GetEnvoyGrpc().ClusterName = eventsCluster
	return skipWhen(not(isWanted), "events", &extprocv3.ExternalProcessor{
		GrpcService: service,
		ProcessingMode: &extprocv3.ProcessingMode{
			RequestHeaderMode:   extprocv3.ProcessingMode_SKIP,
			ResponseHeaderMode:  extprocv3.ProcessingMode_SEND,
			ResponseBodyMode:    extprocv3.ProcessingMode_FULL_DUPLEX_STREAMED,
			ResponseTrailerMode: extprocv3.ProcessingMode_SEND,
		},
		MessageTimeout:  durationpb.New(heldReplyTimeout),
		MetadataOptions: metadataForModule(),
	})
}

// isTakenOver holds for a response that eventsFilter has handled, since that removes the lane's header.
// The processor must not so much as pause such a one. If the provider's stream ended meanwhile, with its
// bytes still at Spillway, Envoy 1.40 would send the headers as the whole response.
func isTakenOver() *predicate {
	return all(isOK(), not(present(&matcherv3.HttpResponseHeaderMatchInput{HeaderName: guard.HeaderLane})))
}

func isOK() *predicate {
	return equals(&matcherv3.HttpResponseHeaderMatchInput{HeaderName: ":status"}, "200")
}

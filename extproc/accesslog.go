package extproc

import (
	"strings"
	"time"

	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/data/accesslog/v3"
	alsv3 "github.com/envoyproxy/go-control-plane/envoy/service/accesslog/v3"

	"github.com/spillway-gateway/spillway/internal/bypass"
	"github.com/spillway-gateway/spillway/internal/call"
	"github.com/spillway-gateway/spillway/internal/ledger"
)

// accessLog hears from Envoy what the ext_proc stream does not tell: which side broke a call off, whether
// the client of a long call still reads, and why a lane gave no answer. Envoy logs nothing else here.
type accessLog struct{ *Server }

func (l accessLog) StreamAccessLogs(stream alsv3.AccessLogService_StreamAccessLogsServer) error {
	for {
		batch, err := stream.Recv()
		if err != nil {
			return err
		}
		l.calls.Reporting()
		for _, entry := range batch.GetHttpLogs().GetLogEntry() {
			switch entry.GetCommonProperties().GetAccessLogType() {
			case accesslogv3.AccessLogType_DownstreamPeriodic:
				l.onProgress(entry)
			case accesslogv3.AccessLogType_UpstreamEnd:
				l.onFailedAttempt(entry)
			default:
				// The end of a call is logged only if it broke off. See xds/accesslog.go.
				l.onBreak(entry)
			}
		}
	}
}

func (l accessLog) onProgress(entry *accesslogv3.HTTPAccessLogEntry) {
	if x, ok := l.exchanges.Load(entry.GetRequest().GetRequestId()); ok {
		x.onProgress(receiptIn(entry, bypass.ReceiptState), progress{
			queued: entry.GetResponse().GetResponseBodyBytes(),
			sent:   entry.GetCommonProperties().GetDownstreamWireBytesSent(),
		})
	}
}

// longestDetail bounds what is logged of Envoy's reason, which may list a certificate's names.
const longestDetail = 400

func (l accessLog) onFailedAttempt(entry *accesslogv3.HTTPAccessLogEntry) {
	if answered := entry.GetResponse().GetResponseCode().GetValue() != 0; answered {
		return
	}
	attempt := entry.GetCommonProperties()
	detail := attempt.GetUpstreamTransportFailureReason()
	cause := causeOfSilence(attempt)
	if cause == causeDNS {
		detail = "the host's name does not resolve"
	}
	l.calls.Outages().Unreachable(time.Now(), attempt.GetUpstreamCluster(), cause, detail[:min(len(detail), longestDetail)])
	l.onSilentReplica(entry)
}

// onSilentReplica counts an attempt with no answer against its replica, if the lane is a pool.
func (l accessLog) onSilentReplica(entry *accesslogv3.HTTPAccessLogEntry) {
	attempt := entry.GetCommonProperties()
	lane, replica := attempt.GetUpstreamCluster(), attempt.GetCustomTags()[call.TagReplica]
	replicas := l.calls.Pools().Of(lane)
	if replicas == nil {
		return
	}
	if attempt.GetResponseFlags().GetUpstreamConnectionFailure() {
		// No request can be the cause of this.
		replicas.Failed(time.Now(), replica)
		return
	}
	if c, ok := l.calls.Find(entry.GetRequest().GetRequestId()); ok {
		c.ReplicaSilent(lane, replica)
	}
}

const causeDNS = "dns"

func causeOfSilence(attempt *accesslogv3.AccessLogCommon) string {
	flags, address := attempt.GetResponseFlags(), attempt.GetUpstreamRemoteAddress().GetSocketAddress()
	switch {
	case address != nil && address.GetPortValue() == 0:
		// A cluster sends calls to port 0 while its name has no address.
		return causeDNS
	case strings.Contains(attempt.GetUpstreamTransportFailureReason(), "TLS"):
		return "tls"
	case flags.GetUpstreamConnectionFailure():
		return "no_connection"
	case flags.GetUpstreamRequestTimeout(), flags.GetStreamIdleTimeout():
		return "timeout"
	case flags.GetUpstreamProtocolError():
		return "not_http"
	}
	return "connection_closed"
}

func (l accessLog) onBreak(entry *accesslogv3.HTTPAccessLogEntry) {
	c, ok := l.calls.Find(entry.GetRequest().GetRequestId())
	if !ok {
		return
	}
	receipt := receiptIn(entry, bypass.LastReceiptState)
	if clientLeft(entry) {
		c.BrokeAfter(receipt, ledger.ClientLeft, 0)
	} else {
		c.BrokeAfter(receipt, ledger.UpstreamCut, int(entry.GetResponse().GetResponseCode().GetValue()))
	}
}

// clientLeft ignores the flags about providers, since an earlier attempt's stay set.
func clientLeft(entry *accesslogv3.HTTPAccessLogEntry) bool {
	flags := entry.GetCommonProperties().GetResponseFlags()
	if flags.GetDownstreamConnectionTermination() || flags.GetDownstreamRemoteReset() || flags.GetDownstreamProtocolError() {
		return true
	}
	// A client's reset with no error code sets no flag. Whatever a provider does shows in the details, so with
	// the ordinary ones it was the client.
	details := entry.GetResponse().GetResponseCodeDetails()
	return details == "" || details == "via_upstream"
}

package xds

import (
	"net/netip"
	"net/url"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/proto"

	"github.com/spillway-gateway/spillway/internal/outbound"
)

// upstreamTLS verifies the provider's chain and name; left to itself, Envoy checks neither.
// It returns nil for a URL that is not https.
func upstreamTLS(u *url.URL, ca []byte) (*corev3.TransportSocket, error) {
	if u.Scheme != "https" {
		return nil, nil
	}
	trusted := inline(ca)
	if ca == nil {
		path, err := outbound.SystemRoots()
		if err != nil {
			return nil, err
		}
		trusted = &corev3.DataSource{Specifier: &corev3.DataSource_Filename{Filename: path}}
	}
	hostname := u.Hostname()
	sni, kind := hostname, tlsv3.SubjectAltNameMatcher_DNS
	if ip, err := netip.ParseAddr(hostname); err == nil {
		hostname, sni, kind = ip.String(), "", tlsv3.SubjectAltNameMatcher_IP_ADDRESS
	}
	return tlsSocket(&tlsv3.UpstreamTlsContext{
		Sni: sni,
		CommonTlsContext: &tlsv3.CommonTlsContext{
			TlsParams: &tlsv3.TlsParameters{TlsMaximumProtocolVersion: tlsv3.TlsParameters_TLSv1_3},
			ValidationContextType: &tlsv3.CommonTlsContext_ValidationContext{ValidationContext: &tlsv3.CertificateValidationContext{
				TrustedCa: trusted,
				MatchTypedSubjectAltNames: []*tlsv3.SubjectAltNameMatcher{{
					SanType: kind, Matcher: &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Exact{Exact: hostname}},
				}},
			}},
		},
	}), nil
}

func tlsSocket(context proto.Message) *corev3.TransportSocket {
	return &corev3.TransportSocket{Name: "envoy.transport_sockets.tls", ConfigType: &corev3.TransportSocket_TypedConfig{TypedConfig: pack(context)}}
}

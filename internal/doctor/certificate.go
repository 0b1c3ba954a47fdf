package doctor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spillway-gateway/spillway/internal/mtls"
	"github.com/spillway-gateway/spillway/internal/outbound"
)

// expiresSoon is how long before its end a certificate gets a warning. One with a short life gets it in its last quarter.
const expiresSoon = 14 * 24 * time.Hour

// roots returns the CAs that Envoy trusts for a server with the given ca_file, which may be nil.
type roots func(ca []byte) (*x509.CertPool, error)

// newRoots reads the one bundle that Envoy is given. Go's own roots may have more.
func newRoots() roots {
	system := sync.OnceValues(func() (*x509.CertPool, error) {
		path, err := outbound.SystemRoots()
		if err != nil {
			return nil, err
		}
		return mtls.LoadCA(path)
	})
	return func(ca []byte) (*x509.CertPool, error) {
		if ca == nil {
			return system()
		}
		own := x509.NewCertPool()
		own.AppendCertsFromPEM(ca)
		return own, nil
	}
}

// checkTLS shakes hands on conn, and returns the settings that it used.
func (s *server) checkTLS(ctx context.Context, conn net.Conn) (*tls.Config, Finding) {
	trusted, err := s.roots(s.lane.Upstream.CA)
	if err != nil {
		return nil, checkTLS.Is(Failed, "%v", err)
	}
	config := &tls.Config{ServerName: s.url.Hostname(), RootCAs: trusted, Time: func() time.Time { return s.Now }}
	watched, wantsCertificate := config.Clone(), false
	watched.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		wantsCertificate = true
		return new(tls.Certificate), nil
	}
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	client := tls.Client(conn, watched)
	err = client.HandshakeContext(ctx)
	switch {
	case wantsCertificate && err != nil:
		return nil, asksForCertificate(Failed)
	case wantsCertificate:
		// In TLS 1.3, only a request shows whether the server insists.
		return config, asksForCertificate(Warning)
	case err != nil:
		return nil, s.handshakeFailure(err)
	}
	return config, Validity(checkTLS, client.ConnectionState().PeerCertificates[0], s.Now)
}

func asksForCertificate(status Status) Finding {
	return checkTLS.Is(status, "the server asks for a client certificate, and Spillway sends none").
		WithFix("If it insists, put a proxy that has one in front of it, and give that proxy's URL.")
}

func (s *server) handshakeFailure(err error) Finding {
	if _, isPlain := errors.AsType[tls.RecordHeaderError](err); isPlain {
		return checkTLS.Is(Failed, "the server does not speak TLS at this port").
			WithFix("Write the URL with http://, or give the port that has TLS.")
	}
	refused, isOfCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	if !isOfCertificate {
		return checkTLS.Is(Failed, "the handshake failed: %v", err).
			WithFix("Check that the port takes TLS 1.2 or later, and that no firewall cuts the connection.")
	}
	leaf := refused.UnverifiedCertificates[0]
	if validity := Validity(checkTLS, leaf, s.Now); validity.Status == Failed {
		return validity
	}
	if _, isForOthers := errors.AsType[x509.HostnameError](err); isForOthers {
		return checkTLS.Is(Failed, "the certificate is for %s, and not for %s", namesIn(leaf), s.url.Hostname()).
			WithFix("Use one of its names in the URL, or give the server a certificate for this one.")
	}
	untrusted := checkTLS.Is(Failed, "the certificate from %q is not trusted: %v", leaf.Issuer, refused.Err)
	if s.lane.Upstream.CA != nil {
		return untrusted.WithFix("Put the CA that signed it in ca_file, and have the server send its whole chain.")
	}
	return untrusted.WithFix("For a private CA, set ca_file to its PEM file. Otherwise have the server send its whole chain.")
}

func namesIn(leaf *x509.Certificate) string {
	names := slices.Clone(leaf.DNSNames)
	for _, address := range leaf.IPAddresses {
		names = append(names, address.String())
	}
	if len(names) == 0 {
		return "no subject alternative name"
	}
	return firstFew(names)
}

func firstFew(names []string) string {
	const few = 5
	if len(names) > few {
		return strings.Join(names[:few], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}

// Validity judges the dates of a certificate.
func Validity(check Check, leaf *x509.Certificate, now time.Time) Finding {
	const renew = "Renew it, or correct this machine's clock."
	from, until := leaf.NotBefore.UTC().Format(time.RFC3339), leaf.NotAfter.UTC().Format(time.RFC3339)
	switch {
	case now.After(leaf.NotAfter):
		return check.Is(Failed, "the certificate expired at %s", until).WithFix(renew)
	case now.Before(leaf.NotBefore):
		return check.Is(Failed, "the certificate is not valid before %s", from).WithFix(renew)
	case leaf.NotAfter.Sub(now) < min(expiresSoon, leaf.NotAfter.Sub(leaf.NotBefore)/4):
		return check.Is(Warning, "the certificate expires at %s", until).WithFix("Renew it.")
	}
	return check.Is(OK, "the certificate is valid until %s", until)
}

package doctor

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"syscall"
	"time"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/pool"
)

// route is a way to a server that has been seen to work.
type route struct {
	// address is the server's, or else that of a proxy, which is asked for a tunnel to tunnelTo.
	address  netip.AddrPort
	tunnelTo string
	// tls is nil for an http URL.
	tls *tls.Config
}

// findRoute checks the name, the connection and TLS. The route is nil if one of them failed.
func (s *server) findRoute(ctx context.Context) (*route, []Finding) {
	routes, name := s.candidates(ctx)
	findings := []Finding{name}
	if name.Status == Failed {
		return nil, findings
	}
	r, conn, err := s.connect(ctx, routes)
	if err != nil {
		return nil, append(findings, s.connectionFailure(r, err))
	}
	defer conn.Close()
	findings = append(findings, checkConnection.Is(OK, "connected to %s", r))
	if s.url.Scheme != "https" {
		return r, findings
	}
	config, secured := s.checkTLS(ctx, conn)
	findings = append(findings, secured)
	if secured.Status == Failed {
		return nil, findings
	}
	r.tls = config
	return r, findings
}

// candidates returns the routes to try, with the finding on the name.
func (s *server) candidates(ctx context.Context) ([]*route, Finding) {
	host, port := s.url.Hostname(), catalog.Port(s.url)
	if s.Proxies.Carries(s.url) {
		proxy, err := s.Proxies.Address(s.url)
		if err == nil && !proxy.IsValid() {
			err = errors.New("the name of the proxy does not resolve; correct HTTPS_PROXY or HTTP_PROXY")
		}
		if err != nil {
			return nil, checkName.Is(Failed, "%v", err)
		}
		tunnel := &route{address: proxy, tunnelTo: net.JoinHostPort(host, strconv.Itoa(int(port)))}
		return []*route{tunnel}, checkName.Is(NotChecked, "the proxy resolves %s", host)
	}
	if literal, err := netip.ParseAddr(host); err == nil {
		return []*route{{address: netip.AddrPortFrom(literal, port)}}, checkName.Is(OK, "%s is an address", host)
	}
	addresses, err := s.names.lookUp(ctx, "ip", host)
	if len(addresses) == 0 {
		return nil, nameFailure(host, err)
	}
	addresses = pool.OneFamily(addresses)
	if s.address.IsValid() {
		addresses = []netip.Addr{s.address}
	}
	var routes []*route
	for _, address := range addresses {
		routes = append(routes, &route{address: netip.AddrPortFrom(address, port)})
	}
	return routes, checkName.Is(OK, "%s resolves to %v", host, addresses)
}

// connect returns the first route that takes a connection, since Envoy stops using a provider's dead addresses.
// With an error, the route is the last that it tried.
func (s *server) connect(ctx context.Context, routes []*route) (r *route, conn net.Conn, err error) {
	share := s.Timeout / time.Duration(len(routes))
	for _, r = range routes {
		ctx, cancel := context.WithTimeout(ctx, share)
		conn, err = r.dial(ctx)
		cancel()
		if err == nil {
			break
		}
	}
	return r, conn, err
}

func (s *server) connectionFailure(r *route, err error) Finding {
	switch {
	case r.tunnelTo != "":
		return checkConnection.Is(Failed, "no tunnel to %s: %s", r, s.quoter(nil).quote(err.Error())).
			WithFix("Let the proxy take CONNECT to that host and port, or list %s in NO_PROXY.", s.url.Hostname())
	case errors.Is(err, syscall.ECONNREFUSED):
		return checkConnection.Is(Failed, "%s refused the connection", r).
			WithFix("Start the server, or correct the port in the URL.")
	}
	return checkConnection.Is(Failed, "no connection to %s: %v", r, err).
		WithFix("Check the address and any firewall on the way. If calls must go through a proxy, set HTTPS_PROXY.")
}

func (r *route) String() string {
	if r.tunnelTo != "" {
		return fmt.Sprintf("%s through the proxy at %s", r.tunnelTo, r.address)
	}
	return r.address.String()
}

// dial returns a connection to the server, without TLS.
func (r *route) dial(ctx context.Context) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.address.String())
	if err != nil || r.tunnelTo == "" {
		return conn, err
	}
	if err := r.openTunnel(ctx, conn); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// openTunnel is needed because Envoy asks a proxy for a tunnel even to an http URL, and net/http does not.
func (r *route) openTunnel(ctx context.Context, conn net.Conn) error {
	stopWaiting := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })
	defer stopWaiting()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: r.tunnelTo}, Host: r.tunnelTo}
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the proxy answered %d", response.StatusCode)
	}
	return err
}

// transport sends requests by r, in HTTP/1.1 as Envoy does.
func (r *route) transport() http.RoundTripper {
	return &http.Transport{
		DialContext:     func(ctx context.Context, _, _ string) (net.Conn, error) { return r.dial(ctx) },
		TLSClientConfig: r.tls, DisableKeepAlives: true,
	}
}

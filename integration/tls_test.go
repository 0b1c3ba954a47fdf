package integration

import (
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/demo/simulator"
	"github.com/spillway-gateway/spillway/internal/mtls"
	"github.com/spillway-gateway/spillway/internal/mtls/mtlstest"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// authority is a private CA with a certificate for localhost.
type authority struct{ mtls.Files }

func newAuthority(tb testing.TB) authority { return authority{mtlstest.Files(tb)} }

// startProvider serves at https://localhost, and only to a client that names it.
func (a authority) startProvider(tb testing.TB, opts simulator.Options) *provider {
	p := &provider{tb: tb}
	opts.Observe = p.Observe
	pair, err := tls.LoadX509KeyPair(a.Cert, a.Key)
	check(tb, err)
	server := httptest.NewUnstartedServer(simulator.New(opts))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, VerifyConnection: func(c tls.ConnectionState) error {
		if c.ServerName == "" {
			return errors.New("no SNI")
		}
		return nil
	}}
	// This curve is the quickest under the race detector, and a test makes a thousand handshakes at once.
	server.TLS.CurvePreferences = []tls.CurveID{tls.CurveP256}
	server.StartTLS()
	tb.Cleanup(server.Close)
	p.URL = strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	return p
}

func TestProviderTLSIsVerified(t *testing.T) {
	t.Parallel()
	p := newAuthority(t).startProvider(t, simulator.Options{})
	// This one's certificate is trusted, but is for example.com.
	misnamed := httptest.NewTLSServer(simulator.New(simulator.Options{}))
	defer misnamed.Close()
	trusted := filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(trusted, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: misnamed.Certificate().Raw}), 0o600))
	g := startOnWarmEnvoy(t, fmt.Sprintf(`
endpoints:
  - {name: public, model: m, url: '%[1]s/v1'}
  - {name: other, model: m, url: '%[1]s/v1', ca_file: %[2]s}
  - {name: misnamed, model: m, url: '%[3]s/v1', ca_file: %[2]s}
  - {name: address, model: m, url: '%[4]s/v1', ca_file: %[2]s}
services:
  - {name: chat, can_query: [everyone], destinations: [public], fallbacks: [other, misnamed]}
  - {name: address, can_query: [everyone], destinations: [address]}`,
		p.URL, trusted, strings.Replace(misnamed.URL, "127.0.0.1", "localhost", 1), misnamed.URL))
	g.chat(ana, "address").expect(t, http.StatusOK)
	r := g.chat(ana, "chat").expect(t, http.StatusServiceUnavailable)
	if r.JSON("error.code").Str != "upstream_unreachable" || len(p.Calls()) != 0 || len(g.row(r.ID()).Attempts) != 3 {
		t.Errorf("the provider saw %d calls, and the client %v", len(p.Calls()), r)
	}
}

func TestListenerServesHTTP2OverTLSAndRenewsItsCertificate(t *testing.T) {
	t.Parallel()
	first, renewed := newAuthority(t), newAuthority(t)
	p := startProvider(t, simulator.Options{})
	g := startGateway(t, oneEndpoint(p.URL)+limitedService("chat", `{}`), "--tls-cert", first.Cert, "--tls-key", first.Key)
	trusting := func(a authority) func() bool {
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: mtlstest.Client(t, mtls.Files{CA: a.CA}), ForceAttemptHTTP2: true}}
		t.Cleanup(client.CloseIdleConnections)
		return func() bool {
			req, err := http.NewRequest(http.MethodPost, g.URL+chatPath, strings.NewReader(chatBody("chat")))
			check(t, err)
			req.Header.Set("x-api-key", ana)
			resp, err := client.Do(req)
			return finish(resp, err).Status == http.StatusOK && resp.ProtoMajor == 2
		}
	}
	connected := trusting(first)
	if !connected() {
		t.Fatal("no call over HTTP/2 and TLS")
	}

	check(t, os.Rename(renewed.Cert, first.Cert))
	testenv.Eventually(t, "the half-renewed pair to be reported", func() bool { return strings.Contains(g.log(), "last good certificate") })
	if !trusting(first)() {
		t.Error("a half-renewed pair broke the listener")
	}
	check(t, os.Rename(renewed.Key, first.Key))
	testenv.Eventually(t, "the new certificate", trusting(renewed))
	if dump := g.envoyAdmin("/config_dump"); !connected() || !strings.Contains(dump, "W3JlZGFjdGVkXQ==") {
		t.Error("the renewal closed a connection, or the config dump does not redact the key")
	}
}

// Envoy crashes if its connection to Spillway fills up while a fallback's own is still being made.
func TestLargeRequestFallsBackToALaneThatIsSlowToConnect(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t)
	pair, err := tls.LoadX509KeyPair(ca.Cert, ca.Key)
	check(t, err)
	slow := httptest.NewUnstartedServer(simulator.New(simulator.Options{}))
	slow.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		time.Sleep(time.Second)
		return nil, nil
	}}
	slow.StartTLS()
	defer slow.Close()
	full := startProvider(t, simulator.Options{Hook: always(simulator.Behaviour{Status: http.StatusTooManyRequests})})
	g := startOnWarmEnvoy(t, `
endpoints:
  - {name: full, model: m, url: '`+full.URL+`/v1'}
  - {name: slow, model: m, url: '`+slow.URL+`/v1', ca_file: `+ca.CA+`}
services: [{name: chat, can_query: [everyone], destinations: [full], fallbacks: [slow]}]`)
	g.post(ana, chatPath, promptBody("chat", strings.Repeat("long words ", 2_000_000))).expect(t, http.StatusOK, "x-spillway-endpoint", "slow")
}

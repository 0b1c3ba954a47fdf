package integration

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// connectProxy tunnels to the loopback addresses that it has for made-up names, and to nothing else.
type connectProxy struct {
	addresses map[string]string
	asked     sync.Map
}

func (p *connectProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.asked.Store(r.RequestURI, true)
	address, known := p.addresses[r.RequestURI]
	if r.Method != http.MethodConnect || !known {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	fmt.Fprint(client, "HTTP/1.1 200 Connection established\r\n\r\n")
	go func() {
		defer client.Close()
		_, _ = io.Copy(client, server)
	}()
	_, _ = io.Copy(server, buffered)
}

func proxyVariables(proxy, exempt string) []string {
	return []string{"HTTPS_PROXY=" + proxy, "HTTP_PROXY=" + proxy, "NO_PROXY=" + exempt, "no_proxy=" + exempt}
}

func TestCallsGoThroughTheProxy(t *testing.T) {
	t.Parallel()
	w := &witness{}
	plain := serve(t, w)
	// Its certificate is for example.com and the names below it.
	secure := httptest.NewUnstartedServer(w)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	t.Cleanup(secure.Close)
	ca := filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))
	secureAddress, plainAddress := secure.Listener.Addr().String(), plain.Listener.Addr().String()
	proxy := &connectProxy{addresses: map[string]string{
		"made-up.example.com:443": secureAddress, "made-up.example.com:8443": secureAddress, "misnamed.test:443": secureAddress,
		"plain.test:80": plainAddress, "plain.test:8000": plainAddress,
	}}
	g := newGateway(t, fmt.Sprintf(`
endpoints:
  - {name: usual, model: m, url: 'https://made-up.example.com/usual', ca_file: %[1]s, upstream_key: usual-key}
  - {name: port, model: m, url: 'https://made-up.example.com:8443/port', ca_file: %[1]s}
  - {name: plain, model: m, url: 'http://plain.test/plain'}
  - {name: misnamed, model: m, url: 'https://misnamed.test/misnamed', ca_file: %[1]s}
  - {name: untrusted, model: m, url: 'https://made-up.example.com:8443/untrusted'}
  - {name: denied, model: m, url: 'http://denied.test/denied'}
  - {name: direct, model: m, url: '%[2]s/direct'}
services:
  - {name: usual, can_query: [everyone], destinations: [usual]}
  - {name: port, can_query: [everyone], destinations: [port], fallbacks: [direct]}
  - {name: plain, can_query: [everyone], destinations: [plain]}
  - {name: failing, can_query: [everyone], destinations: [misnamed], fallbacks: [untrusted, denied, direct]}
  - {name: tools, can_query: [everyone], mcp: {url: 'http://plain.test:8000/tools'}}`, ca, plain.URL))
	g.env = proxyVariables(strings.Replace(serve(t, proxy).URL, "127.0.0.1", "localhost", 1), "other.test")
	g.borrowEnvoy()
	g.start()

	reached := func(lane, host string, r reply) {
		t.Helper()
		if got := w.saw(t, lane, r.expect(t, http.StatusOK)).host; got != host {
			t.Errorf("%s got the host %s, want %s", lane, got, host)
		}
	}
	// The second call has a connection already.
	for range 2 {
		reached("usual", "made-up.example.com", g.chat(ana, "usual"))
		reached("port", "made-up.example.com:8443", g.chat(ana, "port", `"stream":true`))
		reached("plain", "plain.test", g.chat(ana, "plain"))
		reached("tools", "plain.test:8000", g.post(ana, "/mcp/tools", `{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	}
	reached("direct", plainAddress, g.post(ana, chatPath, promptBody("port", "refuse port")))
	reached("direct", plainAddress, g.chat(ana, "failing"))
	for target, want := range map[string]bool{"misnamed.test:443": true, "denied.test:80": true, plainAddress: false} {
		if _, asked := proxy.asked.Load(target); asked != want {
			t.Errorf("the proxy was asked for %s: %t", target, asked)
		}
	}
}

func TestAProxyWithAPasswordIsRefusedAtStart(t *testing.T) {
	t.Parallel()
	g := newGateway(t, oneEndpoint("https://model.test")+limitedService("chat", `{}`))
	g.env = proxyVariables("http://ana:hush-hush@"+freeAddress(t), "other.test")
	output, err := outputOf(t, g.command())
	if err == nil || !strings.Contains(output, "HTTPS_PROXY has a user name or password") || strings.Contains(output, "hush") {
		t.Errorf("got %v and:\n%s", err, output)
	}
}

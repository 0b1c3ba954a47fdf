package doctor

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway-gateway/spillway/internal/outbound"
)

func llamaAt(url string) string { return fmt.Sprintf("model: llama-3, provider: vllm, url: %q", url) }

func named(name, url string) string { return strings.Replace(url, "127.0.0.1", name, 1) }

func TestNamesAndConnections(t *testing.T) {
	live, closed := newMock(t, listsLlama), newMock(t, listsLlama)
	closed.Close()
	for url, want := range map[string]string{
		named("model.test", live.URL):                 "ok name model.test resolves to [127.0.0.1]",
		named("gone.test", live.URL):                  "failed name gone.test has no address",
		named("slow.test", live.URL):                  "failed name slow.test could not be looked up",
		closed.URL:                                    "failed connection " + closed.Listener.Addr().String() + " refused the connection",
		strings.Replace(live.URL, "http", "https", 1): "failed TLS the server does not speak TLS",
	} {
		expect(t, catalogOf(t, llamaAt(url)), options(), want)
	}
}

func TestEachReplicaIsTried(t *testing.T) {
	good, other := newMock(t, listsLlama), newMock(t, reply(http.StatusOK, `{"data": [{"id": "mistral"}]}`))
	listed := fmt.Sprintf("model: llama-3, provider: vllm, urls: [%q, %q]", good.URL, other.URL)
	expect(t, catalogOf(t, listed), options(), "ok model the server lists llama-3",
		"failed model the server does not list llama-3; it lists mistral", "endpoint a at "+other.URL+": model")

	// The mock listens at only the first of the name's two addresses.
	opts := options()
	opts.Timeout = 5 * time.Second
	expect(t, catalogOf(t, llamaAt(named("pool.test", good.URL))), opts,
		"(127.0.0.1)", "ok model", "failed connection", "(127.0.0.2): connection")
}

// secureMock has a certificate for example.com and 127.0.0.1, which is also in the file that it returns.
func secureMock(t *testing.T, settings *tls.Config) (_ *httptest.Server, caFile string) {
	server := httptest.NewUnstartedServer(listsLlama)
	server.TLS, server.Config.ErrorLog = settings, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	caFile = filepath.Join(t.TempDir(), "ca.pem")
	err := os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	return server, caFile
}

func TestCertificates(t *testing.T) {
	server, caFile := secureMock(t, nil)
	begins, ends := server.Certificate().NotBefore, server.Certificate().NotAfter
	const day = 24 * time.Hour
	trusting := func(name string) string { return llamaAt(named(name, server.URL)) + ", ca_file: " + caFile }
	for _, c := range []struct {
		endpoint string
		now      time.Time
		want     string
	}{
		{trusting("example.com"), begins.Add(day), "ok TLS the certificate is valid until"},
		{trusting("127.0.0.1"), begins.Add(day), "ok model"},
		{trusting("example.com"), ends.Add(-day), "warning TLS the certificate expires at"},
		{trusting("example.com"), ends.Add(day), "failed TLS the certificate expired at"},
		{trusting("example.com"), begins.Add(-day), "failed TLS the certificate is not valid before"},
		{trusting("model.test"), begins.Add(day), "failed TLS the certificate is for example.com"},
		{llamaAt(server.URL), begins.Add(day), `failed TLS the certificate from "O=Acme Co" is not trusted`},
	} {
		opts := options()
		opts.Now = c.now
		expect(t, catalogOf(t, c.endpoint), opts, c.want)
	}
	t.Setenv("SSL_CERT_FILE", caFile)
	expect(t, catalogOf(t, llamaAt(server.URL)), options(), "ok TLS")
}

func TestAServerThatDemandsAClientCertificateFails(t *testing.T) {
	for version, failure := range map[uint16]string{tls.VersionTLS12: "failed TLS", tls.VersionTLS13: "failed answer"} {
		server, caFile := secureMock(t, &tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: version})
		expect(t, catalogOf(t, llamaAt(server.URL)+", ca_file: "+caFile), options(), "asks for a client certificate", failure)
	}
}

func TestAProxyCarriesTheChecksInATunnel(t *testing.T) {
	server := newMock(t, listsLlama)
	proxy := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != "behind.test:80" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		inner, _ := net.Dial("tcp", server.Listener.Addr().String())
		outer, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(outer, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(inner, outer); _ = inner.Close() }()
		_, _ = io.Copy(outer, inner)
		_ = outer.Close()
	})
	t.Setenv("HTTP_PROXY", proxy.URL)
	t.Setenv("http_proxy", proxy.URL)
	t.Setenv("NO_PROXY", "direct.test")
	t.Setenv("no_proxy", "direct.test")
	opts := options()
	opts.Proxies = outbound.ProxiesFromEnvironment(slog.New(slog.DiscardHandler))
	expect(t, catalogOf(t, llamaAt("http://behind.test")), opts, "not checked name", "through the proxy", "ok model")
	expect(t, catalogOf(t, llamaAt("http://barred.test")), opts, "failed connection no tunnel", "the proxy answered 403")
}

func TestAHangingServerFailsInTime(t *testing.T) {
	// Nothing accepts, so the system completes the connection and nobody answers.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	opts := options()
	opts.Timeout = time.Second
	address := silent.Addr().String()
	expect(t, catalogOf(t, llamaAt("http://"+address), llamaAt("https://"+address)), opts,
		"failed answer GET /v1/models was not answered within 1s", "failed TLS the handshake failed")
}

func TestServersAreTriedSideBySide(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(3)
	server := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		arrived.Done()
		arrived.Wait()
		listsLlama(w, r)
	})
	endpoint := llamaAt(server.URL)
	expect(t, catalogOf(t, endpoint, endpoint, endpoint), options(), "0 failed")
}

func TestAnMCPServerIsReachedAndNotAsked(t *testing.T) {
	server := newMock(t, listsLlama)
	c := parse(t, fmt.Sprintf("version: 1\nservices: [{name: tools, mcp: {url: %q}}]", server.URL+"/mcp?token="+key))
	expect(t, c, options(), "MCP service tools at "+server.URL+"/mcp?token=***", "ok connection", "not checked credential")
	if server.seen() != "" {
		t.Errorf("it was sent %s", server.seen())
	}
}

func BenchmarkServers(b *testing.B) {
	server := newMock(b, withKey(listsLlama))
	for _, count := range []int{1, 1000} {
		file := "version: 1\nendpoints:\n"
		for i := range count {
			file += fmt.Sprintf("  - {name: e%d, %s, upstream_key: %s}\n", i, llamaAt(server.URL), key)
		}
		c := parse(b, file)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				if !NewReport(Servers(b.Context(), c, options())).Passed {
					b.Fatal("a check failed")
				}
			}
		})
	}
}

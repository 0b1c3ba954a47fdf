package integration

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"

	"github.com/spillway-gateway/spillway/internal/db/dbtest"
	"github.com/spillway-gateway/spillway/internal/testenv"
)

// balancer ends TLS in front of two replicas. It gives them requests in turn, and sends each form to
// both at once, so that every submission through it is also a repeat that meets the first at work.
type balancer struct {
	tb       testing.TB
	replicas [2]*httputil.ReverseProxy
	turn     atomic.Int64
	// holdNext keeps the answer to the next form from the browser until that has given up on it.
	holdNext atomic.Bool
}

func (l *balancer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	turn := l.turn.Add(1) % 2
	if r.Method != http.MethodPost {
		l.replicas[turn].ServeHTTP(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	hold := l.holdNext.Swap(false)
	var answers [2]*httptest.ResponseRecorder
	var both sync.WaitGroup
	for i, replica := range l.replicas {
		copied := r.Clone(context.WithoutCancel(r.Context()))
		copied.Body = io.NopCloser(bytes.NewReader(body))
		answers[i] = httptest.NewRecorder()
		both.Go(func() { replica.ServeHTTP(answers[i], copied) })
	}
	both.Wait()
	first, second := answers[0].Header().Get("Location"), answers[1].Header().Get("Location")
	if first != second && !strings.HasPrefix(first, "/console/signin") {
		l.tb.Errorf("%s led to %q on one replica, and to %q on the other", r.URL, first, second)
	}
	if hold {
		<-r.Context().Done()
	}
	for name, values := range answers[turn].Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(answers[turn].Code)
	_, _ = answers[turn].Body.WriteTo(w)
}

// fleetConsole is a browser at the console of two replicas on PostgreSQL, behind a balancer.
type fleetConsole struct {
	*browser
	g, replica *gateway
	provider   *provider
	balancer   *balancer
	root       string
}

func startFleetConsole(t *testing.T) *fleetConsole {
	database := dbtest.PostgresURL(t)
	g, p := startConsoleBy(t, startOnWarmEnvoy, "", "--database", database)
	replica := &gateway{tb: t, Config: g.Config, flags: []string{"--database", database, "--data", t.TempDir()}}
	// Replicas need the same secret key, to open what either has stored.
	secretKey := strings.Repeat("k", 32)
	check(t, os.WriteFile(filepath.Join(filepath.Dir(g.Config), "spillway.data", "secret.key"), []byte(secretKey), 0o600))
	replica.env = []string{"SPILLWAY_SECRET_KEY=" + secretKey}
	replica.borrowEnvoy()
	replica.start()
	l := &balancer{tb: t}
	for i, one := range []*gateway{g, replica} {
		target, err := url.Parse(one.Admin)
		check(t, err)
		l.replicas[i] = &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.SetXForwarded()
			r.Out.Host = r.In.Host
		}}
	}
	front := httptest.NewUnstartedServer(l)
	// The browser drops each first connection, over the certificate.
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	front.StartTLS()
	t.Cleanup(front.Close)
	b := startBrowser(t, keepingPages).trustingTestServers()
	return &fleetConsole{browser: b, g: g, replica: replica, provider: p, balancer: l, root: front.URL + "/console/"}
}

func (c *fleetConsole) open(page string) *browser {
	c.tb.Helper()
	return c.visit(c.root + page)
}

// doubleClick presses a button again while the first press is still unanswered.
func (c *fleetConsole) doubleClick(text string) *browser {
	c.tb.Helper()
	c.balancer.holdNext.Store(true)
	return c.run(`(e => { e.click(); setTimeout(() => e.click(), 200) })(` + string(c.find("button", text)) + `)`)
}

func (b *browser) trustingTestServers() *browser {
	_, err := chromedp.Call(b.ctx, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true})
	check(b.tb, err)
	return b
}

func (b *browser) newTab() *browser {
	ctx, cancel := chromedp.NewContext(b.ctx)
	b.tb.Cleanup(cancel)
	tab := &browser{tb: b.tb, ctx: ctx}
	tab.screen(1360, "light")
	return tab.trustingTestServers()
}

// run waits for the page that a script leads to.
func (b *browser) run(script string) *browser {
	b.tb.Helper()
	// Back may restore a page with the mark of an earlier script.
	mark := rand.Text()
	evaluate[bool](b, "(window.mark = %q, setTimeout(() => { %s }), true)", mark, script)
	hasArrived := fmt.Sprintf("window.mark !== %q && document.readyState === 'complete'", mark)
	testenv.Eventually(b.tb, "the next page", func() bool {
		arrived, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](hasArrived))
		return err == nil && arrived
	})
	return b
}

func (b *browser) back() *browser   { return b.run("history.back()") }
func (b *browser) reload() *browser { return b.run("location.reload()") }

func (b *browser) holds(label, want string) *browser {
	b.tb.Helper()
	if got := b.value(label); got != want {
		b.tb.Fatalf("%s holds %q, want %q", label, got, want)
	}
	return b
}

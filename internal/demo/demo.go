// Package demo runs a gateway on loopback with simulated model servers, traffic and history. It calls
// the gateway only as any client or operator would.
package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"text/template"
	"time"

	"github.com/spillway-gateway/spillway/internal/admin/adminclient"
	"github.com/spillway-gateway/spillway/internal/gateway"
)

//go:embed spillway.yaml
var configuration string

// resources go through the admin API, so that the console can edit them.
//
//go:embed resources.json
var resources string

// settings fill in the configuration and the resources.
type settings struct {
	*servers
	Now time.Time
	// Keys are by principal, and new for each run.
	Keys map[string]string

	historyDays int
}

// DaysAgo is a date for the templates.
func (s settings) DaysAgo(days int) string { return s.Now.AddDate(0, 0, -days).Format(time.DateOnly) }

func (s settings) fill(text string) (string, error) {
	var filled strings.Builder
	err := template.Must(template.New("").Parse(text)).Execute(&filled, s)
	return filled.String(), err
}

// Run runs the demo until ctx ends. It sets the configuration and data folder of opts itself, and
// leaves nothing behind.
func Run(ctx context.Context, opts gateway.Options, historyDays int, out io.Writer) (err error) {
	models := startServers()
	defer models.close()

	s := settings{models, time.Now().UTC(), map[string]string{}, historyDays}
	for _, principal := range []string{"you", "analyst", "guest", "auditor", "nightly"} {
		s.Keys[principal] = "demo-" + strings.ToLower(rand.Text())
	}
	opts.Data, err = os.MkdirTemp("", "spillway-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(opts.Data)) }()
	opts.Config = filepath.Join(opts.Data, "spillway.yaml")
	text, err := s.fill(configuration)
	if err = cmp.Or(err, os.WriteFile(opts.Config, []byte(text), 0o600)); err != nil {
		return err
	}

	g, err := gateway.Start(ctx, opts)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Spillway is running with simulated models.\n  Clients  %s\n  Admin    http://%s\n  Config   %s\n\n",
		g.URL(), g.Admin, opts.Config)
	if err = s.show(ctx, g, opts, out); ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, g.Stop())
}

// show fills the gateway, takes the tour and keeps traffic flowing until ctx ends.
func (s settings) show(ctx context.Context, g *gateway.Gateway, opts gateway.Options, out io.Writer) error {
	if err := s.addResources(ctx, g); err != nil {
		return err
	}
	var history sync.WaitGroup
	defer history.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	history.Go(func() {
		if err := s.recordHistory(ctx, g.Database(), g.Catalog(), opts.Log); err != nil && ctx.Err() == nil {
			opts.Log.Error("the demo's history is not complete", "error", err)
		}
	})
	c := clients{g.URL(), s.Keys}
	if err := c.tour(ctx, out); err != nil {
		return err
	}
	link, err := g.SignInLink(ctx, s.Keys["you"])
	if err != nil {
		return err
	}
	fmt.Fprintf(out, invitation, g.URL(), s.Keys["you"], g.Admin, link, s.Keys["auditor"])
	c.traffic(ctx)
	return nil
}

// scopedKey is the name in Keys of a key that nightly has for one service.
const scopedKey = "summariser"

func (s settings) addResources(ctx context.Context, g *gateway.Gateway) error {
	body, err := s.fill(resources)
	if err != nil {
		return err
	}
	api, err := adminclient.New("http://"+g.Admin.String(), s.Keys["you"])
	if err != nil {
		return err
	}
	post := func(path, body string, answer any) error {
		_, err := api.Do(ctx, adminclient.Request{Method: http.MethodPost, Path: path, Body: strings.NewReader(body)}, answer)
		return err
	}
	if err := post("/apply", body, nil); err != nil {
		return err
	}
	var key struct{ Secret string }
	err = post("/keys", `{"principal": "service_principal:nightly", "note": "Summaries only", "services": ["summarise"]}`, &key)
	s.Keys[scopedKey] = key.Secret
	return err
}

const invitation = `
Open the console. The link signs you in once; after that, sign in with the key below.

  %[4]s

To see it as a viewer, who can change nothing, sign in with %[5]s

Light traffic keeps flowing. Try a call of your own:

  curl -i %[1]s/v1/chat/completions -H 'Authorization: Bearer %[2]s' -d '{"model": "chat", "messages": [{"role": "user", "content": "Hello"}]}'

For the examples and the other commands:

  export OPENAI_BASE_URL=%[1]s/v1 OPENAI_API_KEY=%[2]s
  export SPILLWAY_ADMIN=http://%[3]s SPILLWAY_KEY=%[2]s

Ctrl-C stops the demo.
`

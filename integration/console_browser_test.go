package integration

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/spillway-gateway/spillway/internal/testenv"
)

// browser is a person at Chromium, who finds things by the words on the page.
type browser struct {
	tb  testing.TB
	ctx context.Context
	// status is that of the last page.
	status int64
}

// screenshots is the folder for a picture of each page that is inspected, if those are wanted.
var screenshots = os.Getenv("CONSOLE_SCREENSHOTS")

// thrift changes nothing that a page shows, and saves half of the CPU that it takes to load: Chromium
// runs in fewer processes, compiles no script, and prepares nothing for the next page.
var thrift = []chromedp.ExecAllocatorOption{
	chromedp.Flag("in-process-gpu", true),
	// With this it lays pages out and paints nothing, so pictures of them need it off.
	chromedp.Flag("disable-threaded-compositing", screenshots == ""),
	chromedp.Flag("enable-features", "NetworkServiceInProcess2"),
	chromedp.Flag("disable-site-isolation-trials", true),
	chromedp.Flag("disable-software-rasterizer", true),
	chromedp.Flag("js-flags", "--jitless"),
	chromedp.Flag("disable-features", "PaintHolding,RenderDocument,SpareRendererForSitePerProcess"),
}

// keepingPages lets Back restore a page as it was left, as a desktop browser does.
var keepingPages = chromedp.Flag("enable-bfcache", true)

// startBrowser starts Chromium's headless shell, which is the browser without its windows, at half the CPU.
func startBrowser(tb testing.TB, more ...chromedp.ExecAllocatorOption) *browser {
	// chromedp adds --no-sandbox by itself, and only for root.
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], thrift, more)
	options = append(options, chromedp.ExecPath(testenv.Program(tb, "chromium-headless-shell")), chromedp.StartTimeout(time.Minute),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	tb.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	tb.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	tb.Cleanup(cancel)
	b := &browser{tb: tb, ctx: ctx}
	b.screen(1280, "light")
	return b
}

func (b *browser) screen(width int64, scheme string) {
	b.tb.Helper()
	check(b.tb, chromedp.Do(b.ctx, chromedp.EmulateViewport(width, 800)))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	check(b.tb, err)
	// A page that is not in front shows no focus.
	_, err = chromedp.Call(b.ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	check(b.tb, err)
}

func evaluate[T any](b *browser, format string, args ...any) T {
	b.tb.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	check(b.tb, err)
	return value
}

// load does something that leads to another page, and waits for it.
func (b *browser) load(action chromedp.Action[chromedp.Void]) *browser {
	b.tb.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 90*time.Second)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, action)
	check(b.tb, err)
	b.status = response.Status
	return b
}

func (b *browser) visit(address string) *browser {
	b.tb.Helper()
	return b.load(chromedp.Navigate(address))
}

func (b *browser) signIn(g *gateway, key string) *browser {
	b.tb.Helper()
	return b.visit(g.Admin+"/console/signin").fill("API key", key).enter()
}

// find returns the first element that is shown and has a text, or what it is the label of.
func (b *browser) find(elements, text string) chromedp.JSPath {
	b.tb.Helper()
	path := fmt.Sprintf(`(e => e?.control ?? e)([...document.querySelectorAll(%q)].find(e => e.checkVisibility() && e.innerText.trim().split('\n')[0] === %q))`, elements, text)
	if !evaluate[bool](b, "!!%s", path) {
		b.tb.Fatalf("no %s reads %q on:\n%s", elements, text, b.text())
	}
	return chromedp.JSPath(path)
}

// fill types into fields, given as label and text in turn. In a list, the text is an option's value.
func (b *browser) fill(pairs ...string) *browser {
	b.tb.Helper()
	for i := 0; i < len(pairs); i += 2 {
		evaluate[bool](b, "(e => { e.focus(); e.value = %q; return true })(%s)", pairs[i+1], b.find("label", pairs[i]))
	}
	return b
}

func (b *browser) value(label string) string {
	b.tb.Helper()
	return evaluate[string](b, "%s.value", b.find("label", label))
}

func (b *browser) enter() *browser {
	b.tb.Helper()
	return b.load(chromedp.KeyEvent("\r"))
}

// press follows a link or a button by keyboard.
func (b *browser) press(text string) *browser {
	b.tb.Helper()
	evaluate[bool](b, "(%s.focus(), true)", b.find("a, button", text))
	return b.enter()
}

// pick ticks an option, or opens a fold or a question.
func (b *browser) pick(text string) *browser {
	b.tb.Helper()
	evaluate[bool](b, "(%s.click(), true)", b.find("label, summary, [popovertarget]", text))
	return b
}

// text is what the page shows, with single spaces between words.
func (b *browser) text() string {
	b.tb.Helper()
	return strings.Join(strings.Fields(evaluate[string](b, "document.body.innerText")), " ")
}

func (b *browser) sees(texts ...string) *browser {
	b.tb.Helper()
	page := b.text()
	for _, text := range texts {
		if !strings.Contains(page, text) {
			b.tb.Fatalf("want %q on:\n%s", text, page)
		}
	}
	return b
}

func (b *browser) lacks(texts ...string) *browser {
	b.tb.Helper()
	page := b.text()
	for _, text := range texts {
		if strings.Contains(page, text) {
			b.tb.Fatalf("want no %q on:\n%s", text, page)
		}
	}
	return b
}

//go:embed testdata/inspect.js
var inspection string

// inspect checks what every page owes its readers.
func (b *browser) inspect(name string) *browser {
	b.tb.Helper()
	// By itself, a chart would change with the width only at the next paint.
	evaluate[bool](b, "(document.querySelectorAll('picture source').forEach(source => source.media = source.media), true)")
	testenv.Eventually(b.tb, "the charts of this width", func() bool { return evaluate[bool](b, "[...document.images].every(i => i.complete)") })
	faults := evaluate[[]string](b, "%s", inspection)
	if len(faults) > 0 {
		b.tb.Errorf("%s: %q", name, faults)
	}
	if screenshots != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		check(b.tb, err)
		check(b.tb, os.WriteFile(filepath.Join(screenshots, name+".png"), picture, 0o600))
	}
	return b
}

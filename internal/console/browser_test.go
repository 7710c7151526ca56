//go:build !race

package console_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/pipit-fn/pipit/internal/testkit"
)

// browser is a headless Chromium that can reach only 127.0.0.1.
type browser struct {
	t   *testing.T
	ctx context.Context
	// complaints has the page's exceptions, and what its policy has blocked.
	complaints testkit.Buffer
}

func newBrowser(t *testing.T) *browser {
	b := &browser{t: t}
	ctx, closeBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testkit.Program(t, "chromium")), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(closeBrowser)
	var closeTab context.CancelFunc
	b.ctx, closeTab = chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	messages := chromedp.Console(b.ctx)
	go func() {
		for m, err := range messages {
			if err != nil {
				return
			} else if m.IsException() || m.Type == "error" && m.Source != "network" && !strings.Contains(m.Text, "TrustedHTML") { // which also throws
				fmt.Fprintln(&b.complaints, m.Text, m.URL, m.Line)
			}
		}
	}()
	t.Cleanup(func() {
		if b.complaints.String() != "" {
			t.Errorf("the browser complained:\n%s", &b.complaints)
		}
		if t.Failed() {
			text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
			t.Logf("the page says:\n%.3000s", text)
		}
	})
	b.do(chromedp.EmulateViewport(1280, 900))
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) keys(text string) { b.t.Helper(); b.do(chromedp.KeyEvent(text)) }

// await waits until an expression is true. In it, all(selector) is an array of elements.
func (b *browser) await(format string, args ...any) {
	b.t.Helper()
	expression := fmt.Sprintf(format, args...)
	testkit.Await(b.t, expression, func() bool {
		ok, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("(all => Boolean("+expression+"))(s => [...document.querySelectorAll(s)])")) // a page that is loading fails
		if !ok {
			time.Sleep(40 * time.Millisecond)
		}
		return ok
	})
}

// see waits until an element holds each of the texts.
func (b *browser) see(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.await("all(%q).some(e => e.textContent.includes(%q))", selector, text)
	}
}

// press waits for an element with just that text, and clicks it in the same turn, before a poll can move it.
func (b *browser) press(selector, text string) {
	b.t.Helper()
	b.await("all(%q).filter(e => e.textContent === %q).slice(0, 1).some(e => !e.click())", selector, text)
}

// turnTo presses a view's key.
func (b *browser) turnTo(key, title string) {
	b.t.Helper()
	b.await("!document.activeElement.blur()")
	b.keys(key)
	b.await("all('.tabs [aria-current]').map(e => e.firstChild.data).join() === %q", title)
}

// fits fails the test if the view scrolls sideways on a phone.
func (b *browser) fits() {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(360, 740))
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("`${document.documentElement.scrollWidth <= innerWidth} ${document.title}`"))
	if !strings.HasPrefix(got, "true") {
		b.t.Errorf("it does not fit a phone: %s %v", got, err)
	}
	b.do(chromedp.EmulateViewport(1280, 900))
}

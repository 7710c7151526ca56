//go:build !race

package console_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pipit-fn/pipit/internal/console/sample"
	"github.com/pipit-fn/pipit/internal/dev"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func TestANewcomerToursTheDevStack(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	var printed testkit.Buffer
	stop := testkit.Run(t, func(ctx context.Context) error {
		summary, err := dev.Run(ctx, dev.Options{Listen: listen.Options{Address: "127.0.0.1:0"}, Live: &printed, Log: io.Discard, Logger: slog.New(slog.DiscardHandler)})
		if err == nil && (summary == nil || summary.Lost != 0 || summary.Unknown == 0) {
			err = fmt.Errorf("want nothing lost, and the failed sensor's windows unknown: %+v", summary)
		}
		return err
	})
	printed.Await(t, "console")
	b.do(chromedp.Navigate(regexp.MustCompile(`^.*(http://\S+)`).FindStringSubmatch(printed.String())[1]))
	b.see(".score", "threshold 1")
	b.await("all('.sensor .line').filter(line => line.getAttribute('d').split('V').length > 10).length === 4")
	b.fits()

	b.turnTo("4", "Workflows")
	b.see("main", "No run of wildfire yet")
	b.press("button", "Satellite scene with fires")
	b.await("all('.box').length > 0 && all('.picture img')[0].naturalWidth === 480 && all('.took').length === 4")
	b.await("/^preprocess on .* then alarm on public$/.test(all('.map')[0].ariaLabel)")
	b.fits()
	upload := func(content string) {
		dir := t.TempDir()
		testkit.Write(t, dir, "file", content)
		b.await("all('.starter [aria-disabled=true]').length === 0")
		b.do(chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{filepath.Join(dir, "file")}))
	}
	upload(string(must(sample.Generate("photo", 1))))
	b.await("all('.box').length > 0 && all('.picture img')[0].naturalWidth === 640")
	upload("no image")
	b.see(".title", "failed")
	b.see(".problem", "JPEG")

	b.turnTo("1", "Machines")
	b.see(".events", "Incident 1: anomaly")
	b.press(".detail .choice button", "All")
	b.await("all('.score .band').length > 0")
	const flow, reading = "[aria-label='Simulate a fault of waterFlow'] button", "all('.sensor').find(e => e.textContent.includes('waterFlow')).querySelector('output').textContent"
	b.press(flow, "Shift")
	b.await("%s > 9.7", reading)
	b.press(flow, "Fail")
	b.await("%s === '–' && all('.score output')[0].textContent === '–'", reading)

	b.turnTo("3", "Providers")
	for _, name := range []string{"edge", "private"} { // one of which takes first attempts, or soon will
		b.press("[aria-label='Simulate a fault of "+name+"'] button", "Stop")
	}
	b.press("[aria-label='Simulate a fault of public'] button", "Slow")
	b.await("all('.attempts tbody tr').filter(row => /public.*failover.*ok/.test(row.textContent) && !/^\\d?\\d ms/.test(row.lastChild.textContent)).some(row => !row.click())")
	b.see(".why", "An earlier attempt at this call had failed")
	b.fits()

	for order, want := range map[string]string{"1, 2, 3": "[1,2,3]", "1, 3": "[1,null,3]", "1, 4, 2": "[1,2,null,4]", "3, 1, 2, 2": "[1,2,3]", "90, 91, 1": "[1]"} {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`import('./views/recording.js').then(({ absorb }) => JSON.stringify([`+order+`]
			.reduce((r, n) => absorb(r, { frames: [], verdicts: [{ start: n * 1e3, end: n * 1e3 + 1e3, score: n }] }), null).scores.values))`, chromedp.EvalAwaitPromise))
		if got != want {
			t.Errorf("the windows %s are charted as %s, want %s: %v", order, got, want, err)
		}
	}

	b.turnTo("7", "Dead letters")
	b.see("main", "pipit-dev-alarm", "No dead letters")
	if err := stop(); err != nil {
		t.Error(err)
	}
	b.see(".lost", "Pipit does not answer")
}

func TestAnOperatorWorksOnTwoHundredMachines(t *testing.T) {
	s, b := newSite(t), newBrowser(t)
	const markup, troubled = `<img src=x onerror="document.title='taken'"><b>bold</b>`, "urn:ngsi-ld:Machine:press-137"
	const script = "javascript:document.title=1"
	for i := range 200 {
		id := fmt.Sprint("urn:ngsi-ld:Machine:press-", i+1)
		s.write(machine(id, 1), result(id, 1, 0.5))
	}
	s.raise(troubled)
	s.bury(script, markup)
	s.write(ngsild.Entity{ID: script, Type: "Oven", Attributes: map[string]ngsild.Attribute{"next": ngsild.NewRelationship(script)}})
	testkit.Await(t, "a second dead letter", func() bool { return len(s.bridge.Letters("")) == 2 })
	s.redis.HSet("pipit:v1:{vent//"+"<b>oven}:state", "version", "1", "value", markup)
	plain := func() {
		t.Helper()
		b.await("all('main img, main b').length === 0 && all('a').every(a => a.getAttribute('href').startsWith('#/')) && document.title.endsWith('Pipit')")
		b.fits()
	}

	b.do(chromedp.Navigate(s.url))
	b.await("!all('[name=token]')[0].focus()")
	b.keys("a guess" + kb.Enter)
	b.see(".problem", "That is not the token")
	b.keys(token + kb.Enter)
	b.await("all('.list a').length === 200 && all('.list .name')[9].textContent === 'press-10'")
	b.await("!JSON.stringify([location.href, document.cookie, sessionStorage, localStorage, performance.getEntries()]).includes('site')")
	b.await("(() => { try { document.createElement('p').innerHTML = 'x' } catch { return true } })()")

	b.see(".title", troubled) // it opens on the one with an alarm
	b.await("all('.list')[0].scrollTop > 0")
	b.keys("/" + kb.Backspace + "press-13") // chromedp types the slash even so
	b.await("all('.list a').length === 11")
	b.press("button", "In trouble: 1")
	b.await("all('.list a').length === 1 && !document.querySelector('input').focus()")
	b.keys(kb.Tab + kb.Tab + kb.Tab + kb.Enter)
	b.await("location.hash.endsWith('press-137')")
	b.see(".status", "Alarm raised")
	s.write(machine(troubled, 2))
	b.see(".sensor output", "201K")
	b.await("document.activeElement.title === %q && !all('.sensor .plot')[0].focus()", troubled) // the focus has outlasted the polls
	b.keys(kb.ArrowLeft + kb.ArrowLeft + kb.ArrowLeft + kb.ArrowLeft)
	b.see(".sensor output", "200K")
	b.await("all('[aria-label^=Simulate]').length === 0")

	b.press(".status button", "Acknowledge")
	b.await("document.activeElement.name === 'by'")
	b.keys("night shift" + kb.Tab + markup + kb.Enter)
	b.see(".status", "Alarm acknowledged")
	plain()
	b.turnTo("2", "Alarms")
	b.see("td", "Acknowledged by night shift", markup)
	plain()

	b.turnTo("6", "State")
	b.press(".list .name", "<b>oven")
	b.see("pre", markup)
	plain()
	b.turnTo("7", "Dead letters")
	b.see(".problem", "<b>bold</b>")
	plain()
	s.refusal.Store(new(""))
	b.press("button", "Replay")
	b.see("h2", "1 dead letter")
	testkit.Await(t, "the replay", func() bool { return s.vented.Load() == 1 })
	b.press("h2 a", script)
	b.see("td", markup, script)
	plain()

	b.press("button", "Dark")
	b.do(chromedp.Reload()) // which keeps the ticket and the theme
	b.see("td", markup)
	b.await("getComputedStyle(document.body).backgroundColor === 'rgb(15, 19, 24)'")
	_ = s.stopStore()
	b.see(".problem", "Calling the broker")
	b.press("button", "Sign out")
	b.await("all('[name=token]').length === 1 && sessionStorage.length === 0 && !document.body.textContent.includes('bold')")
}

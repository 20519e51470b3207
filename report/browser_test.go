package report

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/autotune/autotune/internal/testenv"
)

// browser is headless Chromium. The test fails if the page logs anything, throws, or asks for anything but itself.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// openPage opens a copy of dir's page that is alone in its folder.
func openPage(t *testing.T, dir string) *browser {
	page := filepath.Join(t.TempDir(), pageName)
	must(t, os.Link(filepath.Join(dir, pageName), page))
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(testenv.Tool(t, "chromium")), chromedp.NoSandbox, chromedp.WindowSize(1400, 1000), chromedp.StartTimeout(2*time.Minute),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	ctx, stopWaiting := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	var mutex sync.Mutex
	var heard []string
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithListener(func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			heard = append(heard, e.Request.URL)
		case *runtime.EventExceptionThrown, *runtime.EventConsoleAPICalled, *log.EventEntryAdded:
			text, _ := json.Marshal(e)
			heard = append(heard, string(text))
		}
	}))
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		stopWaiting()
		mutex.Lock()
		defer mutex.Unlock()
		if !slices.Equal(heard, []string{"file://" + page}) {
			t.Errorf("the page should ask for itself and be silent, but: %s", strings.Join(heard, "\n"))
		}
	})
	must(t, chromedp.Do(ctx, chromedp.Navigate("file://"+page)))
	return &browser{t, ctx}
}

// evaluate waits for two frames first, by when charts are drawn and events handled.
func evaluate[T any](b *browser, format string, args ...any) T {
	b.t.Helper()
	script := "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done)))).then(() => {" + fmt.Sprintf(format, args...) + "})"
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	must(b.t, err)
	return value
}

// text joins what the selected elements say with "|".
func (b *browser) text(selector string) string {
	b.t.Helper()
	return evaluate[string](b, `return [...document.querySelectorAll(%q)].map(node => node.textContent).join('|')`, selector)
}

func (b *browser) want(selector string, parts ...string) {
	b.t.Helper()
	text := b.text(selector)
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.t.Errorf("%s lacks %q: %s", selector, part, text)
		}
	}
}

func (b *browser) wantExactly(selector, want string) {
	b.t.Helper()
	if got := b.text(selector); got != want {
		b.t.Errorf("%s is %q, want %q", selector, got, want)
	}
}

// hover moves the mouse to the middle of an element.
func (b *browser) hover(selector string) (x, y float64) {
	b.t.Helper()
	at := evaluate[[2]float64](b, `const node = document.querySelector(%q); node.scrollIntoView({block: 'center'});
		const box = node.getBoundingClientRect(); return [box.x + box.width / 2, box.y + box.height / 2]`, selector)
	must(b.t, chromedp.Do(b.ctx, chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at[0], at[1])))
	return at[0], at[1]
}

func (b *browser) click(selector string) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, chromedp.MouseClickXY(b.hover(selector))))
}

// set fills in a field, or picks a list's option by its text.
func (b *browser) set(selector, text string) {
	b.t.Helper()
	evaluate[bool](b, `const field = document.querySelector(%q), text = %q;
		field.value = field.options ? [...field.options].find(option => option.text.startsWith(text)).value : text;
		return field.dispatchEvent(new Event(field.options ? 'change' : 'input'))`, selector, text)
}

// screenshot saves the whole page if $AUTOTUNE_SCREENSHOTS names a folder.
func (b *browser) screenshot(name string) {
	if folder := os.Getenv("AUTOTUNE_SCREENSHOTS"); folder != "" {
		image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		must(b.t, err)
		must(b.t, writeFile(folder, name+".png", image))
	}
}

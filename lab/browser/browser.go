// Package browser drives a real, headless Chromium for a test, on pages that the test serves.
// It needs chromium on PATH, so its users carry the build tag "system".
package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

const (
	patience  = 2 * time.Minute
	pollPause = 20 * time.Millisecond
)

// A Tab is the one tab of a browser that ends with its test. Its methods end the test if they fail.
type Tab struct {
	t   testing.TB
	ctx context.Context
}

// Start returns a tab of a desktop's size.
func Start(t testing.TB) *Tab {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf(`cannot test in a browser: %v; run "sudo apt install chromium fonts-dejavu-core"`, err)
	}
	// The defaults have --no-first-run, --disable-background-networking and --disable-sync.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("no-proxy-server", true),
		// Whatever a page or the browser itself asks for, only loopback is in reach.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(release)
	ctx, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)
	// The browser lives as long as the context of its first action, which so cannot have a deadline.
	defer time.AfterFunc(patience, stop).Stop()
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("cannot start Chromium: %v", err)
	}
	tab := &Tab{t, ctx}
	tab.Resize(1280, 800)
	return tab
}

func try[T any](tab *Tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func run[T any](tab *Tab, action chromedp.Action[T]) T {
	tab.t.Helper()
	result, err := try(tab, action)
	if err != nil {
		tab.t.Fatalf("in Chromium: %v", err)
	}
	return result
}

// Open loads a page.
func (tab *Tab) Open(url string) {
	tab.t.Helper()
	run(tab, chromedp.Navigate(url))
}

// Follow clicks the first element that the CSS selector finds, and waits for the page that it leads to.
func (tab *Tab) Follow(selector string) {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	if _, err := chromedp.RunResponse(ctx, chromedp.Click(chromedp.CSS(selector))); err != nil {
		tab.t.Fatalf("cannot follow %s: %v", selector, err)
	}
}

// Resize sets the size of the window, in CSS pixels.
func (tab *Tab) Resize(width, height int64) {
	tab.t.Helper()
	run(tab, chromedp.EmulateViewport(width, height))
}

// Prefer sets the user's colour scheme: light or dark.
func (tab *Tab) Prefer(scheme string) {
	tab.t.Helper()
	run(tab, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		return err
	}))
}

// Evaluate gives the value of a JavaScript expression, which no policy of the page's stops.
func Evaluate[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	return run(tab, chromedp.Evaluate[T](expression))
}

// Await waits until an element that the CSS selector finds shows all the phrases, and gives its text.
// The page may load again meanwhile.
func (tab *Tab) Await(selector string, phrases ...string) string {
	tab.t.Helper()
	expression := fmt.Sprintf("[...document.querySelectorAll(%q)].map(element => element.innerText)", selector)
	for deadline := time.Now().Add(patience); ; time.Sleep(pollPause) {
		texts, err := try(tab, chromedp.Evaluate[[]string](expression))
		for _, text := range texts {
			if containsAll(text, phrases) {
				return text
			}
		}
		if time.Now().After(deadline) {
			tab.t.Fatalf("no %s shows %q; there are %q (%v)", selector, phrases, texts, err)
		}
	}
}

func containsAll(text string, phrases []string) bool {
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			return false
		}
	}
	return true
}

// Screenshot gives the whole page as a PNG.
func (tab *Tab) Screenshot() []byte {
	tab.t.Helper()
	const lossless = 100
	return run(tab, chromedp.FullScreenshot(lossless))
}

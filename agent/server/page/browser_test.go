//go:build system

package page

import (
	"bytes"
	"flag"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"lull/api"
	"lull/lab/browser"
)

var picture = flag.String("picture", "", "write a picture of the made-up lab's page to this file")

// still keeps a page from loading again under the test.
const still = "/?still=1"

func (l lab) serve(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		api.SetWebPageHeader(w.Header())
		_, _ = io.WriteString(w, l.render(t, r.URL.RawQuery))
	}))
	t.Cleanup(server.Close)
	return server.URL + still
}

// leastContrast is WCAG's ratio for the faintest text on the page. A canvas mixes the backgrounds behind each.
const leastContrast = `(() => {
	const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
	const luminance = colours => {
		for (canvas.fillStyle of colours) canvas.fillRect(0, 0, 1, 1);
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(c => ((c / 255 + .055) / 1.055) ** 2.4);
		return .2126 * r + .7152 * g + .0722 * b + .05;
	};
	const behind = e => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
	return Math.min(...[...document.body.querySelectorAll("*")].filter(e => e.innerText).map(e => {
		const ratio = luminance(behind(e)) / luminance([getComputedStyle(e).color]);
		return Math.max(ratio, 1 / ratio);
	}));
})()`

func TestInChromium(t *testing.T) {
	tab, teaching := browser.Start(t), teachingLab().serve(t)
	if *picture != "" {
		tab.Open(strings.TrimSuffix(teaching, still))
		if err := os.WriteFile(*picture, withPalette(t, tab.Screenshot()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	tab.Open(teaching)
	grounds := map[string]bool{}
	for _, scheme := range []string{"dark", "light"} {
		tab.Prefer(scheme)
		grounds[browser.Evaluate[string](tab, "getComputedStyle(document.body).backgroundColor")] = true
		if ratio := browser.Evaluate[float64](tab, leastContrast); ratio < 4.5 {
			t.Errorf("in the %s scheme some text has a contrast of %.1f", scheme, ratio)
		}
	}
	if len(grounds) != 2 {
		t.Error("the two schemes look alike")
	}
	tab.Follow("#jobs h3 a")
	tab.Await(".moves", "desk1 → desk4", "desk6 → desk5")

	const markup = `<img src=x onerror="document.title=1">`
	odd := labSaying(markup + "\u202e" + strings.Repeat("W", 300)).serve(t)
	for _, width := range []int64{1280, 360} {
		tab.Resize(width, 800)
		for _, address := range []string{teaching, odd} {
			tab.Open(address)
			if over := browser.Evaluate[int](tab, "document.documentElement.scrollWidth - innerWidth"); over > 0 {
				t.Errorf("a page is %d pixels too wide for %d", over, width)
			}
		}
	}
	tab.Await("#jobs h3", markup+`\u202eWWW`)
	const inject = `document.body.append(Object.assign(document.createElement("script"), {text: "document.title = 'ran'"})), document.title`
	if title := browser.Evaluate[string](tab, inject); title != "Lull" {
		t.Errorf("a script has made the title %q", title)
	}
}

// withPalette keeps a picture's commonest colours, which makes its file a third of the size.
func withPalette(t *testing.T, screenshot []byte) []byte {
	full, err := png.Decode(bytes.NewReader(screenshot))
	if err != nil {
		t.Fatal(err)
	}
	bounds, counts := full.Bounds(), map[color.Color]int{}
	for i := range bounds.Dx() * bounds.Dy() {
		counts[full.At(i%bounds.Dx(), i/bounds.Dx())]++
	}
	colours := slices.SortedFunc(maps.Keys(counts), func(a, b color.Color) int { return counts[b] - counts[a] })
	small := image.NewPaletted(bounds, colours[:min(len(colours), 256)])
	draw.Draw(small, bounds, full, bounds.Min, draw.Src)
	var file bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&file, small); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

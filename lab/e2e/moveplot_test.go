//go:build system

package e2e

import (
	"fmt"
	"math"
	"time"

	"lull/lab"
)

// plotPauses draws pause against size for parts of noise, with each link's baseline, as SVG.
func plotPauses(passages []passage) []byte {
	const left, top, width, height, largest = 60, 20, 400, 300, 1024
	curves := []struct {
		name, colour, dashes string
		shaped               bool
		times                func(passage) []time.Duration
	}{
		{"Pause, 1 Gbit/s link", "#0072b2", "none", true, func(p passage) []time.Duration { return p.pause }},
		{"Only sending, 1 Gbit/s link", "#0072b2", "5 4", true, func(p passage) []time.Duration { return p.bareSend }},
		{"Pause, link not shaped", "#d55e00", "none", false, func(p passage) []time.Duration { return p.pause }},
		{"Only writing and syncing", "#d55e00", "5 4", false, func(p passage) []time.Duration { return p.bareWrite }},
	}
	plotted, seconds := []passage{}, 1.0
	for _, p := range passages {
		if !p.ocean && p.mib <= largest {
			plotted, seconds = append(plotted, p), max(seconds, math.Ceil(lab.Median(p.pause).Seconds()))
		}
	}
	x := func(mib int) int { return left + mib*width/largest }
	y := func(value float64) float64 { return top + height*(1-value/seconds) }
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 490 370" width="640" font-family="sans-serif" font-size="11">
<rect width="490" height="370" fill="white"/>
<text x="%d" y="360" text-anchor="middle">The part's array, MiB</text>
<text transform="translate(20 %d) rotate(-90)" text-anchor="middle">Seconds</text>
`, left+width/2, top+height/2)
	for tick := 0.0; tick <= seconds; tick++ {
		svg = fmt.Appendf(svg, `<path d="M%d %.1fh%d" stroke="#ddd"/><text x="%d" y="%.1f" text-anchor="end">%.0f</text>`+"\n", left, y(tick), width, left-8, y(tick)+4, tick)
	}
	for mib := 0; mib <= largest; mib += largest / 4 {
		svg = fmt.Appendf(svg, `<text x="%d" y="%d" text-anchor="middle">%d</text>`+"\n", x(mib), top+height+18, mib)
	}
	for i, curve := range curves {
		points := ""
		for _, p := range plotted {
			if p.shaped == curve.shaped {
				at := y(lab.Median(curve.times(p)).Seconds())
				points += fmt.Sprintf(" %d,%.1f", x(p.mib), at)
				svg = fmt.Appendf(svg, `<circle cx="%d" cy="%.1f" r="2.5" fill="%s"/>`, x(p.mib), at, curve.colour)
			}
		}
		key := top + 14 + 16*i
		svg = fmt.Appendf(svg, `<path d="M%s M%d %dh28" fill="none" stroke="%s" stroke-width="1.5" stroke-dasharray="%s"/><text x="%d" y="%d">%s</text>`+"\n",
			points, left+10, key, curve.colour, curve.dashes, left+45, key+4, curve.name)
	}
	return append(svg, "</svg>\n"...)
}

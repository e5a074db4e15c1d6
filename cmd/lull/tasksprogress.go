package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"lull/api"
	"lull/model"
)

const (
	barWidth = 20
	// The rate is that of the last rateWindow, or for slow tasks of the last rateSamples changes.
	rateWindow  = 30 * time.Second
	rateSamples = 20
)

// A progressBar redraws one line of a terminal. What is written through it first wipes that line.
type progressBar struct {
	terminal io.Writer
	width    func() int
	drawn    int
	samples  []sample
}

// A sample is how many tasks had ended by some time.
type sample struct {
	at    time.Time
	ended int
}

// newProgressBar returns nil unless w is a terminal.
func newProgressBar(w io.Writer) *progressBar {
	if terminalOf(w).width == 0 {
		return nil
	}
	return &progressBar{terminal: w, width: func() int { return terminalOf(w).width }}
}

func (b *progressBar) Write(p []byte) (int, error) {
	b.clear()
	return b.terminal.Write(p)
}

func (b *progressBar) clear() {
	if b.drawn > 0 {
		_, _ = fmt.Fprintf(b.terminal, "\r%*s\r", b.drawn, "")
	}
	b.drawn = 0
}

func (b *progressBar) show(job api.Job, now time.Time) {
	// A line that wrapped could not be drawn over.
	room := b.width() - 1
	line := fill(model.Printable(b.line(job, now)), room, characters)[0]
	b.drawn = min(max(b.drawn, widthOf(line)), room)
	_, _ = fmt.Fprintf(b.terminal, "\r%s%*s", line, max(b.drawn-widthOf(line), 0), "")
}

func (b *progressBar) line(job api.Job, now time.Time) string {
	ended, total := job.Tasks.Done+job.Tasks.Failed, max(job.Tasks.Total, 1)
	text := fmt.Sprintf("[%-*s] %d/%d", barWidth, strings.Repeat("#", barWidth*ended/total), ended, total)
	if job.Tasks.Failed > 0 {
		text += fmt.Sprintf(", %d failed", job.Tasks.Failed)
	}
	switch rate := b.rate(job, sample{now, ended}); {
	case job.State != model.JobRunning:
		text += fmt.Sprintf(", %s: %s", job.State, job.Reason)
	case rate > 0:
		text += fmt.Sprintf(", %s, %s left", formatRate(rate), formatLength(time.Duration(min(float64(total-ended)/rate, api.MaxTimeLimit.Seconds()))*time.Second))
	}
	return text
}

// rate takes a sample, and gives the tasks that end in a second, or 0 if none is known to have.
func (b *progressBar) rate(job api.Job, latest sample) float64 {
	if job.Started.IsZero() {
		return 0
	}
	last := len(b.samples) - 1
	switch {
	case last < 0 && job.Started.Before(latest.at) && (job.Farm == nil || job.Farm.Round == 0):
		b.samples = []sample{{job.Started, 0}, latest}
	case last < 0 || latest.ended < b.samples[last].ended: // A retry takes outcomes back.
		b.samples = []sample{latest}
	case latest.ended > b.samples[last].ended:
		b.samples = append(b.samples, latest)
	}
	for len(b.samples) > rateSamples && latest.at.Sub(b.samples[0].at) > rateWindow {
		b.samples = b.samples[1:]
	}
	if first := b.samples[0]; latest.at.After(first.at) {
		return float64(latest.ended-first.ended) / latest.at.Sub(first.at).Seconds()
	}
	return 0
}

func formatRate(perSecond float64) string {
	switch {
	case perSecond >= 10:
		return fmt.Sprintf("%.0f/s", perSecond)
	case perSecond >= 1:
		return fmt.Sprintf("%.1f/s", perSecond)
	case perSecond*60 >= 1:
		return fmt.Sprintf("%.1f/min", perSecond*60)
	}
	return fmt.Sprintf("%.1f/h", perSecond*3600)
}

// Package page draws the read-only web page from the API's answers. It knows nothing that they do not
// say, and its HTML has no script and loads nothing.
package page

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"slices"
	"sync"
	"time"

	"lull/api"
)

//go:embed page.html page.css
var files embed.FS

// A Source gives what the route at a path, with its query, would answer the page's reader.
type Source func(path string) (any, error)

// An answer is what one route gave. Failure is its refusal, if it refused.
type answer[T any] struct {
	Value   T
	Failure string
}

func ask[T any](source Source, path string) answer[T] {
	given, err := source(path)
	value, ok := given.(T)
	if err == nil && !ok {
		err = fmt.Errorf("cannot show the answer of %s, which is a %T", path, given)
	}
	if err != nil {
		return answer[T]{Failure: err.Error()}
	}
	return answer[T]{Value: value}
}

// A page is what the template reads. A section that the view does not have is nil.
type page struct {
	View
	Agent api.Status
	Now   time.Time
	Hosts *hostsSection
	Jobs  *jobsSection
	Week  *weekSection
	Roles *rolesSection
	Use   *useSection
	// Failure stands for all of the sections, if each failed in the same way.
	Failure string
}

// Render gives the page's HTML. A route's refusal takes the place of its section.
func Render(view View, agent api.Status, source Source, now time.Time) ([]byte, error) {
	p := page{View: view, Agent: agent, Now: now}
	sections := map[string]func() string{
		"hosts": func() string { p.Hosts = hostsOf(view, source); return p.Hosts.Failure },
		"jobs":  func() string { p.Jobs = jobsOf(view, source, now); return p.Jobs.Failure },
		"week":  func() string { p.Week = weekOf(view, source, now); return p.Week.Failure },
		"roles": func() string { p.Roles = rolesOf(view, source); return p.Roles.Failure },
		"use":   func() string { p.Use = useOf(view, source); return p.Use.Failure },
	}
	// With Consul away each takes seconds to fail, so they are asked for together.
	names := view.sections()
	failures := make([]string, len(names))
	var asking sync.WaitGroup
	for i, name := range names {
		asking.Go(func() { failures[i] = sections[name]() })
	}
	asking.Wait()
	if len(slices.Compact(failures)) == 1 {
		p.Failure = failures[0]
	}
	// The template is parsed each time, so that an agent whose page no one reads holds none of it.
	layout, err := template.New("page.html").Funcs(functions(now)).ParseFS(files, "*")
	if err != nil {
		return nil, err
	}
	var html bytes.Buffer
	err = layout.Execute(&html, p)
	return html.Bytes(), err
}

// RefreshSeconds is longer for what changes slowly, and in a large lab, where a page costs Consul more.
func (p page) RefreshSeconds() int {
	const largeLab = 200
	if p.Hosts == nil && p.Jobs == nil || p.Hosts != nil && p.Hosts.Total > largeLab || p.Jobs != nil && p.Jobs.Partial {
		return 60
	}
	return 10
}

// rows are the first of a list.
type rows[T any] struct {
	Shown []T
	// More counts the rest.
	More int
}

func first[T any](all []T, limit int) rows[T] {
	return rows[T]{all[:min(len(all), limit)], max(len(all)-limit, 0)}
}

// A tally counts the items that are in one state.
type tally struct {
	State string
	Count int
}

// tallies are in the given order, and leave out the states that no item is in.
func tallies[Item any, State ~string](items []Item, order []State, stateOf func(Item) State) (counted []tally) {
	counts := map[State]int{}
	for _, item := range items {
		counts[stateOf(item)]++
	}
	for _, state := range order {
		if counts[state] > 0 {
			counted = append(counted, tally{string(state), counts[state]})
		}
	}
	return counted
}

package page

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"lull/model"
)

// mostRows bounds a section that has the page to itself. Those with drawings come a hundred at a time.
const (
	mostRows     = 1000
	mostDrawings = 100
)

func sectionNames() []string { return []string{"hosts", "jobs", "week", "roles", "use"} }

// A View is what the reader has chosen to see. The zero one is the overview: the start of every section.
type View struct {
	// Show names the one section wanted.
	Show string
	// State, User and Cursor narrow that section, and Job is the one job that it is to have.
	State, User, Cursor string
	Job                 model.JobID
	// Still keeps the page from loading itself again.
	Still bool
}

// ParseView reads a page's query.
func ParseView(query url.Values) (view View, err error) {
	view = View{Show: query.Get("show"), Still: query.Get("still") != ""}
	switch {
	case query.Get("job") != "":
		view.Show = "jobs"
		view.Job, err = model.ParseJobID(query.Get("job"))
	case slices.Contains(sectionNames(), view.Show):
		view.State, view.User, view.Cursor = query.Get("state"), query.Get("user"), query.Get("cursor")
	case view.Show != "":
		err = fmt.Errorf("there is no section %.20q; choose from %s", view.Show, strings.Join(sectionNames(), ", "))
	}
	return view, err
}

func (v View) sections() []string {
	if v.Show == "" {
		return sectionNames()
	}
	return []string{v.Show}
}

// limit chooses between a section's length in the overview and by itself.
func (v View) limit(inOverview, alone int) int {
	if v.Show == "" {
		return inOverview
	}
	return alone
}

// Link is relative, since a relay serves the page under a path of its own. It takes names and values in turn.
func (v View) Link(pairs ...any) string {
	query := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		if value := fmt.Sprint(pair[1]); value != "" {
			query.Set(fmt.Sprint(pair[0]), value)
		}
	}
	if v.Still {
		query.Set("still", "1")
	}
	return "?" + query.Encode()
}

// From is the link to this view, from a cursor on.
func (v View) From(cursor string) string {
	if v.Job != 0 {
		return v.Link("job", v.Job)
	}
	return v.Link("show", v.Show, "state", v.State, "user", v.User, "cursor", cursor)
}

// Toggled is the link to this view, still if it is live and live if it is still.
func (v View) Toggled() string {
	v.Still = !v.Still
	return v.From(v.Cursor)
}

package page

import (
	"errors"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"lull/api"
	"lull/model"
)

// words is what a page says, without its markup.
func words(page string) string {
	_, body, _ := strings.Cut(page, "<body>")
	body = regexp.MustCompile(`</t[dh]>`).ReplaceAllString(body, " ")
	return strings.Join(strings.Fields(html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(body, ""))), " ")
}

func says(t *testing.T, page string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if text := words(page); !strings.Contains(text, phrase) {
			t.Errorf("want %q in: %.3000s", phrase, text)
		}
	}
}

func TestTheOverviewHasEverySection(t *testing.T) {
	says(t, teachingLab().render(t, ""),
		"36 of 64 cores open to jobs ● 2 free ► 3 working ◆ 2 in-use",
		"desk2 ◆ in-use 8 cores · 15G · base, ocean student is active",
		"vanished without shutting down; last seen 10:08:00", "new disk on Friday desk10",
		"41 north-atlantic ► running modeller · 16 ranks · ran 1 d 5 h · 4 moves",
		"14:01:58 desk6 → desk5 in 1.8 s: student is active at the desk",
		"45 arctic ○ queued modeller · 32 ranks it needs 32 cores",
		"Fri", "revision 7 ◐ 1 converging ○ 1 waiting ✓ 8 current", "desk4 ✓ current 7 it needs a reboot",
		"4310.5 core-hours, 51% of the idle time", "modeller 2930.8 9 37 13 min analyst")
}

func TestViewsNarrowThePage(t *testing.T) {
	l := teachingLab()
	if text := words(l.render(t, "show=hosts&state=down")); !strings.Contains(text, "desk7") || strings.Contains(text, "desk1") || strings.Contains(text, "arctic") {
		t.Errorf("the hosts that are down: %s", text)
	}
	says(t, l.render(t, "job=41"), "Job 41", "Wed 14:49 desk1 → desk4")
	if still := l.render(t, "still=1"); strings.Contains(still, "refresh") || !strings.Contains(still, `href="?job=41&amp;still=1"`) {
		t.Error("a still page loads itself again, or leads to one that does")
	}
	for _, query := range []url.Values{{"show": {"all"}}, {"job": {"0"}}} {
		if _, err := ParseView(query); err == nil {
			t.Errorf("%v was taken", query)
		}
	}
}

func TestAnEmptyLabSaysWhatToDo(t *testing.T) {
	says(t, lab{}.render(t, ""), "lull invite", "lull submit", "Nothing has been recorded", "lull roles push", "No job has run")
}

func TestARefusalTakesThePlaceOfItsSectionOrOfAll(t *testing.T) {
	l := teachingLab()
	l.refusals = map[string]error{"/v1/roles": errors.New("that is for admins")}
	says(t, l.render(t, ""), "north-atlantic", "Roles ✕ that is for admins Use in the last week")
	l.refusals = map[string]error{"*": errors.New("cannot reach Consul")}
	if text := words(l.render(t, "")); strings.Count(text, "cannot reach Consul") != 1 || strings.Contains(text, "No job") {
		t.Errorf("with Consul away: %s", text)
	}
}

func TestALargeLabHasSmallPagesThatSayWhatTheyLack(t *testing.T) {
	l := largeLab()
	for _, view := range everyView() {
		if size, most := len(l.render(t, view)), 2<<20; size > most || view == "" && size > most/8 {
			t.Errorf("?%s has %d bytes", view, size)
		}
	}
	overview := l.render(t, "")
	says(t, overview, "300 working", "970 more hosts", "the oldest only", "32 more hosts not drawn", "More desks", "992 more users")
	if !strings.Contains(overview, `"refresh" content="60"`) {
		t.Error("it loads itself as often as a small lab's")
	}
	says(t, l.render(t, "show=jobs&cursor=100"), "141 north-atlantic", "240 north-atlantic", "Later jobs")
}

func TestATimelineFollowsEachPart(t *testing.T) {
	job := api.Job{Stays: []model.Stay{
		{Part: 0, Host: "a", From: ago(4), Until: ago(3), Left: "a login"},
		{Part: 1, Host: "b", From: ago(4), Until: ago(3), Left: "parked"},
		{Part: 1, Host: "b", From: ago(2), Until: ago(1), Left: "a key"},
		{Part: 0, Host: "c", From: ago(2)},
	}}
	drawn := timelineOf(job, afternoon(), inFull())
	var got []string
	for _, b := range drawn.Bars {
		got = append(got, fmt.Sprint(b.X, b.Width, b.Y))
	}
	for _, d := range drawn.Departures.Shown {
		got = append(got, fmt.Sprintf("%s>%s %v", d.Host, d.To, d.Pause))
	}
	want := []string{"0 0.25 9", "0 0.25 27", "0.5 0.25 27", "0.5 0.5 45", "b> 0s", "a>c 1h0m0s", "b>b 1h0m0s"}
	if !slices.Equal(got, want) || !slices.Equal(drawn.Lines, []line{{0.25, 0.5, 9, 45}}) {
		t.Errorf("got %q and %v; want %q", got, drawn.Lines, want)
	}
}

func TestABriefTimelineKeepsThePartThatNeverMoved(t *testing.T) {
	job := api.Job{Stays: []model.Stay{
		{Part: 1, Host: "a", From: ago(5), Until: ago(3)},
		{Part: 0, Host: "b", From: ago(4)},
		{Part: 1, Host: "c", From: ago(3), Until: ago(2)},
		{Part: 1, Host: "d", From: ago(2)},
	}}
	drawn := timelineOf(job, afternoon(), detail{lanes: 2, stays: 3})
	if got := fmt.Sprint(drawn.Lanes, len(drawn.Bars)); got != "{[b d] 1} 2" || !drawn.From.Equal(ago(4)) {
		t.Errorf("got %s from %v", got, drawn.From)
	}
}

func TestADesksWeekCountsOnlyWhatIsKnown(t *testing.T) {
	hour := func(at int, seconds map[model.HostState]int) api.Hour {
		return api.Hour{Start: afternoon().Add(time.Duration(at) * time.Hour), Seconds: seconds}
	}
	got := deskOf(api.Availability{Hours: []api.Hour{
		hour(-1, map[model.HostState]int{model.HostFree: 3600}),
		hour(1, map[model.HostState]int{model.HostWorking: 1800, model.HostFree: 900, model.HostInUse: 900}),
		hour(2, map[model.HostState]int{model.HostDown: 3600}),
	}}, afternoon())
	want := desk{
		Known: true, Available: 0.375, Working: 0.25, InUse: 0.125,
		WorkingPath: "M0 20H1V10H2V20H168V20Z", AvailablePath: "M0 20H1V5H2V20H168V20Z", InUsePath: "M0 0H1V5H2V0H168V0Z",
	}
	if got != want {
		t.Errorf("got %+v; want %+v", got, want)
	}
}

// FuzzTextStaysText holds that no text, in the lab or in the query, changes which elements a page has.
func FuzzTextStaysText(f *testing.F) {
	f.Add(`"'><script>alert(1)</script></title></svg>`)
	f.Add("\u202e\u2066\x00\xff" + strings.Repeat("W", mostChars))
	tags := regexp.MustCompile(`<[^\s>]*`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, view := range []string{"", "show=jobs&state=%s&user=%[1]s&cursor=%[1]s"} {
			render := func(text string) string {
				if view == "" {
					return labSaying(text).render(t, "")
				}
				return labSaying(text).render(t, fmt.Sprintf(view, url.QueryEscape(text)))
			}
			page := render("x" + text)
			if !slices.Equal(tags.FindAllString(page, -1), tags.FindAllString(render("x"), -1)) {
				t.Errorf("it has become markup:\n%s", page)
			}
			if strings.ContainsFunc(page, func(r rune) bool { return r != '\n' && model.SteersTerminal(r) }) {
				t.Errorf("a control character is left in %q", page)
			}
		}
	})
}

func BenchmarkLargeLab(b *testing.B) {
	l := largeLab()
	for b.Loop() {
		b.ReportMetric(float64(len(l.render(b, ""))), "bytes/page")
	}
}

func TestAnArrayHasTheTimelineOfItsTasks(t *testing.T) {
	page := lab{
		jobs: []api.Job{{ID: 7, Tasks: &api.Tasks{Total: 2, Made: 2}}},
		tasks: []api.Job{
			{ID: 8, Stays: []model.Stay{{Host: "desk1", From: ago(3), Until: ago(2), Left: "a login"}, {Host: "desk2", From: ago(2)}}},
			{ID: 9, Stays: []model.Stay{{Host: "desk3", From: ago(2.5)}}, Ended: ago(1)},
		},
	}.render(t, "job=7")
	says(t, page, "desk1 → desk2", "on desk3 from 12:50:00 until 14:20:00")
	if moves := strings.Count(page, "<line "); moves != 1 {
		t.Errorf("it has %d moves", moves)
	}
}

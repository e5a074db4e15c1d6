package server

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"lull/api"
	"lull/model"
	"lull/model/history"
)

func (s *server) historyRoutes() []route {
	// A report of years takes a core and tens of megabytes, and this may be someone's desk.
	reporting := make(chan struct{}, 1)
	inTurn := func(answer func(*http.Request) (any, error)) func(*http.Request) (any, error) {
		return func(r *http.Request) (any, error) {
			select {
			case reporting <- struct{}{}:
				defer func() { <-reporting }()
				return answer(r)
			case <-r.Context().Done():
				return nil, refuse(http.StatusTooManyRequests, "cannot report: this machine is busy with other reports; try again in a moment")
			}
		}
	}
	return []route{
		{"GET /v1/usage", anyone, api.ReportTime, inTurn(s.usage)},
		{"GET /v1/usage/report", anyone, api.ReportTime, inTurn(s.usageReport)},
		{"GET /v1/availability", anyone, api.ReportTime, inTurn(s.availability)},
	}
}

func (s *server) availability(r *http.Request) (any, error) {
	ctx, now := r.Context(), time.Now()
	hosts, latest, err := s.latestHours(ctx, now)
	if err != nil {
		return nil, err
	}
	views := make([]api.Availability, len(hosts))
	for i := range hosts {
		views[i] = api.Availability{Host: hosts[i].Name, Hours: []api.Hour{}}
	}
	page, err := paged(r, views, func(view api.Availability) string { return view.Host })
	if err != nil {
		return nil, err
	}
	add := func(census history.Census) {
		for i := range page.Items {
			view := &page.Items[i]
			if seconds := census.Seconds(view.Host); len(seconds) > 0 {
				view.Hours = append(view.Hours, api.Hour{Start: census.Start, Seconds: seconds})
			}
		}
	}
	for census, err := range s.Catalog.Censuses(ctx, now.Add(-history.KeptHours*time.Hour), latest[0].Start) {
		if err != nil {
			return nil, err
		}
		add(census)
	}
	for _, census := range latest {
		add(census)
	}
	return page, nil
}

// latestHours brings the last census that was stored up to now, which may take several.
func (s *server) latestHours(ctx context.Context, now time.Time) ([]model.Host, []history.Census, error) {
	census, censusErr := s.Catalog.LatestCensus(ctx, now)
	hosts, hostsErr := s.Catalog.Hosts(ctx)
	completed := census.CatchUp(hosts, now)
	return hosts, append(completed, census), cmp.Or(censusErr, hostsErr)
}

func (s *server) usageReport(r *http.Request) (any, error) {
	ctx, query, now := r.Context(), r.URL.Query(), time.Now()
	window, err := windowOf(query, now)
	if err != nil {
		return nil, err
	}
	books, booksErr := s.Catalog.Books(ctx, window.From, window.Until)
	offered, offeredErr := s.Catalog.Offered(ctx, window.From, window.Until)
	_, latest, latestErr := s.latestHours(ctx, now)
	if err := cmp.Or(booksErr, offeredErr, latestErr); err != nil {
		return nil, err
	}
	for _, census := range latest {
		slots := offered[history.DayOf(census.Start)]
		census.CopyOffered(&slots)
		offered[history.DayOf(census.Start)] = slots
	}
	report := reportOf(window.Sums(books, now), query.Get("user"))
	report.From, report.Until, report.IdleCoreHours = window.From, window.Until, hours(window.Offered(offered, now))
	return report, nil
}

func reportOf(sums map[history.Line]history.Sum, user string) api.UsageReport {
	report, total := api.UsageReport{Rows: []api.UsageRow{}}, history.Sum{}
	for _, line := range slices.SortedFunc(maps.Keys(sums), func(a, b history.Line) int {
		return cmp.Or(strings.Compare(a.Period, b.Period), strings.Compare(a.User, b.User))
	}) {
		if user == "" || line.User == user {
			report.Rows, total = append(report.Rows, usageRow(line, sums[line])), total.Plus(sums[line])
		}
	}
	report.Total = usageRow(history.Line{}, total)
	return report
}

func usageRow(line history.Line, sum history.Sum) api.UsageRow {
	return api.UsageRow{
		Period: line.Period, User: line.User, CoreHours: hours(sum.CoreSeconds), Jobs: sum.Jobs, Moves: sum.Moves,
		MeanWaitSeconds: sum.Waited / float64(max(sum.Jobs, 1)), LongestWaitSeconds: sum.LongestWait,
	}
}

// hours drops the digits that are only the error of a long sum.
func hours(seconds float64) float64 { return math.Round(seconds/3600*1e9) / 1e9 }

// windowOf reads the time that a report is to cover.
func windowOf(query url.Values, now time.Time) (w history.Window, err error) {
	if w.By, err = model.ParsePeriod(query.Get("by")); err != nil {
		return w, refuse(http.StatusBadRequest, "cannot report: %v", err)
	}
	from, fromErr := timeIn(query, "from")
	until, untilErr := timeIn(query, "until")
	if err := cmp.Or(fromErr, untilErr); err != nil {
		return w, err
	}
	zone, err := time.LoadLocation(query.Get("zone"))
	if err != nil {
		return w, refuse(http.StatusBadRequest, "cannot report: %.40q is not a time zone; give a name such as Europe/Oslo", query.Get("zone"))
	}
	if query.Get("zone") == "" {
		zone = cmp.Or(from, until, now).Location()
	}
	w.Until = cmp.Or(until, now).In(zone)
	if w.From = from.In(zone); from.IsZero() {
		w.From = usualStart(w.By, w.Until)
	}
	if !w.From.Before(w.Until) {
		return w, refuse(http.StatusBadRequest, "cannot report from %s until %s; give a start that is before the end", w.From.Format(time.DateTime), w.Until.Format(time.DateTime))
	}
	return w, nil
}

// usualStart makes whole periods of all but the last.
func usualStart(by model.Period, until time.Time) time.Time {
	if by == "" {
		return until.AddDate(0, 0, -7)
	}
	periods := map[model.Period]int{model.Day: 7, model.Week: 8, model.Month: 12}[by]
	return by.Start(until.Add(-time.Nanosecond), 1-periods)
}

// timeIn is zero if the query lacks the time.
func timeIn(query url.Values, name string) (time.Time, error) {
	text := query.Get(name)
	if text == "" {
		return time.Time{}, nil
	}
	// The plus of an offset comes as a space, unless the caller has escaped it.
	t, err := time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+"))
	if err != nil || t.Year() < 1900 || t.Year() > 9000 {
		return t, refuse(http.StatusBadRequest, "cannot report: %s is %.40q; give a time such as 2027-01-31T00:00:00Z, in 1900 or later", name, text)
	}
	return t, nil
}

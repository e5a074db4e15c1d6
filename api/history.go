package api

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"lull/model"
)

// ReportTime is how long the agent may work on a report of the past.
const ReportTime = 25 * time.Second

// An Availability is what one host has been doing, hour by hour.
type Availability struct {
	Host string `json:"host"`
	// Hours has the oldest first. An hour of which nothing is known is left out.
	Hours []Hour `json:"hours"`
}

// An Hour says how long a host was in each state. Time of which nothing is known is in none.
type Hour struct {
	Start   time.Time               `json:"start"`
	Seconds map[model.HostState]int `json:"seconds"`
}

// Availability lists the hosts by name, each with its last week.
func (c *Client) Availability(ctx context.Context) ([]Availability, error) {
	return gather[Availability](ctx, c, ReportTime, "/availability")
}

// A UsageReport says who used the lab between two times.
type UsageReport struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	// Rows has one for each period and user, in that order.
	Rows []UsageRow `json:"rows"`
	// Total is for all the rows. Its core-hours are those harvested.
	Total UsageRow `json:"total"`
	// IdleCoreHours is what the hosts offered while they were free or working.
	IdleCoreHours float64 `json:"idle_core_hours"`
}

// A UsageRow is one user's use in one period.
type UsageRow struct {
	// Period is the first day of the row's, as 2027-01-31, if the report is by period.
	Period    string  `json:"period,omitempty"`
	User      string  `json:"user,omitempty"`
	CoreHours float64 `json:"core_hours"`
	// Jobs counts those that started.
	Jobs  int `json:"jobs"`
	Moves int `json:"moves"`
	// The waits are those jobs', from when each could have started until it did.
	MeanWaitSeconds    float64 `json:"mean_wait_s"`
	LongestWaitSeconds float64 `json:"longest_wait_s"`
}

// A UsageQuestion chooses what a report covers. Its zero value is all users' last 7 days, as one period.
type UsageQuestion struct {
	From, Until time.Time
	// By is day, week, month or empty.
	By   string
	User string
	// Zone names the time zone whose days count, such as Europe/Oslo. The default is the offset
	// of From or Until, or else the agent's zone.
	Zone string
}

// UsageReport says who used the lab.
func (c *Client) UsageReport(ctx context.Context, q UsageQuestion) (UsageReport, error) {
	query := url.Values{"by": {q.By}, "user": {q.User}, "zone": {q.Zone}}
	for name, t := range map[string]time.Time{"from": q.From, "until": q.Until} {
		if !t.IsZero() {
			query.Set(name, t.Format(time.RFC3339Nano))
		}
	}
	return call[UsageReport](ctx, c, ReportTime, http.MethodGet, "/usage/report?"+query.Encode(), nil)
}

package page

import (
	"cmp"
	"slices"

	"lull/api"
)

type useSection struct {
	// The heaviest user is first.
	rows[api.UsageRow]
	answer[api.UsageReport]
}

func useOf(view View, source Source) *useSection {
	report := ask[api.UsageReport](source, "/v1/usage/report")
	users := slices.SortedStableFunc(slices.Values(report.Value.Rows), func(a, b api.UsageRow) int { return cmp.Compare(b.CoreHours, a.CoreHours) })
	return &useSection{first(users, view.limit(8, mostRows)), report}
}

// Bar is a user's use as a share of the heaviest's.
func (u *useSection) Bar(user api.UsageRow) float64 {
	return share(user.CoreHours, u.Shown[0].CoreHours)
}

// Harvested is the share of the idle time that jobs had.
func (u *useSection) Harvested() float64 {
	return share(u.Value.Total.CoreHours, u.Value.IdleCoreHours)
}

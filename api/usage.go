package api

import (
	"context"
)

// A Usage is what a user has had of the lab, or a group that shares one account.
type Usage struct {
	// Name is a user's, or a group's after an @.
	Name string `json:"name"`
	// Account is the name under which a user's use counts: their own, or their group's. A user's
	// groups are known from their recent jobs, so one who has none is given as their own account.
	Account string `json:"account"`
	// Weight is the account's.
	Weight int `json:"weight"`
	// CoreSeconds is the use so far, of which half is forgotten in each HalfLifeSeconds.
	CoreSeconds     float64 `json:"core_seconds"`
	HalfLifeSeconds float64 `json:"half_life_s"`
	// Cores is how many are running now.
	Cores int `json:"cores"`
}

// Usage lists by name all who have had cores, have unfinished jobs, or were given a weight.
func (c *Client) Usage(ctx context.Context) ([]Usage, error) {
	return gather[Usage](ctx, c, ReportTime, "/usage")
}

package page

import (
	"cmp"
	"slices"
	"time"

	"lull/api"
	"lull/model"
)

// laneHeight is in pixels, and is the line height of the names beside the drawing.
const laneHeight = 18

// A timeline has a lane for each host, a bar for each stay, and a line for each move.
// Each X is a share of the width, and each Y is in pixels.
type timeline struct {
	From, Until time.Time
	Lanes       rows[string]
	Height      int
	Bars        []bar
	Lines       []line
	// Departures has the latest first.
	Departures rows[departure]
}

type bar struct {
	model.Stay
	X, Width float64
	Y        int
}

type line struct {
	X1, X2 float64
	Y1, Y2 int
}

// A departure is the end of a stay, before that of the job. To is empty if the part has gone on nowhere yet.
type departure struct {
	model.Stay
	To    string
	Pause time.Duration
}

// A detail bounds a timeline.
type detail struct{ lanes, stays, departures int }

func inBrief() detail { return detail{lanes: 8, stays: 40, departures: 2} }
func inFull() detail  { return detail{lanes: mostRows, stays: mostRows, departures: mostRows} }

func timelineOf(job api.Job, now time.Time, most detail) *timeline {
	if len(job.Stays) == 0 {
		return nil
	}
	stays := latest(job.Stays, most.stays)
	t := &timeline{Until: cmp.Or(job.Ended, now), Lanes: lanesOf(stays, now, most.lanes)}
	t.From = stays[slices.IndexFunc(stays, func(stay model.Stay) bool { return stay.Host == t.Lanes.Shown[0] })].From
	t.Height = len(t.Lanes.Shown) * laneHeight
	x := func(at time.Time) float64 { return share(cmp.Or(at, t.Until).Sub(t.From), t.Until.Sub(t.From)) }
	y := func(host string) int { return slices.Index(t.Lanes.Shown, host)*laneHeight + laneHeight/2 }

	var departures []departure
	for i, stay := range stays {
		if y(stay.Host) > 0 {
			t.Bars = append(t.Bars, bar{stay, x(stay.From), x(stay.Until) - x(stay.From), y(stay.Host)})
		}
		if next := slices.IndexFunc(stays[i+1:], func(s model.Stay) bool { return s.Part == stay.Part }); next >= 0 {
			then := stays[i+1+next]
			departures = append(departures, departure{stay, then.Host, then.From.Sub(cmp.Or(stay.Until, then.From))})
			if then.Host != stay.Host && y(stay.Host) > 0 && y(then.Host) > 0 {
				t.Lines = append(t.Lines, line{x(stay.Until), x(then.From), y(stay.Host), y(then.Host)})
			}
		} else if stay.Left != "" {
			departures = append(departures, departure{Stay: stay})
		}
	}
	slices.SortStableFunc(departures, func(a, b departure) int { return b.Until.Compare(a.Until) })
	t.Departures = first(departures, most.departures)
	return t
}

// lanesOf gives the hosts in the order in which the job reached them, less those that it left longest ago.
func lanesOf(stays []model.Stay, now time.Time, most int) rows[string] {
	var hosts []string
	left := map[string]time.Time{}
	for _, stay := range stays {
		if _, known := left[stay.Host]; !known {
			hosts = append(hosts, stay.Host)
		}
		left[stay.Host] = cmp.Or(stay.Until, now)
	}
	lanes := first(slices.SortedStableFunc(slices.Values(hosts), func(a, b string) int { return left[b].Compare(left[a]) }), most)
	lanes.Shown = slices.DeleteFunc(hosts, func(host string) bool { return !slices.Contains(lanes.Shown, host) })
	return lanes
}

// latest drops the oldest stays that have ended, and only then others, until so many are left.
func latest(stays []model.Stay, most int) []model.Stay {
	excess := len(stays) - most
	kept := slices.DeleteFunc(slices.Clone(stays), func(stay model.Stay) bool {
		drop := excess > 0 && !stay.Until.IsZero()
		if drop {
			excess--
		}
		return drop
	})
	return kept[max(excess, 0):]
}

package page

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"lull/api"
	"lull/model"
)

// A desk's drawing has a column for each hour, which is so many units high.
const (
	weekHours  = 7 * 24
	hourHeight = 20
)

type weekSection struct {
	Failure string
	Desks   []desk
	Days    []day
	// Next is the cursor of the desks that follow.
	Next string
}

// A day is the stretch of the drawings that has one date. From and Width are shares of the whole.
type day struct {
	Name        string
	From, Width float64
}

type desk struct {
	Name string
	// The paths are SVG's. Working and then free time rise from the floor, and a person's hangs from the ceiling.
	WorkingPath, AvailablePath, InUsePath string
	// The shares are of the time of which anything is known. Available is free or working.
	Known                     bool
	Available, Working, InUse float64
}

func weekOf(view View, source Source, now time.Time) *weekSection {
	listed := ask[api.Page[api.Availability]](source, fmt.Sprintf("/v1/availability?limit=%d&cursor=%s", view.limit(30, mostDrawings), url.QueryEscape(view.Cursor)))
	start := now.Truncate(time.Hour).Add(-(weekHours - 1) * time.Hour)
	section := &weekSection{Failure: listed.Failure, Next: listed.Value.Next, Days: daysFrom(start)}
	for _, host := range listed.Value.Items {
		section.Desks = append(section.Desks, deskOf(host, start))
	}
	slices.SortFunc(section.Desks, func(a, b desk) int { return byName(a.Name, b.Name) })
	return section
}

func daysFrom(start time.Time) (days []day) {
	for hour := range weekHours {
		name := start.Add(time.Duration(hour) * time.Hour).Format("Mon")
		if hour == 0 || days[len(days)-1].Name != name {
			days = append(days, day{Name: name, From: share(hour, weekHours)})
		}
		days[len(days)-1].Width += share(1, weekHours)
	}
	return days
}

func deskOf(host api.Availability, start time.Time) desk {
	var working, available, inUse [weekHours]int
	known := 0
	for _, hour := range host.Hours {
		i := int(hour.Start.Sub(start).Round(time.Hour) / time.Hour)
		if i < 0 || i >= weekHours {
			continue
		}
		working[i], inUse[i] = hour.Seconds[model.HostWorking], hour.Seconds[model.HostInUse]
		available[i] = working[i] + hour.Seconds[model.HostFree]
		for _, seconds := range hour.Seconds {
			known += seconds
		}
	}
	shareOf := func(hours [weekHours]int) float64 {
		total := 0
		for _, seconds := range hours {
			total += seconds
		}
		return share(total, known)
	}
	return desk{
		Name: host.Host, Known: known > 0, Available: shareOf(available), Working: shareOf(working), InUse: shareOf(inUse),
		WorkingPath: skyline(working[:], hourHeight), AvailablePath: skyline(available[:], hourHeight), InUsePath: skyline(inUse[:], 0),
	}
}

// skyline outlines a column for each hour's seconds, which grows from the floor or, if base is 0, from the ceiling.
func skyline(hours []int, base int) string {
	var path strings.Builder
	fmt.Fprintf(&path, "M0 %d", base)
	last := 0
	for i, seconds := range hours {
		// Rounding up lets a short visit show.
		if height := min((seconds*hourHeight+3599)/3600, hourHeight); height != last {
			fmt.Fprintf(&path, "H%dV%d", i, max(base-height, height-base))
			last = height
		}
	}
	fmt.Fprintf(&path, "H%dV%dZ", len(hours), base)
	return path.String()
}

package server

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"lull/model"
	"lull/model/cpu"
	"lull/model/needs"
)

// suit gives the hosts that a job could use. One that needs roles or labels may wait for a host
// to be given them, and so could use any.
func suit(request model.Request, hosts []model.Host) (suitable []model.Host, warnings []string, err error) {
	if request.CPULevel != "" {
		hosts = slices.DeleteFunc(slices.Clone(hosts), func(host model.Host) bool {
			return host.Offer.Cores == 0 || cpu.Obstacle("", host.Facts.CPU, request.CPULevel) != ""
		})
		if len(hosts) == 0 {
			return nil, nil, fmt.Errorf("no host that takes jobs has a CPU of level %s; lower --cpu-level", request.CPULevel)
		}
	}
	wanted, err := needs.Parse(request.Needs)
	if err != nil || wanted == nil {
		return hosts, []string{}, err
	}
	suitable = wanted.Filter(hosts)
	switch _, misfit := share(request, suitable); {
	case misfit == nil:
	case wanted.Assignable:
		return hosts, []string{`too few hosts meet --needs now, so the job waits until more have those roles or labels; see "lull roles status"`}, nil
	case !slices.ContainsFunc(suitable, func(host model.Host) bool { return host.Offer.Cores > 0 }):
		return nil, nil, errors.New(`no host that takes jobs meets --needs; "lull hosts --needs" tries an expression out`)
	}
	return suitable, []string{}, nil
}

// share gives the ranks of each part, largest first, if every host were free. A host that is off,
// in use or drained counts, since it may be free some day. The error names the nearest fit.
func share(request model.Request, hosts []model.Host) ([]int, error) {
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(host model.Host) bool { return host.Offer.Cores == 0 })
	if len(hosts) == 0 {
		return nil, errors.New(`no host takes jobs; add desks with "lull invite", and see "lull hosts"`)
	}
	slices.SortStableFunc(hosts, func(a, b model.Host) int {
		return cmp.Compare(nearness(request, b.Offer), nearness(request, a.Offer))
	})
	var fits []int
	for _, host := range hosts {
		if fit := request.RanksThatFit(host.Offer); fit > 0 {
			fits = append(fits, fit)
		}
	}
	if shares := request.Split(fits); shares != nil {
		slices.SortFunc(shares, func(a, b int) int { return b - a })
		return shares, nil
	}
	return nil, explainMisfit(request, fits, hosts[0])
}

// nearness is the number of ranks that the room holds, before rounding down.
func nearness(request model.Request, room model.Room) float64 {
	ranks := float64(room.Cores) / float64(request.Threads)
	if request.MemPerRank > 0 {
		ranks = min(ranks, float64(room.MemBytes)/float64(request.MemPerRank))
	}
	return ranks
}

func explainMisfit(request model.Request, fits []int, nearest model.Host) error {
	rank := request.RoomFor(1).Describe()
	best := fmt.Sprintf("%s, offers %s", nearest.Name, nearest.Offer.Describe())
	switch {
	case len(fits) == 0:
		return fmt.Errorf("one rank needs %s, and the nearest host, %s; lower --threads or --mem", rank, best)
	case request.Hosts > len(fits):
		return fmt.Errorf("it asks for %d hosts, and only %d can hold a rank of %s; lower --hosts", request.Hosts, len(fits), rank)
	}
	usable := min(len(fits), cmp.Or(request.Hosts, model.MaxHosts))
	held := 0
	for _, fit := range fits[:usable] {
		held += fit
	}
	remedy := "lower --ranks"
	if request.Hosts > 0 && usable < len(fits) {
		remedy += " or raise --hosts"
	}
	return fmt.Errorf("it asks for %d ranks of %s, and the nearest fit is %d on %s (the largest, %s); %s",
		request.Ranks, rank, held, model.Count(usable, "host"), best, remedy)
}

// movable reports whether the parts can be so placed that each has a spare host to whose CPU it can pass.
func movable(request model.Request, shares []int, hosts []model.Host) bool {
	for i, ranks := range shares {
		kinds := map[string]int{}
		for _, host := range hosts {
			if request.RanksThatFit(host.Offer) >= ranks {
				kinds[host.Facts.CPU]++
			}
		}
		// A kind that can pass to no other keeps one host spare. The rest must hold this part and the larger ones.
		usable, all := 0, 0
		for kind, count := range kinds {
			all, usable = all+count, usable+count-1
			for other := range kinds {
				if other != kind && cpu.Obstacle(kind, other, request.CPULevel) == "" {
					usable++
					break
				}
			}
		}
		if min(usable, all-1) <= i {
			return false
		}
	}
	return true
}

// destinations lists the other hosts that would suit a part if they were up and free.
func destinations(job model.Job, part model.Part, hosts []model.Host) []string {
	names := []string{}
	wanted, err := needs.Parse(job.Request.Needs)
	if err != nil || job.OnlyHost != "" || job.Outcome != nil {
		return names
	}
	var source model.Image
	if i := slices.IndexFunc(hosts, func(host model.Host) bool { return host.Name == part.Location().Name }); part.Image != nil {
		source = *part.Image
	} else if i >= 0 {
		source = model.Image{CPU: hosts[i].Facts.CPU, CRIU: hosts[i].CRIU, Bytes: part.PeakBytes}
	}
	for _, host := range wanted.Filter(hosts) {
		fits := job.Request.RanksThatFit(host.Offer) >= part.Ranks && host.Offer.MemBytes >= source.Bytes
		here := part.Placed() && host.Name == part.Location().Name
		if fits && !here && host.CRIU >= source.CRIU && cpu.Obstacle(source.CPU, host.Facts.CPU, job.Request.CPULevel) == "" {
			names = append(names, host.Name)
		}
	}
	return names
}

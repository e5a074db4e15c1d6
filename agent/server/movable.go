package server

import (
	"slices"

	"lull/model"
	"lull/model/cpu"
)

// couldMove reports whether each of the job's groups could be so placed that it is movable.
func couldMove(request model.Request, hosts []model.Host) bool {
	return slices.ContainsFunc(alike(request.Same, offering(hosts)), func(set []model.Host) bool {
		return !slices.ContainsFunc(demands(request), func(d demand) bool {
			suitable := d.suitable(set)
			shares, err := share(d.Request, suitable)
			return err != nil || !movable(d.Request, shares, suitable)
		})
	})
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

package server

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lull/model"
	"lull/model/cpu"
	"lull/model/needs"
	"lull/schedule"
)

// checkFit refuses a request that the lab could never meet. A host that is off, in use or drained
// counts, since it may be free some day, and so does one that lacks only roles or labels.
func checkFit(request model.Request, hosts []model.Host) (warnings []string, err error) {
	if schedule.CouldEverFit(request, hosts) {
		return nil, nil
	}
	request.Needs, request.Groups = firm(request.Needs), slices.Clone(request.Groups)
	for i, group := range request.Groups {
		request.Groups[i].Needs = firm(group.Needs)
	}
	if !schedule.CouldEverFit(request, hosts) {
		return nil, fmt.Errorf("it could never run: %w", misfit(request, offering(hosts)))
	}
	return []string{`too few hosts meet --needs now, so the job waits until more have those roles or labels; see "lull roles status"`}, nil
}

// firm leaves out the conditions that name roles or labels. It keeps a script's node properties, which
// are looked for among the tags: one that no host has is more likely another site's than yet to be given.
func firm(expression string) string {
	var kept []string
	for _, condition := range needs.Conditions(expression) {
		if wanted, err := needs.Parse(condition); err != nil || !wanted.Assignable || strings.HasSuffix(condition, " in tags") {
			kept = append(kept, "("+condition+")")
		}
	}
	return strings.Join(kept, "&&")
}

// A demand is one of a request's groups as a request of its own, or the whole of one that has none.
type demand struct {
	model.Request
	conditions []string
}

func demands(request model.Request) (all []demand) {
	for _, group := range request.Groups {
		d := demand{request, slices.Concat(needs.Conditions(request.Needs), needs.Conditions(group.Needs))}
		d.Ranks, d.Hosts, d.PerHost, d.Groups = group.Hosts*group.PerHost, group.Hosts, group.PerHost, nil
		all = append(all, d)
	}
	if all == nil {
		return []demand{{request, needs.Conditions(request.Needs)}}
	}
	return all
}

func (d demand) suitable(hosts []model.Host) []model.Host {
	for _, condition := range d.conditions {
		wanted, _ := needs.Parse(condition) // The request is valid.
		hosts = wanted.Filter(hosts)
	}
	return hosts
}

// misfit says why hosts that take jobs could never hold a request.
func misfit(request model.Request, hosts []model.Host) error {
	if request.CPULevel != "" && len(hosts) > 0 {
		hosts = slices.DeleteFunc(hosts, func(host model.Host) bool { return cpu.Obstacle("", host.Facts.CPU, request.CPULevel) != "" })
		if len(hosts) == 0 {
			return fmt.Errorf("no host that takes jobs has a CPU of level %s; lower --cpu-level", request.CPULevel)
		}
	}
	for _, d := range demands(request) {
		if err := d.misfit(hosts); err != nil {
			return err
		}
	}
	unlike := request
	if unlike.Same = ""; !schedule.CouldEverFit(unlike, hosts) {
		return fmt.Errorf("its groups need %d hosts between them, and too few of the lab's %d suit them, since no host serves two; ask for fewer", request.Hosts, len(hosts))
	}
	sets := alike(request.Same, hosts)
	if len(sets) == 0 {
		return fmt.Errorf(`no host that takes jobs has the fact %s, which --same names; "lull hosts --json" gives their facts`, request.Same)
	}
	largest := slices.MaxFunc(sets, func(a, b []model.Host) int { return cmp.Compare(len(a), len(b)) })
	return fmt.Errorf("too few hosts are alike in %s; the nearest fit is the %s where it is %q, such as %s; ask for less, or leave out --same",
		request.Same, model.Count(len(largest), "host"), needs.Of(largest[0]).Value(request.Same), largest[0].Name)
}

func offering(hosts []model.Host) []model.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(host model.Host) bool { return host.Offer.Cores == 0 })
}

// alike sorts the hosts that have a fact into sets that agree in it. With no fact they are one set.
func alike(fact string, hosts []model.Host) (sets [][]model.Host) {
	if fact == "" {
		return [][]model.Host{hosts}
	}
	byValue := map[string][]model.Host{}
	for _, host := range hosts {
		if value := needs.Of(host).Value(fact); value != "" {
			byValue[value] = append(byValue[value], host)
		}
	}
	for _, value := range slices.Sorted(maps.Keys(byValue)) {
		sets = append(sets, byValue[value])
	}
	return sets
}

func (d demand) misfit(hosts []model.Host) error {
	if _, err := share(d.Request, hosts); err != nil {
		return err
	}
	suitable := d.suitable(hosts)
	_, err := share(d.Request, suitable)
	if err == nil {
		return nil
	}
	nearest, condition := d.nearest(hosts)
	if len(suitable) == 0 {
		return fmt.Errorf(`no host that takes jobs meets --needs: the nearest, %s, fails %s; "lull hosts --needs" tries an expression out`, nearest, condition)
	}
	return fmt.Errorf("too few hosts meet --needs (the nearest other, %s, fails %s): %w", nearest, condition, err)
}

// bound matches a condition such as mem >= 64G.
var bound = regexp.MustCompile(`^(\w+) *([<>])`)

// nearest gives, of the hosts that could hold a rank and fail some conditions, one that fails the
// fewest, and the first that it fails. It goes on by how nearly they meet that, if it is a bound.
func (d demand) nearest(hosts []model.Host) (name, condition string) {
	failed := map[string][]string{}
	for _, condition := range d.conditions {
		wanted, _ := needs.Parse(condition)
		for _, host := range hosts {
			if !wanted.MetBy(host) {
				failed[host.Name] = append(failed[host.Name], condition)
			}
		}
	}
	shortfall := func(host model.Host) (number float64) {
		if match := bound.FindStringSubmatch(failed[host.Name][0]); match != nil {
			if number, _ = strconv.ParseFloat(needs.Of(host).Value(match[1]), 64); match[2] == ">" {
				return -number
			}
		}
		return number
	}
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(host model.Host) bool { return failed[host.Name] == nil || d.RanksThatFit(host.Offer) == 0 })
	best := slices.MinFunc(hosts, func(a, b model.Host) int {
		return cmp.Or(cmp.Compare(len(failed[a.Name]), len(failed[b.Name])), cmp.Compare(shortfall(a), shortfall(b)))
	})
	return best.Name, failed[best.Name][0]
}

// share gives the ranks of each part, largest first, if every host were free. The error names the nearest fit.
func share(request model.Request, hosts []model.Host) ([]int, error) {
	hosts = offering(hosts)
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
	if request.PerHost == fits[0] {
		remedy += ", or allow more than " + model.Count(request.PerHost, "rank") + " on a host"
	}
	return fmt.Errorf("it asks for %d ranks of %s, and the nearest fit is %d on %s (the largest, %s); %s",
		request.Ranks, rank, held, model.Count(usable, "host"), best, remedy)
}

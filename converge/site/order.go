package site

import (
	"cmp"
	"container/heap"
	"slices"
	"strings"
)

// ready yields the step that was written first.
type ready []*Step

func (r ready) Len() int { return len(r) }
func (r ready) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(r[i].rank, r[j].rank), cmp.Compare(r[i].written, r[j].written)) < 0
}
func (r ready) Swap(i, j int)  { r[i], r[j] = r[j], r[i] }
func (r *ready) Push(step any) { *r = append(*r, step.(*Step)) }
func (r *ready) Pop() any {
	step := (*r)[len(*r)-1]
	*r = (*r)[:len(*r)-1]
	return step
}

// advance brings a step forward with all that it depends on. A parent comes early in this way,
// since no one who wrote its child expects that to be held back.
func (s *Step) advance(rank int) {
	if rank < s.rank {
		s.rank = rank
		for _, earlier := range s.After {
			earlier.advance(rank)
		}
	}
}

// order keeps the written order, but holds each step back until those that it is after have come.
func (c *compilation) order() {
	written := c.plan.Steps
	awaited, followers := make([]int, len(written)), make([][]*Step, len(written))
	var next ready
	for i, step := range written {
		for _, earlier := range step.After {
			followers[earlier.written] = append(followers[earlier.written], step)
		}
		if awaited[i] = len(step.After); awaited[i] == 0 {
			heap.Push(&next, step)
		}
	}
	c.plan.Steps = make([]*Step, 0, len(written))
	for len(next) > 0 {
		step := heap.Pop(&next).(*Step)
		c.plan.Steps = append(c.plan.Steps, step)
		for _, follower := range followers[step.written] {
			if awaited[follower.written]--; awaited[follower.written] == 0 {
				heap.Push(&next, follower)
			}
		}
	}
	c.reportCycles(written, func(step *Step) bool { return awaited[step.written] > 0 })
}

// reportCycles walks back from each step that is stuck. That always ends in a cycle.
func (c *compilation) reportCycles(steps []*Step, stuck func(*Step) bool) {
	const named = 10
	visited := map[*Step]bool{}
	for _, step := range steps {
		var walk []*Step
		for ; stuck(step) && !visited[step]; step = step.After[slices.IndexFunc(step.After, stuck)] {
			visited[step], walk = true, append(walk, step)
		}
		start := slices.Index(walk, step)
		if start < 0 {
			continue
		}
		var names []string
		for _, member := range walk[start:min(start+named, len(walk))] {
			names = append(names, member.ID+" ("+member.origin.String()+")")
		}
		if len(walk) > start+named {
			names = append(names, "…")
		}
		c.found.note(step.origin, "there is a cycle: %s comes after %s; remove one require, before, notify or subscribe",
			strings.Join(names, " comes after "), step.ID)
	}
}

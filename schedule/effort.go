package schedule

// A plan's effort is bounded, in looks at a host, so that no queue can hold up the next move.
// What it does not get to waits for the next plan, or for the jobs ahead to start.
const (
	searchesPerTask = 600
	leastEffort     = 600_000

	// What some steps cost, in looks.
	classCost    = 3
	sortCost     = 8
	evaluateCost = 8
	parseCost    = 5000
)

// A task has effort of its own, so that none can use up another's.
type task int

const (
	vetting task = iota
	resuming
	starting
	makingWay
	explaining
	tasks
)

type effort struct {
	left    [tasks]int
	current task
}

func effortFor(hosts int) (e effort) {
	for t := range tasks {
		e.left[t] = max(searchesPerTask*hosts, leastEffort)
	}
	e.left[vetting] /= 4
	return e
}

// turnTo charges what follows to a task, and reports whether that has any effort left.
func (e *effort) turnTo(t task) bool {
	e.current = t
	return e.left[t] > 0
}

func (e *effort) spend(looks int) { e.left[e.current] -= looks }

package ledger

import (
	"cmp"
	"strconv"

	"lull/agent/farm/journal"
	"lull/model"
)

// The graph says what is after what. A node is a task's number, or a gate's below 0.
type graph struct {
	followers map[int32][]int32
	gates     []gate
	// named has the latest gate of each name.
	named map[string]int32
}

// A gate stands for the tasks that have a name, so that m tasks after n others cost m+n. Once a task
// is after it, later ones of that name get a new gate, which is after the old.
type gate struct {
	blockers int32
	// cause is a task of its own that has failed, if one has.
	cause  int32
	closed bool
}

func newGraph() graph { return graph{followers: map[int32][]int32{}, named: map[string]int32{}} }

func (g *graph) gate(node int32) *gate { return &g.gates[-node-1] }

// number gives the task that a word of an After names by its number, or 0.
func number(word string) int {
	id, err := strconv.ParseUint(word, 10, 31)
	if err != nil || len(word) > model.MaxTaskNameBytes {
		return 0
	}
	return int(id)
}

func (l *Ledger) applyTask(spec model.TaskSpec, parent int32, ref journal.Ref) {
	t, id := task{spec: ref, parent: parent}, int32(len(l.tasks)+1)
	for _, word := range spec.After {
		if pending, cause := l.follow(cmp.Or(int32(number(word)), l.named[word]), id); pending {
			t.blockers, t.cause = t.blockers+1, max(t.cause, cause)
		}
	}
	if spec.Name != "" {
		t.gate = l.join(spec.Name)
	}
	l.tasks, l.commandBytes = append(l.tasks, t), l.commandBytes+weight(spec)
	l.counts[blocked]++
	if l.admit(id); t.cause != 0 {
		l.setStage(id, skipped)
		l.skipAfter(id)
	}
}

// follow puts a node after another, unless that is done. It gives a failed task that is in the way, if there is one.
func (l *Ledger) follow(node, follower int32) (pending bool, cause int32) {
	if node < 0 {
		g := l.gate(node)
		g.closed, pending, cause = true, g.blockers > 0, g.cause
	} else {
		pending, cause = l.task(node).stage != done, l.causeOf(node)
	}
	if pending {
		l.followers[node] = append(l.followers[node], follower)
	}
	return pending, cause
}

func (l *Ledger) causeOf(id int32) int32 {
	if t := l.task(id); t.stage == skipped || !t.hasFailed() {
		return t.cause
	}
	return id
}

func (l *Ledger) join(name string) int32 {
	node := l.named[name]
	if old := node; old == 0 || l.gate(old).closed {
		l.gates = append(l.gates, gate{})
		node = -int32(len(l.gates))
		if l.named[name] = node; old != 0 {
			if pending, cause := l.follow(old, node); pending {
				*l.gate(node) = gate{blockers: 1, cause: cause}
			}
		}
	}
	l.gate(node).blockers++
	return node
}

// walk visits what follows a task, and goes on from each node for which visit is true. A chain may be very long.
func (l *Ledger) walk(from int32, visit func(node int32) bool) {
	for stack := []int32{from}; len(stack) > 0; {
		node := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if node > 0 && l.task(node).gate != 0 && visit(l.task(node).gate) {
			stack = append(stack, l.task(node).gate)
		}
		for _, next := range l.followers[node] {
			if visit(next) {
				stack = append(stack, next)
			}
		}
	}
}

func (l *Ledger) unblockAfter(id int32) {
	l.walk(id, func(node int32) bool {
		if node < 0 {
			l.gate(node).blockers--
			return l.gate(node).blockers == 0
		}
		if l.task(node).blockers--; l.task(node).stage == blocked {
			l.admit(node)
		}
		return false
	})
	delete(l.followers, id)
}

func (l *Ledger) skipAfter(id int32) {
	cause := l.causeOf(id)
	l.walk(id, func(node int32) bool {
		switch {
		case node < 0 && l.gate(node).cause == 0:
			l.gate(node).cause = cause
		case node > 0 && l.task(node).stage == blocked:
			l.task(node).cause = cause
			l.setStage(node, skipped)
		default:
			return false
		}
		return true
	})
}

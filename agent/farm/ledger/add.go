package ledger

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"

	"lull/model"
)

const (
	maxKeyBytes = 128
	// keysKept is how many of the owner's additions can still be sent again.
	keysKept = 10_000
)

// Families remember additions, so that neither a repeated call nor a repeated parent makes a task twice.
type families struct {
	// earlier has what each unfinished parent has added, by digest.
	earlier map[int32]map[string][]model.Added
	owners  brood
	oldKeys []string
}

// A brood is what one run of a task has added.
type brood struct {
	keys map[string]addition
	// times counts its additions by digest.
	times    map[string]int
	children []model.Added
}

func newFamilies() families {
	return families{earlier: map[int32]map[string][]model.Added{}, owners: brood{keys: map[string]addition{}}}
}

func weight(spec model.TaskSpec) int {
	bytes := len(spec.Command) + len(spec.Name)
	for _, word := range spec.After {
		bytes += len(word) + 4
	}
	return bytes
}

// check says what is wrong with a task that is to follow so many others, which are not yet recorded.
func (l *Ledger) check(spec model.TaskSpec, pending int, pendingNames map[string]bool) error {
	err := spec.Validate()
	for _, word := range spec.After {
		if id := number(word); err == nil && l.named[word] == 0 && !pendingNames[word] && (id < 1 || id > len(l.tasks)+pending) {
			err = fmt.Errorf("it is after %.80q, and no earlier task has that name or number; put that one first", word)
		}
	}
	if err != nil {
		return refuse("cannot add task %d: %v", len(l.tasks)+pending+1, err)
	}
	return nil
}

func (l *Ledger) checkRoom(tasks, bytes int) error {
	if len(l.tasks)+tasks > model.MaxFarmTasks || l.commandBytes+bytes > model.MaxFarmBytes {
		return refuse("a farm has up to %d tasks, with %s of commands; split the work over several", model.MaxFarmTasks, model.FormatSize(model.MaxFarmBytes))
	}
	return nil
}

// Stage records one of a new farm's tasks.
func (l *Ledger) Stage(spec model.TaskSpec) error {
	if err := cmp.Or(l.check(spec, 0, nil), l.checkRoom(1, weight(spec))); err != nil {
		return err
	}
	l.record(entry{Task: &spec})
	return l.err
}

// Add records all of the tasks or none.
func (l *Ledger) Add(a model.Addition) (model.Added, error) {
	if a.Key == "" || len(a.Key) > maxKeyBytes || len(a.Tasks) == 0 {
		return model.Added{}, refuse("cannot add the tasks: give one or more, and a key of 1 to %d bytes", maxKeyBytes)
	}
	mine := &l.owners
	if a.Parent != 0 {
		if w := l.workers[a.Worker]; w == nil || !l.Has(a.Parent) || w.holds[int32(a.Parent)] == nil {
			return model.Added{}, refuse("cannot add the tasks: this run of task %d is over, or has been given up", a.Parent)
		}
		mine = l.workers[a.Worker].holds[int32(a.Parent)].broodOf()
	}
	text, _ := json.Marshal(a.Tasks) // strings always encode
	sum := sha256.Sum256(text)
	next := addition{Key: a.Key, Digest: base64.RawStdEncoding.EncodeToString(sum[:16]), Parent: int32(a.Parent), Worker: a.Worker}
	if known, ok := mine.keys[a.Key]; ok && known.Digest != next.Digest {
		return model.Added{}, refuse("cannot add the tasks: their key was used for others; give a new one")
	} else if ok {
		return known.Added, nil
	}
	if earlier := l.earlier[next.Parent][next.Digest]; mine.times[next.Digest] < len(earlier) {
		next.Added, next.Reused = earlier[mine.times[next.Digest]], true
	} else {
		if err := l.checkAll(a.Tasks); err != nil {
			return model.Added{}, err
		}
		next.Added = model.Added{First: len(l.tasks) + 1, Count: len(a.Tasks)}
		listed := len(l.added)
		for _, spec := range a.Tasks {
			l.record(entry{Task: &spec, Parent: next.Parent})
		}
		slices.Reverse(l.added[listed:])
	}
	l.record(entry{Added: &next})
	return next.Added, nil
}

func (l *Ledger) checkAll(specs []model.TaskSpec) error {
	names, bytes := map[string]bool{}, 0
	for i, spec := range specs {
		if err := l.check(spec, i, names); err != nil {
			return err
		}
		if bytes += weight(spec); spec.Name != "" {
			names[spec.Name] = true
		}
	}
	return l.checkRoom(len(specs), bytes)
}

func (h *hold) broodOf() *brood {
	if h.brood == nil {
		h.brood = &brood{keys: map[string]addition{}, times: map[string]int{}}
	}
	return h.brood
}

func (l *Ledger) applyAddition(a addition) {
	if a.Parent == 0 {
		if l.owners.keys[a.Key], l.oldKeys = a, append(l.oldKeys, a.Key); len(l.oldKeys) > keysKept {
			delete(l.owners.keys, l.oldKeys[0])
			l.oldKeys = l.oldKeys[1:]
		}
		return
	}
	mine := l.worker(a.Worker).holds[a.Parent].broodOf()
	mine.keys[a.Key], mine.children = a, append(mine.children, a.Added)
	if mine.times[a.Digest]++; a.Reused {
		return
	}
	if l.earlier[a.Parent] == nil {
		l.earlier[a.Parent] = map[string][]model.Added{}
	}
	l.earlier[a.Parent][a.Digest] = append(l.earlier[a.Parent][a.Digest], a.Added)
}

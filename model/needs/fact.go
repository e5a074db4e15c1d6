package needs

import (
	"fmt"
	"slices"
	"strings"

	"lull/model"
)

// CheckFact reports what is wrong with the name of a fact, such as cpu.model or labels.room.
func CheckFact(name string) error {
	if label, isLabel := strings.CutPrefix(name, "labels."); isLabel && label != "" || slices.Contains(Names(), name) {
		return nil
	}
	return fmt.Errorf("there is no fact %q; %s", name, model.Suggest(name, Names()))
}

// Value gives a fact as text by which hosts can be told apart. It is empty if the host lacks the fact.
func (f Facts) Value(name string) string {
	if label, isLabel := strings.CutPrefix(name, "labels."); isLabel {
		return f.Labels[label]
	}
	var value any = f.Tree()
	for step := range strings.SplitSeq(name, ".") {
		group, _ := value.(map[string]any)
		if value = group[step]; value == nil {
			return ""
		}
	}
	return fmt.Sprint(value)
}

// Conditions gives the parts of an expression that must each hold.
func Conditions(text string) []string { return []string{text} }

package checkup

import (
	"fmt"
	"strings"

	"lull/model"
)

// maxNamed keeps a finding short in a large lab.
const maxNamed = 8

func passed(name, format string, args ...any) []model.Check {
	return []model.Check{{Name: name, Result: model.CheckPassed, Detail: fmt.Sprintf(format, args...)}}
}

func warning(name, detail, remedy string) model.Check {
	return model.Check{Name: name, Result: model.CheckWarning, Detail: detail, Remedy: remedy}
}

func failure(name, detail, remedy string) model.Check {
	return model.Check{Name: name, Result: model.CheckFailed, Detail: detail, Remedy: remedy}
}

// orPassed gives the faults, or else says what was found well. Where nothing was compared, it has no finding.
func orPassed(faults []model.Check, compared int, name, format string, args ...any) []model.Check {
	if len(faults) > 0 || compared == 0 {
		return faults
	}
	return passed(name, format, args...)
}

// namesOf lists the visited members of which something is true.
func (r round) namesOf(is func(visit) bool) (names []string) {
	for _, v := range r.visits {
		if is(v) {
			names = append(names, v.Name)
		}
	}
	return names
}

func list(items []string) string {
	if len(items) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:maxNamed], ", "), len(items)-maxNamed)
	}
	return strings.Join(items, ", ")
}

package batch

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"lull/model"
)

var siteItem = regexp.MustCompile(`^([A-Za-z][\w.-]*)(?:=([A-Za-z][\w.-]*))?$`)

// siteResource reads one that a site defines for its hosts: a switch is a tag, and a word is a label.
func siteResource(item string) (string, error) {
	match := siteItem.FindStringSubmatch(item)
	if match == nil {
		return "", errUnknown
	}
	switch wanted, err := yesOrNo(cmp.Or(match[2], "true")); {
	case err != nil:
		return fmt.Sprintf("labels[%q] == %q", match[1], match[2]), nil
	case wanted:
		return hasTag(match[1]), nil
	}
	return strconv.Quote(match[1]) + " not in tags", nil
}

var (
	amountItem = regexp.MustCompile(`^([A-Za-z][\w.-]*)=\d[\w.:]*$`)
	sizingName = regexp.MustCompile(`(?i)[cg]pu|core|proc|slot|node|thread|task|qty|mem|time`)
)

// siteAmounts makes the effect that ignores what a site counts, such as licences.
// A name that might size the job, or be a misspelling or another system's, stays unknown.
func siteAmounts() effect {
	known := slices.AppendSeq(slices.Collect(maps.Keys(pbsResources().byName())), maps.Keys(gridEngineResources().byName()))
	return func(_ *draft, item string) error {
		match := amountItem.FindStringSubmatch(item)
		if match == nil || sizingName.MatchString(match[1]) || model.Nearest(match[1], known) != "" {
			return errUnknown
		}
		return errNoEffect
	}
}

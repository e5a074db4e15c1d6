package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest gives the known name that the name could be a misspelling of, if there is one.
func Nearest(name string, known []string) string {
	const longest = 200
	nearest, least := "", 2+len(name)/5
	for _, candidate := range slices.Sorted(slices.Values(known)) {
		if len(name) > longest || len(candidate) > longest {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance < least || distance == least && nearest == "" && distance < len(name) {
			nearest, least = candidate, distance
		}
	}
	return nearest
}

// Suggest ends a message about an unknown name: with the nearest known one, or else with them all.
func Suggest(name string, known []string) string {
	const listed = 16
	switch nearest := Nearest(name, known); {
	case nearest != "":
		return fmt.Sprintf("did you mean %q?", nearest)
	case len(known) == 0:
		return "none is defined"
	case len(known) > listed:
		return "check its spelling"
	}
	return "choose from " + strings.Join(slices.Sorted(slices.Values(known)), ", ")
}

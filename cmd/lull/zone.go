package main

import (
	"cmp"
	"os"
	"strings"
	_ "time/tzdata" // for a machine that has no zone files
)

// localZone names the caller's time zone, which package time knows only as "Local".
// Where it has no name, the planner's own zone is the best guess.
func localZone() string {
	name, set := os.LookupEnv("TZ")
	if name = strings.TrimPrefix(name, ":"); !set || name == "/etc/localtime" {
		name, _ = os.Readlink("/etc/localtime")
		name = cmp.Or(name, "Local")
	}
	if _, inDatabase, found := strings.Cut(name, "zoneinfo/"); found {
		return inDatabase
	}
	return cmp.Or(name, "UTC")
}

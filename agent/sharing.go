package agent

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"lull/model"
	"lull/schedule"
)

// maxSharingEntries keeps the host's record, which carries the tables, small.
const maxSharingEntries = 1000

// sharingSetters leave Sharing nil until one is called, so that a host with no opinion publishes none.
func (c *Config) sharingSetters() map[string]func(*yaml.Node) error {
	sharing := c.Sharing
	if sharing == nil {
		sharing = new(model.DefaultSharing())
	}
	setters := map[string]func(*yaml.Node) error{
		"policy":        setter(&sharing.Policy, parsePolicy),
		"half_life":     setter(&sharing.HalfLife, timeOfAtLeast(time.Second, "forget all use at once; give a time such as 7d")),
		"preempt_after": setter(&sharing.PreemptAfter, timeOrNever("leave a job no time to run; give a time such as 15m")),
		"shares":        tableSetter(&sharing.Shares),
		"max_cores":     tableSetter(&sharing.MaxCores),
		"max_jobs":      tableSetter(&sharing.MaxJobs),
	}
	for name, set := range setters {
		setters[name] = func(value *yaml.Node) error {
			c.Sharing = sharing
			return set(value)
		}
	}
	return setters
}

func parsePolicy(text string) (string, error) {
	name := strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(text))
	if names := schedule.PolicyNames(); !slices.Contains(names, name) {
		return "", fmt.Errorf("there is no policy %q; there are %s", text, strings.Join(names, " and "))
	}
	return name, nil
}

// tableSetter reads a number for each user or group, or one number for everyone.
func tableSetter(table *map[string]int) func(*yaml.Node) error {
	return func(value *yaml.Node) error {
		entries := value.Content
		switch {
		case value.Kind == yaml.ScalarNode:
			entries = []*yaml.Node{{Value: "*"}, value}
		case value.Kind != yaml.MappingNode:
			return errors.New(`it takes a number, or a table such as {ada: 2, "@ocean": 3, "*": 1}`)
		case len(entries) > 2*maxSharingEntries:
			return fmt.Errorf(`it has over %d entries; name groups, as "@ocean"`, maxSharingEntries)
		}
		*table = map[string]int{}
		for pair := range slices.Chunk(entries, 2) {
			number, err := strconv.ParseInt(pair[1].Value, 10, 32)
			if err != nil || number < 1 {
				return fmt.Errorf("%q is not a whole number; give 1 or more", pair[1].Value)
			}
			if (*table)[pair[0].Value] != 0 {
				return fmt.Errorf("%q is listed twice; remove one", pair[0].Value)
			}
			(*table)[pair[0].Value] = int(number)
		}
		return nil
	}
}

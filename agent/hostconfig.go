package agent

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"lull/model"
)

const (
	// These keep the host's record small.
	maxLabels, maxLabelBytes = 64, 128
	ipmiPort                 = 623
	bmcPasswords             = ConfigDir + "/bmc"
)

// bmcPattern is USER@HOST or USER@HOST:PORT. A colon in the user would be a password.
const bmcPattern = `^(\w[\w.-]{0,15})@(\w[\w.-]{0,252}|\[[\da-fA-F:.]+\])(?::(\d+))?$`

// setLabels adds to the labels of earlier files, so that one file can name the room and another the switch.
func (c *Config) setLabels(value *yaml.Node) error {
	const form = "write the labels like {room: b12, switch: s1}"
	if value.Kind != yaml.MappingNode {
		return errors.New("it takes names and values; " + form)
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(value.Content, 2) {
		name, text := pair[0].Value, pair[1].Value
		switch {
		case len(name) > maxLabelBytes || len(text) > maxLabelBytes:
			return fmt.Errorf("a label is over %d bytes; shorten it", maxLabelBytes)
		case name == "" || text == "" || pair[1].Kind != yaml.ScalarNode || pair[1].Tag == "!!null":
			return fmt.Errorf("the label %q needs one value; %s", name, form)
		case seen[name]:
			return fmt.Errorf("the label %q is given twice; remove one", name)
		case c.Labels == nil:
			c.Labels = map[string]string{}
		}
		if c.Labels[name], seen[name] = text, true; len(c.Labels) > maxLabels {
			return fmt.Errorf("there are over %d labels; remove some", maxLabels)
		}
	}
	return nil
}

func parseSleepMethod(text string) (model.SleepMethod, error) {
	method := model.SleepMethod(strings.NewReplacer(" ", "", "-", "", "_", "").Replace(strings.ToLower(text)))
	if method != model.SleepSuspend && method != model.SleepPowerOff {
		return "", fmt.Errorf("%q is not a way to sleep; write suspend or poweroff", text)
	}
	return method, nil
}

// parseBMC does not repeat a text that it refuses, which may have a password in it.
func parseBMC(text string) (model.BMC, error) {
	refusal := errors.New("write it like admin@10.0.1.7 or admin@bmc7:623; the password goes in " + bmcPasswords + " on a server")
	match := regexp.MustCompile(bmcPattern).FindStringSubmatch(text)
	if match == nil {
		return model.BMC{}, refusal
	}
	bmc := model.BMC{User: match[1], Host: strings.Trim(match[2], "[]"), Port: ipmiPort}
	if _, err := netip.ParseAddr(bmc.Host); err != nil && bmc.Host != match[2] {
		return model.BMC{}, refusal
	}
	if match[3] != "" {
		port, err := strconv.ParseUint(match[3], 10, 16)
		if bmc.Port = uint16(port); err != nil || port == 0 {
			return model.BMC{}, refusal
		}
	}
	return bmc, nil
}

// settlePower chooses how to sleep, once all the files have been read.
func (c *Config) settlePower() error {
	switch {
	case c.Power.By == model.SleepSuspend && c.Power.ByIPMI():
		return errors.New(`"sleep_by" is suspend, but a BMC can only switch on a machine that is off; write poweroff, or remove "bmc"`)
	case c.Power.ByIPMI():
		c.Power.By = model.SleepPowerOff
	case c.Power.By == "":
		c.Power.By = model.SleepSuspend
	}
	return nil
}

package agent

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"lull/agent/rollout"
	"lull/model"
)

const (
	// ConfigDir holds lull.yaml, and conf.d with files that override it in order of name.
	ConfigDir     = "/etc/lull"
	maxConfigSize = 1 << 20
)

// A Config is a host's settings. The shipped lull.yaml explains each.
type Config struct {
	TakeJobs bool
	// Cores is 0 for all of them.
	Cores           int
	MemoryReserve   int64
	IdleAfter       time.Duration
	IdleAfterLogout time.Duration
	ParkAfter       time.Duration
	ShortStay       time.Duration
	Lease           time.Duration
	MaxGrace        time.Duration
	// MaxAway is 0 where no one may keep Lull away.
	MaxAway time.Duration
	// Sharing is nil unless some of it is set.
	Sharing       *model.Sharing
	SharedDirs    []string
	ConvergeEvery time.Duration
	NightWindow   rollout.Window
	Labels        map[string]string
	// Power has only the settings. Its After is 0 for a host that never sleeps.
	Power          model.Power
	TrustWakeOnLAN bool
	// HTTPSPort is 0 for none. Only a server uses it.
	HTTPSPort uint16
}

// LoadConfig reads the settings in dir. Missing files and settings have their defaults.
func LoadConfig(dir string) (Config, error) {
	config := Config{
		TakeJobs: true, MemoryReserve: 1 << 30, SharedDirs: []string{"/home"}, ConvergeEvery: 30 * time.Minute,
		IdleAfter: 15 * time.Minute, IdleAfterLogout: time.Minute, ParkAfter: 30 * time.Second, ShortStay: 2 * time.Minute,
		Lease: 2 * time.Minute, MaxGrace: time.Minute, Power: model.Power{WakeWithin: 5 * time.Minute}, HTTPSPort: model.HTTPSPort,
		MaxAway: 12 * time.Hour,
	}
	paths := []string{filepath.Join(dir, "lull.yaml")}
	overrides, _ := os.ReadDir(filepath.Join(dir, "conf.d")) // it is optional
	for _, file := range overrides {
		ending, hidden := strings.ToLower(filepath.Ext(file.Name())), strings.HasPrefix(file.Name(), ".")
		if !hidden && (ending == ".yaml" || ending == ".yml") {
			paths = append(paths, filepath.Join(dir, "conf.d", file.Name()))
		}
	}
	for _, path := range paths {
		if err := config.read(path); err != nil && !errors.Is(err, os.ErrNotExist) {
			return config, fmt.Errorf("cannot use %s: %w", path, err)
		}
	}
	if err := config.settlePower(); err != nil {
		return config, fmt.Errorf("cannot use the settings in %s: %w", dir, err)
	}
	return config, nil
}

func (c *Config) read(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxConfigSize+1))
	if err != nil {
		return err
	}
	if len(text) > maxConfigSize {
		return fmt.Errorf("it is over %s; keep only settings in it", model.FormatSize(maxConfigSize))
	}
	return c.apply(text)
}

// namesAndValues gives them in turn, from all of a file's documents.
func namesAndValues(text []byte) ([]*yaml.Node, error) {
	var nodes []*yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return nodes, nil
		} else if err != nil {
			return nil, fmt.Errorf("%w; write each setting as %q, with plain spaces and no tabs", err, "name: value")
		}
		if top := document.Content[0]; top.Kind == yaml.MappingNode {
			nodes = append(nodes, top.Content...)
		} else if top.Kind != yaml.ScalarNode || top.Tag != "!!null" {
			return nil, fmt.Errorf("line %d: write each setting as %q", top.Line, "name: value")
		}
	}
}

func (c *Config) apply(text []byte) error {
	nodes, err := namesAndValues(text)
	if err != nil {
		return err
	}
	setters, seen := c.setters(), map[string]bool{}
	for pair := range slices.Chunk(nodes, 2) {
		name := strings.ToLower(pair[0].Value)
		var err error
		switch set := setters[name]; {
		case set == nil:
			err = fmt.Errorf("there is no such setting; there are %s", strings.Join(slices.Sorted(maps.Keys(setters)), ", "))
		case seen[name]:
			err = errors.New("it is set twice; remove one")
		case pair[1].Tag != "!!null":
			err = set(cmp.Or(pair[1].Alias, pair[1]))
		}
		if err != nil {
			return fmt.Errorf("line %d: %q: %w", pair[0].Line, pair[0].Value, err)
		}
		seen[name] = true
	}
	return nil
}

func (c *Config) setters() map[string]func(*yaml.Node) error {
	setters := map[string]func(*yaml.Node) error{
		"max_grace":         setter(&c.MaxGrace, model.ParseTime),
		"max_away":          setter(&c.MaxAway, model.ParseTime),
		"take_jobs":         setter(&c.TakeJobs, model.ParseYesNo),
		"cores":             setter(&c.Cores, parseCores),
		"memory_reserve":    setter(&c.MemoryReserve, model.ParseSize),
		"idle_after":        setter(&c.IdleAfter, timeOfAtLeast(time.Nanosecond, "let jobs run beside a person who is typing; give a time such as 15m")),
		"idle_after_logout": setter(&c.IdleAfterLogout, model.ParseTime),
		"park_after":        setter(&c.ParkAfter, model.ParseTime),
		"short_stay":        setter(&c.ShortStay, model.ParseTime),
		"lease":             setter(&c.Lease, timeOfAtLeast(5*time.Second, "run out before a host could renew it; give 5s or more, such as 2m")),
		"converge_every":    setter(&c.ConvergeEvery, timeOfAtLeast(time.Second, "keep the host converging all the time; give a time such as 30m")),
		"night_window":      setter(&c.NightWindow, rollout.ParseWindow),
		"shared_dirs":       c.setSharedDirs,
		"labels":            c.setLabels,
		"sleep_after":       setter(&c.Power.After, timeOrNever("put the host to sleep as soon as it woke; give a time such as 30m")),
		"sleep_by":          setter(&c.Power.By, parseSleepMethod),
		"wake_within":       setter(&c.Power.WakeWithin, timeOfAtLeast(time.Second, "leave the host no time to wake; give a time such as 5m")),
		"bmc":               setter(&c.Power.BMC, parseBMC),
		"trust_wake_on_lan": setter(&c.TrustWakeOnLAN, model.ParseYesNo),
		"https_port":        setter(&c.HTTPSPort, parseHTTPSPort),
	}
	maps.Copy(setters, c.sharingSetters())
	return setters
}

func setter[T any](field *T, parse func(string) (T, error)) func(*yaml.Node) error {
	return func(value *yaml.Node) (err error) {
		if value.Kind != yaml.ScalarNode {
			return errors.New("it takes one value; write that after the colon")
		}
		*field, err = parse(value.Value)
		return err
	}
}

func parseCores(text string) (int, error) {
	cores, err := strconv.Atoi(text)
	if err != nil || cores < 1 {
		return 0, fmt.Errorf("%q is not a number of cores; give 1 or more, or set take_jobs to false", text)
	}
	return cores, nil
}

// timeOfAtLeast gives a parser that says what a shorter time would do.
func timeOfAtLeast(least time.Duration, harm string) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		length, err := model.ParseTime(text)
		if err == nil && length < least {
			err = fmt.Errorf("%q would %s", text, harm)
		}
		return length, err
	}
}

// timeOrNever gives a parser of a second or more, and of "never" as 0.
func timeOrNever(harm string) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		if strings.EqualFold(text, "never") {
			return 0, nil
		}
		return timeOfAtLeast(time.Second, harm+", or never")(text)
	}
}

func (c *Config) setSharedDirs(value *yaml.Node) error {
	dirs := value.Content
	if value.Kind != yaml.SequenceNode {
		dirs = []*yaml.Node{value}
	}
	c.SharedDirs = nil
	for _, dir := range dirs {
		path := filepath.Clean(dir.Value)
		if !filepath.IsAbs(path) || path == "/" {
			return fmt.Errorf("%q is not a directory below /; write the list like [/home, /srv/data]", dir.Value)
		}
		if strings.Contains(path, " /") || strings.Contains(path, ",/") {
			return fmt.Errorf("%q looks like several directories; write the list like [/home, /srv/data]", dir.Value)
		}
		c.SharedDirs = append(c.SharedDirs, path)
	}
	return nil
}

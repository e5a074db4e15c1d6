package agent

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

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
	SharedDirs      []string
}

// LoadConfig reads the settings in dir. Missing files and settings have their defaults.
func LoadConfig(dir string) (Config, error) {
	config := Config{
		TakeJobs: true, MemoryReserve: 1 << 30, SharedDirs: []string{"/home"},
		IdleAfter: 15 * time.Minute, IdleAfterLogout: time.Minute, ParkAfter: 30 * time.Second, ShortStay: 2 * time.Minute,
	}
	paths := []string{filepath.Join(dir, "lull.yaml")}
	overrides, _ := os.ReadDir(filepath.Join(dir, "conf.d")) // it is optional
	for _, file := range overrides {
		if ending := strings.ToLower(filepath.Ext(file.Name())); ending == ".yaml" || ending == ".yml" {
			paths = append(paths, filepath.Join(dir, "conf.d", file.Name()))
		}
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err == nil {
			err = config.apply(text)
		}
		if err != nil {
			return config, fmt.Errorf("cannot use %s: %w", path, err)
		}
	}
	return config, nil
}

func (c *Config) apply(text []byte) error {
	if len(text) > maxConfigSize {
		return fmt.Errorf("it is over %s; keep only settings in it", model.FormatSize(maxConfigSize))
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil || len(document.Content) == 0 {
		return err
	}
	settings, setters, seen := document.Content[0], c.setters(), map[string]bool{}
	if settings.Kind != yaml.MappingNode && settings.Tag != "!!null" {
		return fmt.Errorf("line %d: write each setting as %q", settings.Line, "name: value")
	}
	for pair := range slices.Chunk(settings.Content, 2) {
		name := strings.ToLower(pair[0].Value)
		var err error
		switch set := setters[name]; {
		case set == nil:
			err = fmt.Errorf("there is no such setting; there are %s", strings.Join(slices.Sorted(maps.Keys(setters)), ", "))
		case seen[name]:
			err = errors.New("it is set twice; remove one")
		case pair[1].Tag != "!!null":
			err = set(pair[1])
		}
		if err != nil {
			return fmt.Errorf("line %d: %q: %w", pair[0].Line, pair[0].Value, err)
		}
		seen[name] = true
	}
	return nil
}

func (c *Config) setters() map[string]func(*yaml.Node) error {
	return map[string]func(*yaml.Node) error{
		"take_jobs":         setter(&c.TakeJobs, parseYesNo),
		"cores":             setter(&c.Cores, parseCores),
		"memory_reserve":    setter(&c.MemoryReserve, model.ParseSize),
		"idle_after":        setter(&c.IdleAfter, model.ParseTime),
		"idle_after_logout": setter(&c.IdleAfterLogout, model.ParseTime),
		"park_after":        setter(&c.ParkAfter, model.ParseTime),
		"short_stay":        setter(&c.ShortStay, model.ParseTime),
		"shared_dirs":       c.setSharedDirs,
	}
}

func setter[T any](field *T, parse func(string) (T, error)) func(*yaml.Node) error {
	return func(value *yaml.Node) (err error) {
		*field, err = parse(value.Value)
		return err
	}
}

func parseYesNo(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes":
		return true, nil
	case "false", "no":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

func parseCores(text string) (int, error) {
	cores, err := strconv.Atoi(text)
	if err != nil || cores < 1 {
		return 0, fmt.Errorf("%q is not a number of cores; give 1 or more, or set take_jobs to false", text)
	}
	return cores, nil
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
		c.SharedDirs = append(c.SharedDirs, path)
	}
	return nil
}

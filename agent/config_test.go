package agent

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"lull/agent/rollout"
	"lull/model"
)

func defaultsWith(change func(*Config)) Config {
	config := Config{
		TakeJobs: true, MemoryReserve: 1 << 30, SharedDirs: []string{"/home"}, ConvergeEvery: 30 * time.Minute,
		IdleAfter: 15 * time.Minute, IdleAfterLogout: time.Minute, ParkAfter: 30 * time.Second, ShortStay: 2 * time.Minute,
		Lease: 2 * time.Minute, MaxGrace: time.Minute, Power: model.Power{By: model.SleepSuspend, WakeWithin: 5 * time.Minute},
		HTTPSPort: 7713, MaxAway: 12 * time.Hour,
	}
	change(&config)
	return config
}

func configDir(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func expectConfig(t *testing.T, files map[string]string, change func(*Config)) {
	t.Helper()
	if got, err := LoadConfig(configDir(t, files)); err != nil || !reflect.DeepEqual(got, defaultsWith(change)) {
		t.Errorf("%q gives %+v, %v; want %+v", files, got, err, defaultsWith(change))
	}
}

func TestWithNoSettingsTheDefaultsHold(t *testing.T) {
	expectConfig(t, nil, func(*Config) {})
	for _, text := range []string{"", "\n\n", "\ufeff", "# nothing\n", "---\n", "cores:\nidle_after: ~\n"} {
		expectConfig(t, map[string]string{"lull.yaml": text}, func(*Config) {})
	}
}

func TestTheShippedFileShowsEverySettingWithItsDefault(t *testing.T) {
	shipped, err := os.ReadFile("../packaging/lull.yaml")
	if err != nil {
		t.Fatal(err)
	}
	expectConfig(t, map[string]string{"lull.yaml": string(shipped)}, func(*Config) {})
	uncommented := regexp.MustCompile(`(?m)^#(\w)`).ReplaceAllString(string(shipped), "$1")
	// For these the file gives examples.
	expectConfig(t, map[string]string{"lull.yaml": uncommented}, func(c *Config) {
		c.Cores = 4
		c.NightWindow, _ = rollout.ParseWindow("01:00-05:00")
		c.Labels = map[string]string{"room": "b12", "switch": "s1"}
		c.Power.By, c.Power.BMC = model.SleepPowerOff, model.BMC{User: "admin", Host: "10.0.1.7", Port: 623}
		c.Sharing = new(model.DefaultSharing())
		c.Sharing.Shares, c.Sharing.MaxCores, c.Sharing.MaxJobs = map[string]int{"ada": 2, "@ocean": 3}, map[string]int{"*": 32, "@staff": 64}, map[string]int{"*": 20}
	})
	for name := range maps.Keys(new(Config).setters()) {
		if !strings.Contains(uncommented, "\n"+name+": ") {
			t.Errorf("the file lacks %s", name)
		}
	}
}

const everySetting = `take_jobs: no
cores: 010
memory_reserve: 1.5 GB  # the browser

idle_after: "01:00:00"
idle_after_logout: &soon 5s
park_after: *soon
short_stay: 0
lease: 30s
converge_every: 2h
shared_dirs:
  - /srv/data/
  - /srv/my files
max_grace: 0
max_away: 1d
labels:
  room: 012
  fast: yes
sleep_after: 1h
sleep_by: Power Off
wake_within: 10m
bmc: ADMIN@[fd00::7]:6230
trust_wake_on_lan: yes
https_port: 8443
policy: FIFO
half_life: 1d
preempt_after: Never
shares: {ada: 2, "@ocean": 3}
max_cores: 16
max_jobs: {"*": 5}
`

func TestEverySettingIsReadHoweverTheFileWasSaved(t *testing.T) {
	crlf := strings.ReplaceAll(everySetting, "\n", "\r\n")
	for _, text := range []string{everySetting, crlf, "\ufeff" + crlf, strings.TrimSpace(everySetting), "---\n" + everySetting + "---\n"} {
		expectConfig(t, map[string]string{"lull.yaml": text}, func(c *Config) {
			*c = Config{
				Lease: 30 * time.Second, ConvergeEvery: 2 * time.Hour, Cores: 10, MemoryReserve: 3 << 29, SharedDirs: []string{"/srv/data", "/srv/my files"},
				IdleAfter: time.Hour, IdleAfterLogout: 5 * time.Second, ParkAfter: 5 * time.Second, MaxAway: 24 * time.Hour,
				Labels: map[string]string{"room": "012", "fast": "yes"}, TrustWakeOnLAN: true, HTTPSPort: 8443,
				Power: model.Power{After: time.Hour, By: model.SleepPowerOff, WakeWithin: 10 * time.Minute, BMC: model.BMC{User: "ADMIN", Host: "fd00::7", Port: 6230}},
				Sharing: &model.Sharing{
					Policy: "fifo", HalfLife: 24 * time.Hour,
					Shares: map[string]int{"ada": 2, "@ocean": 3}, MaxCores: map[string]int{"*": 16}, MaxJobs: map[string]int{"*": 5},
				},
			}
		})
	}
}

func TestLaterFilesOverrideEarlierOnes(t *testing.T) {
	expectConfig(t, map[string]string{
		"lull.yaml":                    "cores: 1\npark_after: 1s\nshared_dirs: [/a, /b]",
		"conf.d/10-site.yaml":          "cores: 2\nshort_stay: 2s",
		"conf.d/20-room.yml":           "Cores: 3\nshared_dirs: /c",
		"conf.d/20-room.yaml.dpkg-old": "cores: 4",
		"conf.d/.30-hidden.yaml":       "take_jobs: no",
	}, func(c *Config) {
		c.Cores, c.ParkAfter, c.ShortStay, c.SharedDirs = 3, time.Second, 2*time.Second, []string{"/c"}
	})
}

func TestLabelsAndSharingAddUpAcrossFiles(t *testing.T) {
	expectConfig(t, map[string]string{
		"lull.yaml":     "labels: {room: b12, switch: s1}\npolicy: fifo",
		"conf.d/a.yaml": "labels: {switch: s2}\nmax_jobs: 3",
	}, func(c *Config) {
		c.Labels, c.Sharing = map[string]string{"room": "b12", "switch": "s2"}, new(model.DefaultSharing())
		c.Sharing.Policy, c.Sharing.MaxJobs = "fifo", map[string]int{"*": 3}
	})
}

func TestAHostWithABMCPowersOff(t *testing.T) {
	expectConfig(t, map[string]string{"lull.yaml": "bmc: root@bmc7"}, func(c *Config) {
		c.Power.By, c.Power.BMC = model.SleepPowerOff, model.BMC{User: "root", Host: "bmc7", Port: 623}
	})
	_, err := LoadConfig(configDir(t, map[string]string{"lull.yaml": "bmc: root@bmc7", "conf.d/a.yaml": "sleep_by: suspend"}))
	if err == nil || !strings.Contains(err.Error(), "a BMC can only switch on a machine that is off") {
		t.Errorf("got %v", err)
	}
}

func TestAPasswordInTheSettingsIsRefusedAndNotRepeated(t *testing.T) {
	_, err := LoadConfig(configDir(t, map[string]string{"lull.yaml": "bmc: root:calvin@bmc7"}))
	if err == nil || strings.Contains(err.Error(), "calvin") || !strings.Contains(err.Error(), "the password goes in /etc/lull/bmc") {
		t.Errorf("got %v", err)
	}
}

func TestHTTPSHasAPortOrIsOff(t *testing.T) {
	for text, want := range map[string]uint16{"443": 443, "Off": 0, "no": 0, "0": 0} {
		if got, err := LoadConfig(configDir(t, map[string]string{"lull.yaml": "https_port: " + text})); err != nil || got.HTTPSPort != want {
			t.Errorf("%s gives %d, %v", text, got.HTTPSPort, err)
		}
	}
}

func TestASecondDocumentIsNotIgnored(t *testing.T) {
	expectConfig(t, map[string]string{"lull.yaml": "---\ncores: 1\n---\ntake_jobs: no\n"}, func(c *Config) { c.Cores, c.TakeJobs = 1, false })
}

func TestAMistakeIsNamedWithItsFileAndLine(t *testing.T) {
	for text, want := range map[string]string{
		"idel_after: 5m":           `line 2: "idel_after": there is no such setting; there are bmc, converge_every, cores,`,
		"labels: b12":              `line 2: "labels": it takes names and values`,
		"labels: {room:b12}":       `line 2: "labels": the label "room:b12" needs one value`,
		"labels: {a: [b]}":         `line 2: "labels": the label "a" needs one value`,
		"labels: {a: b, a: c}":     `line 2: "labels": the label "a" is given twice`,
		"sleep_after: 0":           `line 2: "sleep_after": "0" would put the host to sleep as soon as it woke`,
		"sleep_by: hibernate":      `line 2: "sleep_by": "hibernate" is not a way to sleep`,
		"wake_within: 0":           `line 2: "wake_within": "0" would leave the host no time`,
		"bmc: 10.0.1.7":            `line 2: "bmc": write it like admin@10.0.1.7`,
		"bmc: a@b:70000":           `line 2: "bmc": write it like`,
		"bmc: a@-oops":             `line 2: "bmc": write it like`,
		"max_grace: soon":          `line 2: "max_grace": "soon" is not a length of time`,
		"policy: lottery":          `line 2: "policy": there is no policy "lottery"; there are fair-share and fifo`,
		"half_life: 0":             `line 2: "half_life": "0" would forget all use at once`,
		"preempt_after: 0":         `line 2: "preempt_after": "0" would leave a job no time`,
		"shares: [ada]":            `line 2: "shares": it takes a number, or a table`,
		"shares: {ada: 0.5}":       `line 2: "shares": "0.5" is not a whole number`,
		"max_jobs: {a: 1, a: 2}":   `line 2: "max_jobs": "a" is listed twice`,
		"cores: 1\nCORES: 2":       `line 3: "CORES": it is set twice`,
		"cores: 1\n---\ncores: 2":  `line 4: "cores": it is set twice`,
		"https_port: 70000":        `line 2: "https_port": "70000" is not a port`,
		"https_port: 7711":         `line 2: "https_port": 7711 is the port on which members call`,
		"cores: 0":                 `line 2: "cores": "0" is not a number of cores`,
		"cores: [1, 2]":            `line 2: "cores": it takes one value`,
		"take_jobs: maybe":         `line 2: "take_jobs": "maybe" is neither true nor false`,
		"memory_reserve: 512":      `line 2: "memory_reserve": the size "512" has no unit`,
		"idle_after: 15":           `line 2: "idle_after": "15" is not a length of time`,
		"idle_after: 0":            `line 2: "idle_after": "0" would let jobs run beside a person`,
		"shared_dirs: [data]":      `line 2: "shared_dirs": "data" is not a directory below /`,
		"shared_dirs: /home/..":    `line 2: "shared_dirs": "/home/.." is not a directory below /`,
		"shared_dirs: /home, /srv": `line 2: "shared_dirs": "/home, /srv" looks like several`,
		"shared_dirs: /home /srv":  `line 2: "shared_dirs": "/home /srv" looks like several`,
		"cores=2":                  `line 2: write each setting as "name: value"`,
		"- cores: 2":               `line 2: write each setting as "name: value"`,
		"!!null [cores]":           `line 2: write each setting as "name: value"`,
		"\tcores: 2":               "line 2: found character that cannot start any token; write each",
	} {
		dir := configDir(t, map[string]string{"conf.d/room.yaml": "# a comment\n" + text})
		_, err := LoadConfig(dir)
		if err == nil || !strings.HasPrefix(err.Error(), "cannot use "+dir+"/conf.d/room.yaml: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, not %q", text, err, want)
		}
	}
}

func TestAHugeFileIsRefusedUnread(t *testing.T) {
	dir := configDir(t, map[string]string{"lull.yaml": ""})
	if err := os.Truncate(filepath.Join(dir, "lull.yaml"), 1<<30); err != nil {
		t.Fatal(err)
	}
	if _, err := LoadConfig(dir); err == nil || !strings.Contains(err.Error(), "it is over 1M") {
		t.Errorf("got %v", err)
	}
}

func FuzzConfig(f *testing.F) {
	for _, seed := range []string{everySetting, "{cores: 2}", "shared_dirs: &a [*a]", "? [a]\n: b", "cores: !!null 1\n---\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		c := defaultsWith(func(*Config) {})
		if err := c.apply(text); err != nil {
			if strings.Contains(err.Error(), "\n") {
				t.Fatalf("the message is not one line: %q", err)
			}
			return
		}
		relative := slices.ContainsFunc(c.SharedDirs, func(dir string) bool { return !filepath.IsAbs(dir) || dir == "/" })
		if relative || c.Cores < 0 || c.MemoryReserve < 0 || c.IdleAfter <= 0 || min(c.IdleAfterLogout, c.ParkAfter, c.ShortStay) < 0 {
			t.Fatalf("got %+v", c)
		}
	})
}

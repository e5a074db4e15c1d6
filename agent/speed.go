package agent

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"lull/host/facts"
	"lull/migrate/pod"
	"lull/model"
	"lull/model/clock"
)

const (
	speedPath   = "/var/lib/lull/speed.json"
	speedFormat = 1
	// deskPause is how soon the benchmark stops for a person.
	deskPause = 20 * time.Millisecond
)

// A storedSpeed holds for as long as the machine has that CPU.
type storedSpeed struct {
	Format int    `json:"format"`
	CPU    string `json:"cpu"`
	Speed  int    `json:"speed"`
}

// loadSpeed gives 0 if the speed has yet to be measured.
func loadSpeed(path, cpu string) int {
	var stored storedSpeed
	text, err := os.ReadFile(path)
	if err == nil {
		err = model.DecodeStored(path, text, speedFormat, &stored, "the speed is measured again")
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		slog.Warn("cannot recall this host's speed", "error", err)
	}
	if err != nil || stored.CPU != cpu {
		return 0
	}
	return stored.Speed
}

// learnSpeed measures the speed, unless it is known, the first time that neither a person nor a part is here.
func (a *agent) learnSpeed(ctx context.Context) {
	isQuiet := func() bool { return !a.status.inUse() && len(pod.All()) == 0 }
	for a.status.known().speed == 0 && ctx.Err() == nil {
		if !isQuiet() {
			clock.Sleep(ctx, time.Second)
			continue
		}
		undisturbed, stop := context.WithCancel(ctx)
		go func() {
			defer stop()
			for clock.Sleep(undisturbed, deskPause) && !a.status.inUse() {
			}
		}()
		speed, err := facts.MeasureSpeed(undisturbed)
		if stop(); err == nil {
			a.status.change(func(s *conditions) { s.speed = speed })
			storeJSON(speedPath, storedSpeed{speedFormat, a.status.base.Facts.CPUModel, speed})
		}
	}
}

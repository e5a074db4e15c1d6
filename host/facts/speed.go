package facts

import (
	"context"
	"math"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// The benchmark is part of the meaning of speed. To change it is to change every host's figure.
const (
	// Two grids of this side fit any second-level cache, so that other programs' memory traffic counts for little.
	gridSide      = 96
	sweepsPerTry  = 200
	speedTries    = 100
	updatesPerTry = sweepsPerTry * (gridSide - 2) * (gridSide - 2)
	// updatesAtSpeed1 is per second of CPU time.
	updatesAtSpeed1 = 10e6
	// speedStep is about what two measurements of one machine differ by.
	speedStep = 5
)

// MeasureSpeed relaxes a grid on one core, and gives the updates a second in tens of millions. It
// counts the thread's own CPU time, and takes the best of many short tries, so that neither load nor
// a clock that is slow to rise distorts it. It stops within milliseconds when ctx ends.
func MeasureSpeed(ctx context.Context) (int, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	from, to := new(grid), new(grid)
	for row := range from {
		for column := range from[row] {
			from[row][column] = float64(1 + row*column%7) // with zeros there would be slow, subnormal numbers
		}
	}
	*to = *from
	best := time.Duration(math.MaxInt64)
	for range speedTries {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		began := threadTime()
		for range sweepsPerTry {
			relax(from, to)
			from, to = to, from
		}
		best = min(best, threadTime()-began)
	}
	speed := updatesPerTry / best.Seconds() / updatesAtSpeed1
	return max(int(math.Round(speed/speedStep)), 1) * speedStep, nil
}

type grid [gridSide][gridSide]float64

func relax(from, to *grid) {
	for row := 1; row < gridSide-1; row++ {
		above, here, below, next := &from[row-1], &from[row], &from[row+1], &to[row]
		for column := 1; column < gridSide-1; column++ {
			next[column] = (above[column] + below[column] + here[column-1] + here[column+1]) / 4
		}
	}
}

func threadTime() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &used) // fails only for an unknown clock
	return time.Duration(used.Nano())
}

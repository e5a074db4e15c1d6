package lifecycle_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"lull/model"
	. "lull/model/lifecycle"
)

// A wanderer is a job of one part, and its hosts' reports.
type wanderer struct {
	model.Job
	now time.Time
}

func newWanderer() *wanderer {
	now := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	return &wanderer{model.Job{Submitted: now, Request: model.Request{Ranks: 1, Rerun: true}, Parts: []model.Part{{State: model.PartWaiting}}}, now}
}

// visit runs the part on a host for some time, and ends with the report. A minute goes by before it.
func (w *wanderer) visit(host string, length time.Duration, last Report) {
	part := &w.Parts[0]
	part.Target, part.Offer, w.now = model.Place{Name: host}, part.Offer+1, w.now.Add(time.Minute)
	last.Host, last.Epoch, last.Departures, last.Image = host, part.Offer, 1, &model.Image{}
	for _, state := range []model.PartState{model.PartArriving, model.PartRunning} {
		Apply(&w.Job, Report{Host: host, Epoch: last.Epoch, State: state}, w.now)
	}
	w.now = w.now.Add(length)
	Apply(&w.Job, last, w.now)
}

func TestStaysSayWhereAPartWasAndWhyItLeft(t *testing.T) {
	w, checkpoint := newWanderer(), Report{State: model.PartWaiting, Reason: "a checkpoint is being taken"}
	w.visit("desk1", time.Hour, Report{State: model.PartWaiting, Reason: person})
	w.visit("desk2", time.Hour, checkpoint)
	w.visit("desk2", time.Hour, Report{State: model.PartWaiting, Reason: "parked by ann"})
	w.visit("desk2", time.Hour, Report{State: model.PartEnded})
	Restart(&w.Job, nil, w.now)
	w.visit("desk3", time.Hour, Report{State: model.PartEnded, Outcome: new(Exit(3))})
	var got []string
	for _, stay := range w.Stays {
		got = append(got, fmt.Sprintf("%s %s-%s %s", stay.Host, stay.From.Format("15:04"), stay.Until.Format("15:04"), stay.Left))
	}
	want := "desk1 12:01-13:01 " + person + `
desk2 13:02-15:03 parked by ann
desk2 15:04-16:04 part 0 was lost on desk2: the machine restarted, or the part was killed
desk3 16:05-17:05 `
	if strings.Join(got, "\n") != want {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), want)
	}
}

func TestARecordStaysSmallAndItsSumsRightAfterAThousandMoves(t *testing.T) {
	w := newWanderer()
	for i := range 1001 {
		if i == 500 {
			w.now = w.now.Add(48 * time.Hour)
		}
		w.visit(fmt.Sprint("desk", i%7), 10*time.Minute, Report{State: model.PartWaiting, Reason: person})
	}
	var ran, moves, longestPause int64
	for _, run := range w.Runs(w.now) {
		ran, moves, longestPause = ran+run.Length-run.Paused, moves+int64(run.Moves), max(longestPause, run.Paused)
	}
	if ran != 1001*600_000 || moves != 1000 || math.Ceil(float64(longestPause)/3600_000) > 1 {
		t.Errorf("the runs have %d ms and %d moves, and one takes in pauses of %d ms", ran, moves, longestPause)
	}
	text, _ := json.Marshal([]any{w.Stays, w.Meter})
	if last := w.Stays[len(w.Stays)-1]; len(w.Stays) != EarlierStays+1 || !last.Until.Equal(w.now) || len(w.Runs(w.now)) != MostRuns || len(text) > 10<<10 {
		t.Errorf("%d stays and %d runs take %d bytes, and end with %+v", len(w.Stays), len(w.Runs(w.now)), len(text), last)
	}
}

func TestAJobThatAnEarlierReleaseStartedKeepsItsWait(t *testing.T) {
	w := newWanderer()
	w.Started, w.now = w.now.Add(3*time.Hour), w.now.Add(4*time.Hour)
	w.RunningSince, w.Parts[0] = w.Started, model.Part{State: model.PartRunning, Host: model.Place{Name: "desk1"}, Epoch: 1, Offer: 1}
	Apply(&w.Job, Report{Host: "desk1", Epoch: 1, Departures: 1, State: model.PartEnded, Outcome: new(Exit(0))}, w.now)
	if runs := w.Runs(w.now); !w.Over() || w.Wait() != 3*time.Hour || len(runs) != 1 || runs[0].Length != 3600_000 {
		t.Errorf("it is %s, waited %s, and has the runs %v", w.State(), w.Wait(), runs)
	}
}

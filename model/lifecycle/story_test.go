package lifecycle_test

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"lull/model"
	. "lull/model/lifecycle"
)

const person = "bo is logged in"

var (
	desk1 = model.Place{Name: "desk1", Address: netip.MustParseAddr("10.0.0.1")}
	desk2 = model.Place{Name: "desk2", Address: netip.MustParseAddr("10.0.0.2")}
	desk3 = model.Place{Name: "desk3", Address: netip.MustParseAddr("10.0.0.3")}
	image = model.Image{Hash: "abc", Bytes: 1 << 20}
)

// A story follows part 0 on desk1. The job's other part runs on desk2.
// Each call names the effects that it expects, in order.
type story struct {
	*testing.T
	now   time.Time
	job   model.Job
	state State
	// unanswered is the report that has not reached the catalog.
	unanswered *Report
}

func newStory(t *testing.T, first model.Part) *story {
	s := &story{T: t, now: time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)}
	s.job = model.Job{ID: 7, Revision: 1, Parts: []model.Part{first, {State: model.PartRunning, Host: desk2, Epoch: 1, Offer: 1}}}
	s.state = State{Host: desk1.Name, Job: s.job.Clone()}
	return s
}

func offered(t *testing.T) *story {
	return newStory(t, model.Part{State: model.PartWaiting, Target: desk1, Offer: 1})
}

// restoring has begun to restore the image that desk3 holds.
func restoring(t *testing.T) *story {
	s := newStory(t, model.Part{State: model.PartWaiting, Host: desk3, Epoch: 1, Image: &image, Target: desk1, Offer: 2})
	s.job.Started = s.now
	s.on(Ticked{}, "Arrive")
	return s
}

func claiming(t *testing.T) *story {
	s := restoring(t)
	s.on(Arrived{Epoch: 2}, "Watch, Report arriving")
	return s
}

func running(t *testing.T) *story {
	s := claiming(t)
	s.answer("KeepImages [], Connect, Report running")
	s.answer("Thaw")
	return s
}

func saving(t *testing.T) *story {
	s := running(t)
	s.on(DeskChanged{Taken: person}, "Save, Report saving")
	s.answer("")
	return s
}

func saved(t *testing.T) *story {
	s := saving(t)
	s.on(Saved{Image: image}, "Report waiting")
	s.answer("")
	return s
}

func stuck(t *testing.T) *story {
	s := saving(t)
	s.on(NotSaved{Cause: "the disk is full"}, "Watch, Report suspended")
	s.answer("")
	return s
}

func stopping(t *testing.T) *story {
	s := running(t)
	s.order(Cancel, "Terminate")
	return s
}

func (s *story) on(event Event, want string) {
	s.Helper()
	var effects []Effect
	s.state, effects = Step(s.state, event, s.now)
	names := make([]string, len(effects))
	for i, effect := range effects {
		names[i] = strings.TrimPrefix(fmt.Sprintf("%T", effect), "lifecycle.")
		switch e := effect.(type) {
		case Report:
			names[i], s.unanswered = names[i]+" "+string(e.State), &e
		case Send:
			names[i] += " " + e.Signal
		case KeepImages:
			names[i] += fmt.Sprint(" ", e.Hashes)
		}
	}
	if got := strings.Join(names, ", "); got != want {
		s.Fatalf("%T gave %q, not %q", event, got, want)
	}
}

// land has the report reach the catalog, and gives the answer that is on its way back.
func (s *story) land() Reported {
	Apply(&s.job, *s.unanswered, s.now)
	s.job.Revision++
	s.unanswered = nil
	return Reported{Job: s.job.Clone()}
}

func (s *story) answer(want string) {
	s.Helper()
	s.on(s.land(), want)
}

// record changes the record as someone else does, and shows it to the host.
func (s *story) record(change func(*model.Job), want string) {
	s.Helper()
	change(&s.job)
	s.job.Revision++
	s.on(Recorded{Job: s.job.Clone()}, want)
}

func (s *story) hear(report Report, want string) {
	s.Helper()
	s.record(func(job *model.Job) { Apply(job, report, s.now) }, want)
}

func (s *story) offer(part int, to model.Place, want string) {
	s.Helper()
	s.record(func(job *model.Job) { job.Parts[part].Target, job.Parts[part].Offer = to, job.Parts[part].Offer+1 }, want)
}

func (s *story) order(order func(*model.Job, string, time.Time) error, want string) {
	s.Helper()
	s.record(func(job *model.Job) {
		if err := order(job, "ann", s.now); err != nil {
			s.Fatal(err)
		}
	}, want)
}

func (s *story) wait(length time.Duration, want string) {
	s.Helper()
	s.now = s.now.Add(length)
	s.on(Ticked{}, want)
}

func (s *story) restart(event Restarted, want string) {
	s.Helper()
	text, err := json.Marshal(s.state)
	if s.state = (State{MaxGrace: s.state.MaxGrace}); err != nil || json.Unmarshal(text, &s.state) != nil {
		s.Fatalf("the state does not survive JSON: %v", err)
	}
	s.on(event, want)
}

func (s *story) is(state model.JobState, reason string) {
	s.Helper()
	if s.job.State() != state || !strings.Contains(s.job.Reason(), reason) {
		s.Fatalf("the job is %s (%s), not %s (%s)", s.job.State(), s.job.Reason(), state, reason)
	}
}

func (s *story) forgotten() {
	s.Helper()
	if !s.state.Finished() {
		s.Fatalf("the host still has %+v", s.state)
	}
}

// stillOnDesk3 checks that the host has given up the offer, and that the image is not spent.
func (s *story) stillOnDesk3() {
	s.Helper()
	if part := s.job.Parts[0]; part.Placed() || part.Host != desk3 || part.Image == nil || s.job.Outcome != nil {
		s.Fatalf("the record has %+v", part)
	}
}

package lifecycle_test

import (
	"testing"

	"lull/model"
	. "lull/model/lifecycle"
)

// heir has begun to fetch the image that desk3 is writing.
func heir(t *testing.T) *story {
	s := newStory(t, model.Part{State: model.PartSaving, Host: desk3, Epoch: 1, Offer: 1, Departures: 1, Heir: desk1.Name})
	s.on(Ticked{}, "Prefetch")
	return s
}

func disinherit(job *model.Job) { job.Parts[0].Heir = "" }

func TestAnOfferDoesNotInterruptTheHeirsFetch(t *testing.T) {
	s := heir(t)
	s.hear(Report{Host: desk3.Name, Epoch: 1, Departures: 1, State: model.PartWaiting, Image: &image}, "")
	s.record(func(job *model.Job) { job.Parts[0].Heir, job.Parts[0].Target, job.Parts[0].Offer = "", desk1, 2 }, "Arrive")
	s.on(Stowed{}, "")
	s.on(Arrived{Epoch: 2}, "Watch, KeepImages [], Report arriving")
}

func TestAnHeirTriesOnceAndDeletesWhatItDoesNotGet(t *testing.T) {
	s := heir(t)
	s.on(Stowed{}, "")
	s.on(Ticked{}, "")
	s.record(disinherit, "KeepImages []")
	s.forgotten()
}

func TestAnHeirStopsFetchingForAPersonOrACancel(t *testing.T) {
	s := heir(t)
	s.on(DeskChanged{Taken: person}, "StopStowing")
	s.on(Stowed{}, "")
	s.record(disinherit, "KeepImages []")
	s.forgotten()

	s = heir(t)
	s.order(Cancel, "StopStowing")
	s.on(Stowed{}, "KeepImages []")
	s.forgotten()
}

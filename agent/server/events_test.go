package server

import (
	"encoding/json"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"lull/api"
	"lull/catalog"
)

func TestASlowReaderIsCutOffAndTheLastOneEndsTheWatch(t *testing.T) {
	slow, quick, stopped := make(chan batch, batchesBehind), make(chan batch, batchesBehind), false
	w := &sharedWatch{stop: func() { stopped = true }, readers: map[chan batch]bool{slow: true, quick: true}}
	f := &feed{watch: w}
	for range batchesBehind + 1 {
		f.publish(w, batch{})
		<-quick
	}
	if w.readers[slow] || !w.readers[quick] || stopped {
		t.Errorf("the readers are %v, and stopped is %t", w.readers, stopped)
	}
	if f.drop(w, quick); !stopped || f.watch != nil {
		t.Error("the watch goes on with no reader")
	}
}

type deadlineRecorder struct{ *httptest.ResponseRecorder }

func (deadlineRecorder) SetWriteDeadline(time.Time) error { return nil }

func TestAStreamRepeatsNothingAndItsHeartbeatsKeepTheCursorFresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at := func(index uint64) position { return position{Moment: catalog.Moment{Index: index}} }
		changed := func(revision uint64) api.Event {
			return api.Event{Kind: api.EventJob, Cursor: at(revision).cursor(), Job: &api.Job{Revision: revision}}
		}
		batches, w := make(chan batch), deadlineRecorder{httptest.NewRecorder()}
		go send(w, api.EventQuery{Kinds: []api.EventKind{api.EventJob}}, batch{end: at(5)}, batches)
		batches <- batch{events: []api.Event{changed(5), changed(6), {Kind: api.EventHost}}, end: at(8)}
		time.Sleep(api.HeartbeatTime + time.Second)
		batches <- batch{end: at(9)}
		close(batches)
		synctest.Wait()
		var got []string
		for decoder := json.NewDecoder(w.Body); decoder.More(); {
			var event api.Event
			if err := decoder.Decode(&event); err != nil {
				t.Fatal(err)
			}
			got = append(got, string(event.Kind)+" "+event.Cursor)
		}
		if want := []string{"ready 0.5.0", "job 0.6.0", "heartbeat 0.8.0", "heartbeat 0.9.0"}; !slices.Equal(got, want) {
			t.Errorf("got %q; want %q", got, want)
		}
	})
}

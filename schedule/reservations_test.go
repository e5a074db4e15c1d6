package schedule_test

import (
	"fmt"
	"testing"
	"time"

	"lull/model"
	"lull/schedule"
)

func (r *room) holds(want string) {
	r.Helper()
	if got := fmt.Sprint(r.Reservations[0].Held); got != want {
		r.Fatalf("the reservation holds %s, not %s", got, want)
	}
}

func TestAReservationTakesIdleHostsFirstAndMovesTheRest(t *testing.T) {
	r := newRoom(t, 2, 2, 2, 2)
	r.run(model.Request{Ranks: 2})
	r.run(model.Request{Ranks: 1, Needs: `name == "desk2"`})
	r.run(model.Request{Ranks: 1, Needs: `name in ["desk2", "desk3"]`, Prefers: `name == "desk3"`})
	r.Reservations = []model.Reservation{{Name: "class", Count: 2, Needs: `name != "desk2"`, Start: noon, Length: time.Hour}}
	r.submit(model.Request{Ranks: 2})
	r.settle()
	r.holds("[desk3 desk4]")
	r.placed(3, "desk2:1")
	r.is(4, model.JobQueued, "desk3, desk4: reserved for class")
	r.wait(time.Hour)
	r.settle()
	r.running("1 2 3 4")
	if len(r.Reservations) != 0 {
		t.Error("the spent reservation is kept")
	}
}

func TestAWeeklyReservationLetsJobsFinishAndItsOwnUsersIn(t *testing.T) {
	r := newRoom(t, 2, 2)
	weekly := model.Calendar{Text: "mon 13:00", Zone: "UTC"}
	r.Reservations = []model.Reservation{{Name: "class", Count: 1, Start: noon.Add(time.Hour), Length: time.Hour, Every: weekly, LetFinish: true, Users: []string{"bob"}}}
	r.run(model.Request{Ranks: 2})
	r.run(model.Request{Ranks: 1, TimeLimit: 2 * time.Hour})
	r.wait(time.Hour)
	r.submit(model.Request{Ranks: 1})
	r.submitAs("bob", model.Request{Ranks: 1})
	r.settle()
	r.holds("[desk2]")
	r.running("1 2 4")
	r.wait(time.Hour)
	r.holds("[]")
	if next := r.Reservations[0].Start; !next.Equal(noon.Add(time.Hour).AddDate(0, 0, 7)) {
		t.Errorf("the next spell is at %s", next)
	}
}

func TestOneReservationsUsersAreKeptOutByAnother(t *testing.T) {
	r := newRoom(t, 2)
	r.Reservations = []model.Reservation{{Name: "a", Start: noon, Users: []string{"ann"}}, {Name: "exam", Start: noon, Hosts: []string{"desk1"}}}
	r.submit(model.Request{Ranks: 1})
	r.calm()
	r.running("")
}

func TestNoStartIsExpectedInAReservation(t *testing.T) {
	r := newRoom(t, 2)
	r.Reservations = []model.Reservation{{Name: "exam", Start: noon.Add(30 * time.Minute), Length: 8 * time.Hour}}
	r.run(model.Request{Ranks: 2, TimeLimit: time.Hour})
	r.submit(model.Request{Ranks: 2})
	if at := schedule.Explain(r.snapshot(), 2, r.now).Expected; r.Reservations[0].Active(at) {
		t.Errorf("expected at %s, when its only host is reserved", at)
	}
}

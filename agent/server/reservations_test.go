package server

import (
	"testing"
	"time"

	"lull/api"
	"lull/model"
)

func TestTheFirstSpellOfAClass(t *testing.T) {
	tuesday := time.Date(2027, time.January, 5, 14, 0, 0, 0, time.UTC)
	const week = 7 * 24 * time.Hour
	for name, c := range map[string]struct {
		now, want time.Duration
		begin     time.Time
	}{
		"booked before it":      {now: -time.Hour},
		"booked during it":      {now: time.Hour},
		"booked as it ends":     {now: 2 * time.Hour, want: week},
		"from a later Saturday": {begin: tuesday.AddDate(0, 0, 11), want: 2 * week},
	} {
		booking := api.Booking{Count: 1, Start: c.begin, LengthSeconds: 7200, Every: model.Calendar{Text: "tue 14:00", Zone: "UTC"}}
		if r, err := newReservation(booking, lab("2"), tuesday.Add(c.now)); err != nil || !r.Start.Equal(tuesday.Add(c.want)) {
			t.Errorf("%s: it starts at %s, %v", name, r.Start, err)
		}
	}
}

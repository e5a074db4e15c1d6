package model

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	location, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

// fridayNoon is 12:00:20 on the first day of 2027.
func fridayNoon(t testing.TB) time.Time {
	t.Helper()
	return time.Date(2027, time.January, 1, 12, 0, 20, 0, zone(t, "Europe/Oslo"))
}

func calendars() map[string]string {
	return map[string]string{
		"6h":                    "Fri 01-01 12:00, Fri 01-01 18:00, Sat 01-02 00:00",
		"90 minutes":            "Fri 01-01 12:00, Fri 01-01 13:30, Fri 01-01 15:00",
		"2 weeks":               "Fri 01-01 12:00, Fri 01-15 12:00, Fri 01-29 12:00",
		"02:30":                 "Sat 01-02 02:30, Sun 01-03 02:30, Mon 01-04 02:30",
		"daily":                 "Sat 01-02 00:00, Sun 01-03 00:00, Mon 01-04 00:00",
		"day at 6 PM":           "Fri 01-01 18:00, Sat 01-02 18:00, Sun 01-03 18:00",
		"17:00, 9:00":           "Fri 01-01 17:00, Sat 01-02 09:00, Sat 01-02 17:00",
		"tue 14:00":             "Tue 01-05 14:00, Tue 01-12 14:00, Tue 01-19 14:00",
		" TUESDAYS\t14:00:00\r": "Tue 01-05 14:00, Tue 01-12 14:00, Tue 01-19 14:00",
		"mon-fri 18:00":         "Fri 01-01 18:00, Mon 01-04 18:00, Tue 01-05 18:00",
		"Saturday-Monday":       "Sat 01-02 00:00, Sun 01-03 00:00, Mon 01-04 00:00",
		"mon,thu 9:00":          "Mon 01-04 09:00, Thu 01-07 09:00, Mon 01-11 09:00",
		"weekends noon":         "Sat 01-02 12:00, Sun 01-03 12:00, Sat 01-09 12:00",
		"@hourly":               "Fri 01-01 13:00, Fri 01-01 14:00, Fri 01-01 15:00",
		"monthly":               "Mon 02-01 00:00, Mon 03-01 00:00, Thu 04-01 00:00",
		"*/25 9-12 * * *":       "Fri 01-01 12:25, Fri 01-01 12:50, Sat 01-02 09:00",
		"0 8 * * 7":             "Sun 01-03 08:00, Sun 01-10 08:00, Sun 01-17 08:00",
		"0 8 * mar sat-sun":     "Sat 03-06 08:00, Sun 03-07 08:00, Sat 03-13 08:00",
		"30 4 1,15 * 2":         "Tue 01-05 04:30, Tue 01-12 04:30, Fri 01-15 04:30",
		"0 0 29 2 *":            "Tue 02-29 00:00, Sun 02-29 00:00, Fri 02-29 00:00",
	}
}

func TestACalendarGivesItsOccurrencesInItsOwnZone(t *testing.T) {
	now := fridayNoon(t)
	for text, want := range calendars() {
		c, err := ParseCalendar(text, "Europe/Oslo")
		var got []string
		for next := c.First(now.UTC()); len(got) < 3; next = c.Next(next, next) {
			got = append(got, next.In(now.Location()).Format("Mon 01-02 15:04"))
		}
		if err != nil || strings.Join(got, ", ") != want {
			t.Errorf("%q: got %q, %v; want %s", text, got, err, want)
		}
	}
}

func TestAnIntervalKeepsItsBeatAndSkipsWhatWasMissed(t *testing.T) {
	last, hourly := fridayNoon(t), Calendar{Text: "1h"}
	for since, want := range map[time.Duration]time.Duration{-time.Minute: time.Hour, time.Hour: 2 * time.Hour, 330 * time.Minute: 6 * time.Hour} {
		if got := hourly.Next(last, last.Add(since)).Sub(last); got != want {
			t.Errorf("%s after the last: got %s, want %s", since, got, want)
		}
	}
	if next := (Calendar{}).Next(last, last); !next.IsZero() {
		t.Errorf("no calendar comes at %s", next)
	}
}

func TestABadCalendarNamesItsFault(t *testing.T) {
	for want, texts := range map[string][]string{
		"does not say when": {"", "at", "often", "tue 25:00", "tue 14", "mon-", "tu 9:00", "13pm", "-1h", "60 * * * *", "*/0 * * * *", "5-1 * * * *", "* * * *"},
		"or a time of day":  {"00:30:00"},
		"out of range":      {"0s", "10ms", "9999d"},
		"never comes":       {"0 0 30 2 *"},
		"over 200 bytes":    {strings.Repeat("mon,", 60)},
	} {
		for _, text := range texts {
			if _, err := ParseCalendar(text, "UTC"); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v; want an error with %q", text, err, want)
			}
		}
	}
	if err := (Calendar{"02:30", "Europe/Atlantis"}).Validate(); err == nil || !strings.Contains(err.Error(), "no time zone") {
		t.Errorf("an unknown zone: got %v", err)
	}
}

// The planner may come to a run late, and so ask for the next in the middle of a repeated hour.
func TestANightlyJobRunsOnceOnTheDaysWhenTheClocksChange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// These change at 02:00, at 01:00, at midnight, by half an hour, by two hours, and never.
	for _, name := range []string{"Europe/Oslo", "America/New_York", "Europe/Dublin", "America/Havana", "America/Santiago", "Australia/Lord_Howe", "Antarctica/Troll", "Asia/Kolkata"} {
		for _, clock := range []string{"00:00", "00:30", "01:30", "02:00", "02:15", "02:30", "03:00", "23:30"} {
			c, year := Calendar{clock, name}, 2027+random.IntN(20)
			run := c.First(time.Date(year, time.January, 1, 0, 0, 0, 0, zone(t, name)))
			for date := time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC); date.Year() == year; date = date.Add(day) {
				const layout = "2006-01-02 15:04"
				due := date.Format("2006-01-02 ") + clock
				early := run.Format(layout) < due
				late := run.Add(-time.Minute).Format(layout) >= due || run.Add(-time.Hour).Format(layout) >= due
				if early || late {
					t.Fatalf("in %s the run of %s comes at %s", name, due, run)
				}
				run = c.Next(run, run.Add(time.Duration(random.Int64N(int64(3*time.Hour)))))
			}
		}
	}
}

func moments() map[string]string {
	return map[string]string{
		"now": "01-01 12:00:20", "90s": "01-01 12:01:50", "2h": "01-01 14:00:20", "now+1h": "01-01 13:00:20", "NOW + 2 hours": "01-01 14:00:20",
		"+1d12h": "01-03 00:00:20", "in 10 minutes": "01-01 12:10:20", "now+02:00:00": "01-01 14:00:20",
		"18:00": "01-01 18:00:00", "9:00": "01-02 09:00:00", "12:00": "01-01 12:00:00", "02:00:00": "01-02 02:00:00", "12:30am": "01-02 00:30:00",
		"today": "01-01 12:00:20", "today 2pm": "01-01 14:00:00", "Tomorrow": "01-02 00:00:00", "9:00 tomorrow": "01-02 09:00:00",
		"fri 18:00": "01-01 18:00:00", "Friday at 9:00": "01-08 09:00:00", "mon": "01-04 00:00:00",
		"2027-01-05": "01-05 00:00:00", "2027-01-05 14:00": "01-05 14:00:00", "2027-01-05T14:00:30\r\n": "01-05 14:00:30",
		"2027-01-05T14:00:00Z": "01-05 15:00:00", "2027-01-05 14:00:00-05:00": "01-05 20:00:00",
	}
}

func TestMoments(t *testing.T) {
	now := fridayNoon(t)
	for text, want := range moments() {
		if got, err := ParseMoment(text, now); err != nil || got.In(now.Location()).Format(time.DateTime) != "2027-"+want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
	if got, err := ParseMoment("2027-10-31 02:30", now); err != nil || got.Format("15:04 MST") != "02:30 CEST" {
		t.Errorf("a time that comes twice: got %s, %v; want the first", got, err)
	}
	for want, texts := range map[string][]string{
		"is not a time":       {"", "soon", "60", "-1h", "36:00:00", "mon tue", "9:00 10:00", "01/05/2027", "now+"},
		"no calendar has":     {"2027-02-29", "2027-13-01 9:00"},
		"go forward to 03:00": {"2027-03-28 02:30"},
		"in the past":         {"2026-12-31", "today 11:59", "2027-01-01T10:00:00Z"},
		"over ten years":      {"2207-01-05", "9999d"},
	} {
		for _, text := range texts {
			if _, err := ParseMoment(text, now); err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrPast) != (want == "in the past") {
				t.Errorf("%q: got %v; want an error with %q", text, err, want)
			}
		}
	}
}

func FuzzParseCalendar(f *testing.F) {
	for text := range calendars() {
		f.Add(text, uint32(1_800_000_000))
	}
	f.Fuzz(func(t *testing.T, text string, seconds uint32) {
		c, err := ParseCalendar(text, "America/Havana")
		if err != nil {
			return
		}
		now := time.Unix(int64(seconds), 0)
		next := c.Next(now, now)
		if c.Validate() != nil || !next.After(now) || !c.First(next).Equal(next) || !c.Next(now, next.Add(-1)).Equal(next) {
			t.Errorf("%q after %s comes at %s", text, now, next)
		}
	})
}

func FuzzParseMoment(f *testing.F) {
	for text := range moments() {
		f.Add(text)
	}
	now := fridayNoon(f)
	f.Fuzz(func(t *testing.T, text string) {
		moment, err := ParseMoment(text, now)
		if err != nil {
			return
		}
		if again, err := ParseMoment(moment.UTC().Format(time.RFC3339Nano), now); err != nil || !again.Equal(moment) {
			t.Errorf("%q is %s, which reads as %s, %v", text, moment, again, err)
		}
	})
}

func BenchmarkCalendarNext(b *testing.B) {
	c, now := Calendar{"tue 14:00", "Europe/Oslo"}, fridayNoon(b)
	for b.Loop() {
		c.Next(now, now)
	}
}

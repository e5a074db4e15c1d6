package model_test

import (
	"testing"
	"time"

	"lull/model"
)

func pastMoments() map[string]string {
	return map[string]string{
		"now": "2027-03-31T12:00:00+02:00", "7d": "2027-03-24T11:00:00+01:00", "2 hours ago": "2027-03-31T10:00:00+02:00",
		"Today": "2027-03-31T00:00:00+02:00", "yesterday 9:30": "2027-03-30T09:30:00+02:00", "08:15:30": "2027-03-31T08:15:30+02:00",
		"2027-01": "2027-01-01T00:00:00+01:00", "2027-1-5": "2027-01-05T00:00:00+01:00", "2027-01-05T14:00": "2027-01-05T14:00:00+01:00",
		"2027-01-05T14:00:00Z": "2027-01-05T14:00:00Z", "2027-03-28 2:30": "2027-03-28T03:00:00+02:00",
		"": "", "soon": "", "2027-02-30": "", "-3d": "", "7": "", "today today": "",
	}
}

func inZone(t testing.TB, name, wall string) time.Time {
	t.Helper()
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	moment, _ := time.ParseInLocation(time.DateTime, wall, zone)
	return moment
}

func TestPastMoments(t *testing.T) {
	now := inZone(t, "Europe/Oslo", "2027-03-31 12:00:00")
	for text, want := range pastMoments() {
		if got, err := model.ParsePast(text, now); (err != nil) != (want == "") || err == nil && got.Format(time.RFC3339) != want {
			t.Errorf("%q: got %s, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzParsePast(f *testing.F) {
	for text := range pastMoments() {
		f.Add(text)
	}
	now := inZone(f, "America/Santiago", "2027-09-05 12:00:00")
	f.Fuzz(func(t *testing.T, text string) {
		moment, err := model.ParsePast(text, now)
		if err != nil && model.Printable(err.Error()) != err.Error() {
			t.Errorf("the error is not one plain line: %q", err)
		}
		if again, cause := model.ParsePast(moment.UTC().Format(time.RFC3339Nano), now); err == nil && cause == nil && !again.Equal(moment) {
			t.Errorf("%q is %s, which reads as %s", text, moment, again)
		}
	})
}

func TestAPeriodStartsWithItsFirstDayEvenIfThatHasNoMidnight(t *testing.T) {
	sunday := inZone(t, "America/Santiago", "2027-09-05 12:00:00")
	for period, want := range map[model.Period]string{
		model.Day: "09-05 01:00 09-06 00:00", model.Week: "08-30 00:00 09-06 00:00", model.Month: "09-01 00:00 10-01 00:00",
	} {
		if got := period.Start(sunday, 0).Format("01-02 15:04 ") + period.Start(sunday, 1).Format("01-02 15:04"); got != want {
			t.Errorf("the %s is %s, not %s", period, got, want)
		}
	}
}

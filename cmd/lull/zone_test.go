package main

import "testing"

func TestTheZoneIsNamedHoweverTZGivesIt(t *testing.T) {
	for tz, want := range map[string]string{"Asia/Tokyo": "Asia/Tokyo", ":Asia/Tokyo": "Asia/Tokyo", "/usr/share/zoneinfo/Asia/Tokyo": "Asia/Tokyo", "": "UTC"} {
		if t.Setenv("TZ", tz); localZone() != want {
			t.Errorf("TZ=%s: got %s, want %s", tz, localZone(), want)
		}
	}
}

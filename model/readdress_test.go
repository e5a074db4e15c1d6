package model

import (
	"encoding/json"
	"net/netip"
	"strings"
	"testing"
	"time"
)

func TestReaddressChangesOneHostEverywhere(t *testing.T) {
	desk, other := Place{"desk1", netip.MustParseAddr("10.0.0.1")}, Place{"desk2", netip.MustParseAddr("10.0.0.2")}
	image := func() Image { return Image{Holders: []Holder{{Place: other}, {Place: desk}}} }
	waiting := image()
	job := Job{
		Parts:       []Part{{Host: desk, Target: other}, {Host: other, Target: desk, Image: &waiting}},
		Checkpoints: []Checkpoint{{Images: []Image{image()}}},
		Series:      &Series{Farm: &Farm{Keepers: Keepers{Writer: desk, Copy: other}}},
	}
	expect := func(old, moved int) {
		t.Helper()
		job.Readdress(Place{"desk1", netip.MustParseAddr("10.9.9.9")})
		record, _ := json.Marshal(job)
		if text := string(record); strings.Count(text, "10.0.0.1") != old || strings.Count(text, "10.9.9.9") != moved || strings.Count(text, "10.0.0.2") != 5 {
			t.Errorf("the record is %s", record)
		}
	}
	expect(1, 4)
	job.Ended, job.Outcome = time.Now(), &Outcome{State: JobDone}
	expect(0, 5)
}

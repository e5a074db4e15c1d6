package model

import "testing"

func TestNumberedPads(t *testing.T) {
	job := Job{Output: "/%3a-%4A-%j", ErrorOutput: Literal("/%3a%") + "%1j%999a", Task: &Task{Series: 41, Index: 7}}.Numbered(57)
	if job.Output != "/007-0041-57" || job.ErrorOutput != "/%3a%57%999a" {
		t.Errorf("got %s and %s", job.Output, job.ErrorOutput)
	}
}

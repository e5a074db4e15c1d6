package lifecycle

import "lull/model"

// ShortOfMemory is the reason of a part that left its host for its size.
const ShortOfMemory = "the desk is short of memory"

// launcherBytes is what a part may use beyond its ranks' memory, for its shell, mpirun and init.
const launcherBytes = 64 << 20

// MemoryLimit is the most that a part may use, or 0 if its job named no size.
func MemoryLimit(job model.Job, part int) int64 {
	if job.Request.MemPerRank == 0 {
		return 0
	}
	return job.Request.RoomFor(partOf(job, part).Ranks).MemBytes + launcherBytes
}

func (t *transition) mindMemory(event Event) {
	limit := MemoryLimit(t.Job, t.Part)
	asked := model.FormatSize(t.Job.Request.MemPerRank) + " for each of " + model.Count(t.part().Ranks, "rank")
	switch e := event.(type) {
	case Measured:
		if t.PeakBytes = max(t.PeakBytes, e.Bytes); limit > 0 && e.Bytes > limit {
			t.end(failure("part %d used %s of memory, and asked for %s; raise --mem", t.Part, model.FormatSize(e.Bytes), asked))
		}
	case Starved:
		if limit > 0 {
			t.end(failure("part %d ran out of memory on %s, having asked for %s; raise --mem", t.Part, t.Host, asked))
		} else {
			t.end(failure("part %d ran out of memory on %s; ask for enough with --mem", t.Part, t.Host))
		}
	case Crowded:
		if t.Phase == Resident && t.Job.Outcome == nil && t.held() {
			t.save(ShortOfMemory, true)
			t.Refusal = &model.Refusal{Host: t.Host, Reason: "ran short of memory", Unfit: true}
		}
	}
}

package lifecycle

import "lull/model"

// ShortOfMemory is the reason of a part that left its host for its size.
const ShortOfMemory = "the desk is short of memory"

// launcherBytes is what a part may use beyond its ranks' memory, for its shell, mpirun and init.
const launcherBytes = 64 << 20

// MemoryLimit is the most that a part may use, or 0 if its job set no limit.
func MemoryLimit(job model.Job, part int) int64 {
	if job.Request.MemPerRank == 0 || job.Request.MemOnlyPlaces {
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
		switch {
		case e.AtLimit:
			t.end(failure("part %d ran out of memory on %s, having asked for %s; raise --mem", t.Part, t.Host, asked))
		case MayRestart(&t.Job):
			t.end(nil)
		default:
			t.end(failure("part %d was killed by the kernel when %s ran out of memory", t.Part, t.Host))
		}
	case Crowded:
		t.makeRoom(e.Outgrown)
	}
}

// makeRoom sends the part away. One that cannot be saved ends only if the jobs have had their share;
// otherwise it is left to the kernel, which ends it first if it must.
func (t *transition) makeRoom(outgrown bool) {
	switch {
	case t.Phase == Leaving:
		t.quit()
	case t.Phase != Resident && t.Phase != Suspended || t.Job.Outcome != nil || !t.held():
	case t.now.After(t.Deadline):
		t.save(ShortOfMemory, true)
		t.Refusal = &model.Refusal{Host: t.Host, Reason: "ran short of memory", Unfit: true}
	case outgrown:
		t.end(failure("part %d threatened the memory that %s keeps for its desk, and could not be saved; ask for enough with --mem", t.Part, t.Host))
	}
}

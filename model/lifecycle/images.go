package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"lull/model"
)

// What becomes of images: on a host, which it keeps, copies and completes with a snapshot;
// in the record, who holds each and when they make a checkpoint.

const (
	forCheckpoint = "a checkpoint is being taken"
	firstResend   = 4 * time.Second
	copyPatience  = 30 * time.Minute
)

// keptFor lists the blobs that the record counts on a host to have or to fetch.
func keptFor(job model.Job, part int, host string) (hashes []string) {
	for _, image := range job.Images(part) {
		if _, holds := image.Holder(host); holds {
			hashes = appendBlobs(hashes, image)
		}
	}
	if p := partOf(job, part); p.Heir == host {
		hashes = append(hashes, draftOf(p))
	}
	return hashes
}

// draftOf stands for the hash of the image that a part's host is writing.
func draftOf(p model.Part) string { return fmt.Sprintf("draft-%d-%d", p.Epoch, p.Departures) }

func appendBlobs(hashes []string, image model.Image) []string {
	for _, hash := range []string{image.Hash, image.Files} {
		if hash != "" && !slices.Contains(hashes, hash) {
			hashes = append(hashes, hash)
		}
	}
	return hashes
}

// isSpent reports whether the record can never again call for an image, unless as a checkpoint.
func (t *transition) isSpent(saved SavedImage) bool {
	return t.Job.Over() || saved.Epoch != t.part().Epoch && !offered(t.part(), t.Host, saved.Epoch)
}

func (t *transition) dropSpentImages() {
	wanted := keptFor(t.Job, t.Part, t.Host)
	unwanted := slices.ContainsFunc(t.Kept, func(hash string) bool { return !slices.Contains(wanted, hash) })
	// While a blob is being made or fetched, the store holds files that the state does not list yet.
	busy := t.Phase == Saving || t.Phase == Arriving || t.Stowing != ""
	switch {
	case !busy && (unwanted || slices.ContainsFunc(t.Images, t.isSpent)):
		t.Images, t.Kept = slices.DeleteFunc(t.Images, t.isSpent), wanted
		t.keepImages()
	case !unwanted:
		t.Kept = wanted
	}
}

func (t *transition) keepImages() {
	hashes := keptFor(t.Job, t.Part, t.Host)
	for _, saved := range t.Images {
		hashes = appendBlobs(hashes, saved.Image)
	}
	t.do(KeepImages{hashes})
}

// allowForResends holds the next checkpoint off. A restored connection first resends after 3 s, and
// doubles that while its peer is away, so a job that was saved again sooner might never get on.
func (t *transition) allowForResends() {
	if !t.RestoreBegan.IsZero() {
		t.CaughtUp, t.RestoreBegan = t.now.Add(t.now.Sub(t.RestoreBegan)+firstResend), time.Time{}
	}
}

func (t *transition) checkpointDue() bool {
	every := t.Job.Request.CheckpointEvery
	if every == 0 || t.Part > 0 || !t.Thawed || !t.leased() || !t.Job.AllRunning() || t.now.Before(t.CaughtUp) {
		return false
	}
	// A checkpoint that is always replaced before it has been copied would survive nothing.
	if kept := t.Job.Checkpoints; len(kept) > 0 && slices.ContainsFunc(kept[len(kept)-1].Images, isBeingCopied) {
		every += copyPatience
	}
	return t.ran-t.Job.CheckpointTried >= every
}

func isBeingCopied(image model.Image) bool {
	return len(image.Sources()) < 2 && slices.ContainsFunc(image.Holders, func(h model.Holder) bool { return !h.Ready && !h.Failed })
}

// awaitsSnapshot reports whether the files are all that a checkpoint lacks.
func awaitsSnapshot(job model.Job, hash string) bool {
	unsaved := func(p model.Part) bool { return p.Image == nil }
	return job.Checkpointing && !slices.ContainsFunc(job.Parts, unsaved) && job.Parts[0].Image.Hash == hash
}

// awaitedCopy gives an image that the record has asked a host to fetch.
func awaitedCopy(job model.Job, part int, host string, wanted func(model.Image) bool) (model.Image, bool) {
	for _, image := range job.Images(part) {
		if holder, asked := image.Holder(host); asked && !holder.Ready && wanted(image) {
			return image, true
		}
	}
	return model.Image{}, false
}

func (t *transition) stowed(e Stowed) {
	if t.Stowing = ""; e.Hash != "" {
		t.Stowed = &e
	}
	// A snapshot's report may land after this agent has stopped, so the next one must keep the blob.
	for i, saved := range t.Images {
		if saved.Image.Hash == e.Hash && e.Files != "" {
			t.Images[i].Image.Files, t.Images[i].Image.FilesBytes = e.Files, e.Bytes
		}
	}
}

func (t *transition) awaited(hash string) bool {
	_, asked := awaitedCopy(t.Job, t.Part, t.Host, func(image model.Image) bool { return image.Hash == hash })
	return asked || awaitsSnapshot(t.Job, hash) || hash == draftOf(t.part()) && (t.isHeir() || t.Phase == Arriving)
}

func (t *transition) isHeir() bool {
	return t.Phase == Absent && t.Taken == "" && t.part().Heir == t.Host
}

// stow begins the next copy, snapshot or prefetch that the record waits for, one at a time.
func (t *transition) stow() {
	if t.Stowed != nil && !t.awaited(t.Stowed.Hash) {
		t.Stowed = nil
	}
	if t.Stowing != "" && !t.awaited(t.Stowing) {
		t.do(StopStowing{})
	}
	if t.Stowing != "" || t.Stowed != nil || t.Phase != Absent && t.Phase != Resident && !t.isFrozenInPlace() {
		return
	}
	own := slices.IndexFunc(t.Images, func(saved SavedImage) bool { return awaitsSnapshot(t.Job, saved.Image.Hash) })
	image, asked := awaitedCopy(t.Job, t.Part, t.Host, func(model.Image) bool { return true })
	switch {
	case own >= 0 && t.Images[own].Image.Files != "":
		t.Stowed = &Stowed{Hash: t.Images[own].Image.Hash, Files: t.Images[own].Image.Files, Bytes: t.Images[own].Image.FilesBytes}
	case own >= 0:
		t.Stowing = t.Images[own].Image.Hash
		t.do(Snapshot{t.Stowing})
	case asked:
		t.Stowing = image.Hash
		t.do(Copy{image})
	case t.isHeir() && t.Prefetched != draftOf(t.part()):
		t.Stowing, t.Prefetched = draftOf(t.part()), draftOf(t.part())
		t.do(Prefetch{t.part().Host})
	}
}

func applyStowed(job *model.Job, r Report, now time.Time) {
	result := *r.Stowed
	image, copied := awaitedCopy(*job, r.Part, r.Host, func(image model.Image) bool { return image.Hash == result.Hash })
	switch {
	case copied:
		holders := slices.Clone(image.Holders)
		holder := &holders[slices.IndexFunc(holders, func(h model.Holder) bool { return h.Name == r.Host })]
		if holder.Ready = result.Failure == ""; !holder.Ready {
			holder.Failed = true
			job.Note(now, "%s could not keep a copy of part %d: %s", r.Host, r.Part, result.Failure)
		}
		job.SetHolders(r.Part, image.Hash, holders)
		if len(job.Checkpoints) > 1 && isCopied(job.Checkpoints[1]) {
			job.Checkpoints = job.Checkpoints[1:]
		}
	case !awaitsSnapshot(*job, result.Hash):
	case result.Failure != "":
		skipCheckpoint(job, result.Failure, now)
	default:
		addCheckpoint(job, result, now)
	}
}

func isCopied(checkpoint model.Checkpoint) bool {
	return !slices.ContainsFunc(checkpoint.Images, func(image model.Image) bool { return len(image.Sources()) < 2 })
}

func addCheckpoint(job *model.Job, snapshot Stowed, now time.Time) {
	first := *job.Parts[0].Image
	first.Files, first.FilesBytes = snapshot.Files, snapshot.Bytes
	job.Parts[0].Image = &first
	checkpoint := model.Checkpoint{Taken: now, Ran: job.Parts[0].Ran}
	for _, part := range job.Parts {
		checkpoint.Images = append(checkpoint.Images, *part.Image)
	}
	// Of those before it, only one that has been copied is worth its space.
	older := slices.DeleteFunc(job.Checkpoints, func(old model.Checkpoint) bool { return !isCopied(old) })
	job.Checkpoints = append(older[max(len(older)-1, 0):], checkpoint)
	job.Checkpointing, job.CheckpointTried, job.Setbacks = false, checkpoint.Ran, 0
	job.Note(now, "checkpoint taken after %s of running", checkpoint.Ran.Round(time.Second))
}

// skipCheckpoint lets the job go on, and try again after another period.
func skipCheckpoint(job *model.Job, cause string, now time.Time) {
	job.Checkpointing, job.CheckpointTried = false, job.Parts[0].Ran
	job.Note(now, "no checkpoint was taken: %s", cause)
}

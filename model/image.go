package model

import (
	"slices"
	"time"
)

// An Image is a saved part, and what a host needs in order to restore it.
type Image struct {
	Hash  string `json:"hash"`
	Bytes int64  `json:"bytes"`
	// CPU and CRIU are the facts of those names on the host that saved it.
	CPU  string `json:"cpu"`
	CRIU int    `json:"criu"`
	// Extra is the size of the blob of its programs and libraries.
	Extra int64 `json:"extra_bytes,omitempty"`
	// Files is the blob of the working directory. Only the first image of a checkpoint has one.
	Files      string   `json:"files,omitempty"`
	FilesBytes int64    `json:"files_bytes,omitempty"`
	Holders    []Holder `json:"holders,omitempty"`
}

// A Holder is a host that has an image, or was asked to fetch it.
type Holder struct {
	Place
	// Ready is set once the whole image is synced to its disk.
	Ready bool `json:"ready,omitempty"`
	// Failed is set if it gave up, and Noticed is when the planner saw that.
	Failed  bool      `json:"failed,omitempty"`
	Noticed time.Time `json:"noticed,omitzero"`
}

// Sources lists the hosts that have the image.
func (i Image) Sources() (sources []Place) {
	for _, holder := range i.Holders {
		if holder.Ready {
			sources = append(sources, holder.Place)
		}
	}
	return sources
}

// Holder gives the host's entry, unless it has none or has given up.
func (i Image) Holder(host string) (Holder, bool) {
	for _, holder := range i.Holders {
		if holder.Name == host && !holder.Failed {
			return holder, true
		}
	}
	return Holder{}, false
}

// DiskBytes is what the image takes on a holder.
func (i Image) DiskBytes() int64 { return i.Bytes + i.Extra + i.FilesBytes }

// A Checkpoint is every part of a job, and its working directory, as they were at one instant.
type Checkpoint struct {
	Taken time.Time `json:"taken"`
	// Ran is part 0's field of that name.
	Ran    time.Duration `json:"ran"`
	Images []Image       `json:"images"`
}

// Images lists the images of a part that must be kept, each once.
func (j Job) Images(part int) (images []Image) {
	if part < len(j.Parts) && j.Parts[part].Image != nil {
		images = append(images, *j.Parts[part].Image)
	}
	for _, checkpoint := range j.Checkpoints {
		if image := checkpoint.Images[part]; len(images) == 0 || images[0].Hash != image.Hash {
			images = append(images, image)
		}
	}
	return images
}

// SetHolders replaces an image's holders, wherever the record has that image.
func (j *Job) SetHolders(part int, hash string, holders []Holder) {
	if image := j.Parts[part].Image; image != nil && image.Hash == hash {
		changed := *image
		changed.Holders, j.Parts[part].Image = holders, &changed
	}
	for i, checkpoint := range j.Checkpoints {
		if checkpoint.Images[part].Hash == hash {
			j.Checkpoints[i].Images = slices.Clone(checkpoint.Images)
			j.Checkpoints[i].Images[part].Holders = holders
		}
	}
}

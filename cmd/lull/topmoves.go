package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"lull/api"
	"lull/model"
)

// movesShown bounds the finished ones.
const movesShown = 100

// A partMove is a part's passage from one host to another.
type partMove struct {
	Job  model.JobID `json:"job"`
	Part int         `json:"part"`
	From string      `json:"from"`
	// To is empty until the part has a target.
	To string `json:"to"`
	// State is "moved", or until then the part's own.
	State   string    `json:"state"`
	Left    time.Time `json:"left,omitzero"`
	Arrived time.Time `json:"arrived,omitzero"`
	Why     string    `json:"why"`
}

// latestMoves gives those under way, and then the finished ones, the newest first.
func latestMoves(jobs []*api.Job) []partMove {
	underWay, finished := []partMove{}, []partMove{}
	for _, job := range jobs {
		last := map[int]model.Stay{}
		for _, stay := range job.Stays {
			if before, known := last[stay.Part]; known && before.Host != stay.Host {
				finished = append(finished, partMove{job.ID, stay.Part, before.Host, stay.Host, "moved", before.Until, stay.From, before.Left})
			}
			last[stay.Part] = stay
		}
		for i := range job.Parts {
			if move, is := moveUnderWay(job, i, last[i]); is {
				underWay = append(underWay, move)
			}
		}
	}
	newestFirst := func(a, b partMove) int {
		return cmp.Or(b.Left.Compare(a.Left), cmp.Compare(a.Job, b.Job), cmp.Compare(a.Part, b.Part))
	}
	slices.SortFunc(underWay, newestFirst)
	slices.SortFunc(finished, newestFirst)
	return append(underWay, finished[:min(len(finished), movesShown)]...)
}

func moveUnderWay(job *api.Job, index int, last model.Stay) (move partMove, is bool) {
	part := job.Parts[index]
	move = partMove{Job: job.ID, Part: index, State: string(part.State), From: last.Host, Left: last.Until, Why: cmp.Or(last.Left, job.Reason)}
	switch {
	case job.Over() || job.KeptParked:
		return move, false
	case part.State == model.PartSaving:
		move.From, move.Why = part.Host, strings.TrimPrefix(move.Why, fmt.Sprintf("part %d is being saved on %s: ", index, part.Host))
		return move, true
	case part.Host != last.Host:
		move.To = part.Host
	}
	// A part that has been nowhere is starting, and one of a parked job is going nowhere.
	return move, part.State == model.PartWaiting && job.State == model.JobMoving && !last.Until.IsZero()
}

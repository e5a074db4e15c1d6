package api

import (
	"context"
	"fmt"
	"iter"
	"net/url"
	"slices"
	"strings"

	"lull/model"
)

// Ended says which of the ended jobs a list has, besides the unfinished ones.
type Ended string

// The choices of Ended.
const (
	EndedNone Ended = "none"
	// EndedRecent is the hundred with the highest ids.
	EndedRecent Ended = "recent"
	// EndedAll is all that are kept.
	EndedAll Ended = "all"
)

// A JobQuery chooses jobs. The zero one chooses all that are unfinished.
type JobQuery struct {
	Owner  string
	States []model.JobState
	// An empty Ended is EndedAll if there are States that a job ends in, and else EndedNone.
	Ended Ended
}

func (q JobQuery) path() string {
	return "/jobs?" + url.Values{"owner": {q.Owner}, "state": {commaList(q.States)}, "ended": {string(q.Ended)}}.Encode()
}

// ParseJobQuery reads a JobQuery from a URL, and settles its Ended.
func ParseJobQuery(values url.Values) (JobQuery, error) {
	final := []model.JobState{model.JobDone, model.JobFailed, model.JobCancelled}
	states, err := choices(values, "state", append([]model.JobState{model.JobQueued, model.JobHeld, model.JobRunning, model.JobMoving, model.JobSuspended, model.JobParked}, final...))
	if err != nil {
		return JobQuery{}, err
	}
	query := JobQuery{Owner: values.Get("owner"), States: states, Ended: EndedNone}
	ended, err := choices(values, "ended", []Ended{EndedNone, EndedRecent, EndedAll})
	if len(ended) > 0 {
		query.Ended = ended[0]
	} else if slices.ContainsFunc(states, func(state model.JobState) bool { return slices.Contains(final, state) }) {
		query.Ended = EndedAll
	}
	return query, err
}

// ListJobs yields by id the jobs that the query chooses. Farms' workers are not among them.
func (c *Client) ListJobs(ctx context.Context, query JobQuery) iter.Seq2[Job, error] {
	return pages[Job](ctx, c, RequestTime, query.path())
}

// Jobs lists the unfinished jobs by id, and with all also those that ended last.
func (c *Client) Jobs(ctx context.Context, all bool) ([]Job, error) {
	query := JobQuery{Ended: EndedNone}
	if all {
		query.Ended = EndedRecent
	}
	return gather[Job](ctx, c, RequestTime, query.path())
}

func commaList[Word any](words []Word) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = fmt.Sprint(word)
	}
	return strings.Join(texts, ",")
}

// wordsOf reads a parameter that may be repeated, or have commas between its values.
func wordsOf(values url.Values, name string) []string {
	return strings.FieldsFunc(strings.ToLower(strings.Join(values[name], ",")), func(r rune) bool { return r == ',' || r == ' ' })
}

func choices[Word ~string](values url.Values, name string, known []Word) (chosen []Word, err error) {
	for _, word := range wordsOf(values, name) {
		if !slices.Contains(known, Word(word)) {
			return nil, fmt.Errorf("%s cannot be %.40q; choose from %s", name, word, commaList(known))
		}
		chosen = append(chosen, Word(word))
	}
	return chosen, nil
}

package farm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"lull/catalog"
	"lull/model"
	"lull/model/clock"
)

const (
	// keeperPatience is how long the writer of an ended farm has to answer, before the copy is asked.
	keeperPatience = 2500 * time.Millisecond
	writersKept    = 256
)

// A question is for a farm's writer, or for either keeper of one that has ended. It has one field set, but for UID.
type question struct {
	Sync    *model.Sync      `json:"sync,omitempty"`
	UID     uint32           `json:"uid,omitempty"`
	Add     *model.Addition  `json:"add,omitempty"`
	Tasks   *model.TaskQuery `json:"tasks,omitempty"`
	Output  *int             `json:"output,omitempty"`
	Summary bool             `json:"summary,omitempty"`
}

// Sync passes on a worker's call. It asks Consul only when the writer does not answer.
func (s *Service) Sync(ctx context.Context, id model.JobID, uid uint32, sync model.Sync) (orders model.Orders, err error) {
	q := question{Sync: &sync, UID: uid}
	if writer, known := s.known.get(id); known {
		if err = s.ask(ctx, writer, id, q, &orders); err != nil {
			s.known.set(id, model.Place{})
		}
		return orders, err
	}
	job, err := s.farmNamed(ctx, id)
	if errors.Is(err, catalog.ErrNotFound) && !catalog.Forgotten(err) {
		return orders, unavailable("%v", err)
	} else if err != nil {
		return orders, err
	}
	if err = s.ask(ctx, job.Farm().Keepers.Writer, id, q, &orders); err == nil {
		s.known.set(id, job.Farm().Keepers.Writer)
	}
	return orders, err
}

// Add gives a farm more tasks.
func (s *Service) Add(ctx context.Context, id model.JobID, addition model.Addition) (model.Added, error) {
	return inquire[model.Added](ctx, s, id, question{Add: &addition})
}

// Tasks gives a page of a farm's tasks.
func (s *Service) Tasks(ctx context.Context, id model.JobID, query model.TaskQuery) (model.TaskPage, error) {
	return inquire[model.TaskPage](ctx, s, id, question{Tasks: &query})
}

// Output gives that of a task which has an outcome.
func (s *Service) Output(ctx context.Context, id model.JobID, task int) (model.TaskOutput, error) {
	return inquire[model.TaskOutput](ctx, s, id, question{Output: &task})
}

// Summary sums up a farm's tasks.
func (s *Service) Summary(ctx context.Context, id model.JobID) (model.FarmSummary, error) {
	return inquire[model.FarmSummary](ctx, s, id, question{Summary: true})
}

func (s *Service) farmNamed(ctx context.Context, id model.JobID) (model.Job, error) {
	job, err := s.Catalog.Job(ctx, id)
	if err == nil && job.Farm() == nil {
		err = &refusal{http.StatusNotFound, fmt.Sprintf(`job %d is not a farm; "lull show %[1]d" says what it is`, id)}
	}
	return job, err
}

// inquire rides out a change of writer, for as long as ctx lets it.
func inquire[Answer any](ctx context.Context, s *Service, id model.JobID, q question) (answer Answer, err error) {
	for {
		job, readErr := s.farmNamed(ctx, id)
		switch {
		case readErr != nil && err != nil && ctx.Err() != nil:
			return answer, err
		case readErr != nil:
			return answer, readErr
		case job.Outcome != nil && q.Add != nil:
			return answer, &refusal{http.StatusConflict, fmt.Sprintf(`cannot add tasks to job %d: it has ended; start another with "lull farm"`, id)}
		}
		keepers := job.Farm().Keepers
		if job.Outcome == nil || keepers.Copy.Name == "" {
			err = s.ask(ctx, keepers.Writer, id, q, &answer)
		} else {
			patient, cancel := context.WithTimeout(ctx, keeperPatience)
			err = s.ask(patient, keepers.Writer, id, q, &answer)
			if cancel(); statusOf(err) == http.StatusServiceUnavailable || statusOf(err) == http.StatusGone {
				err = s.ask(ctx, keepers.Copy, id, q, &answer)
			}
		}
		if statusOf(err) != http.StatusServiceUnavailable {
			return answer, err
		}
		clock.Sleep(ctx, retryPause/10)
	}
}

func (s *Service) ask(ctx context.Context, host model.Place, id model.JobID, q question, answer any) error {
	if host.Name == s.Place.Name {
		given, err := s.answer(ctx, id, q)
		if err != nil {
			return err
		}
		text, err := json.Marshal(given)
		return errors.Join(err, json.Unmarshal(text, answer))
	}
	body, err := json.Marshal(q)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, host.URL(fmt.Sprintf("%s%d/questions", Route, id)), bytes.NewReader(body))
	if err != nil {
		return err
	}
	return s.exchange(host, request, answer)
}

func (s *Service) exchange(host model.Place, request *http.Request, answer any) error {
	response, err := s.Peers.Do(request)
	if err == nil {
		defer response.Body.Close()
		var body []byte
		switch body, err = io.ReadAll(response.Body); {
		case err != nil:
		case response.StatusCode == http.StatusOK:
			return json.Unmarshal(body, answer)
		case response.Header.Get(refusalHeader) != "":
			return &refusal{response.StatusCode, strings.TrimSpace(string(body))}
		default:
			err = errors.New(strings.TrimSpace(string(body)))
		}
	}
	return unavailable(`cannot reach the farm's journal on %s: %v; "lull hosts" shows whether that is up`, host.Name, err)
}

// knownWriters remembers who writes the farms of this host's workers.
type knownWriters struct {
	mu      sync.Mutex
	writers map[model.JobID]model.Place
}

func (k *knownWriters) get(id model.JobID) (model.Place, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.writers[id], k.writers[id].Name != ""
}

func (k *knownWriters) set(id model.JobID, writer model.Place) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.writers == nil || len(k.writers) >= writersKept {
		k.writers = map[model.JobID]model.Place{}
	}
	k.writers[id] = writer
}

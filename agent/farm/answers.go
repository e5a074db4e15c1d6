package farm

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"lull/agent/farm/ledger"
	"lull/model"
)

// Route is where Handler belongs among the routes for members.
const Route = "/v1/farms/"

const maxQuestionBytes = 8 << 20

// Handler serves other members' services.
func (s *Service) Handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, answer := range map[string]func(model.JobID, *http.Request) (any, error){
		"PUT " + Route + "{id}/journal": s.receiveJournal, "PATCH " + Route + "{id}/journal": s.receiveLines,
		"POST " + Route + "{id}/questions": s.receiveQuestion,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var given any
			id, err := model.ParseJobID(r.PathValue("id"))
			if err == nil {
				given, err = answer(id, r)
			}
			if err != nil {
				w.Header().Set(refusalHeader, "1")
				http.Error(w, err.Error(), statusOf(err))
				return
			}
			_ = json.NewEncoder(w).Encode(given) // the caller has gone
		})
	}
	return mux
}

func (s *Service) receiveQuestion(id model.JobID, r *http.Request) (any, error) {
	var q question
	if err := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxQuestionBytes)).Decode(&q); err != nil {
		return nil, err
	}
	return s.answer(r.Context(), id, q)
}

func (s *Service) answer(ctx context.Context, id model.JobID, q question) (answer any, err error) {
	w := s.writerOf(id)
	switch {
	case w == nil && (q.Sync != nil || q.Add != nil):
		return nil, unavailable("%s does not write the journal of job %d just now; try again", s.Place.Name, id)
	case w == nil:
		return s.readEnded(ctx, id, q)
	case q.Sync != nil:
		return w.sync(ctx, q.UID, *q.Sync)
	case q.Add != nil:
		return w.add(ctx, *q.Add)
	}
	err = w.settle(ctx, func(book *ledger.Ledger, now time.Time) (err error) {
		answer, err = q.read(ledger.View{Ledger: book, Now: now})
		return err
	})
	return answer, err
}

func (q question) read(view ledger.View) (any, error) {
	switch {
	case q.Tasks != nil:
		return view.Tasks(*q.Tasks), nil
	case q.Output != nil:
		output, err := view.Output(*q.Output)
		if !view.Has(*q.Output) {
			return nil, asRefusal(err, http.StatusNotFound)
		}
		return output, asRefusal(err, http.StatusConflict)
	}
	return view.Summary(), nil
}

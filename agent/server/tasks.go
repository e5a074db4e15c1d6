package server

import (
	"errors"
	"net/http"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"lull/api"
	"lull/model"
)

// tasksAtOnce is how many of a series' tasks are being changed at a time.
const tasksAtOnce = 8

// orderTasks applies a change to those of a series' open tasks that take it, and counts them.
func (s *server) orderTasks(r *http.Request, series model.Job, change change) (int, error) {
	var reached atomic.Int32
	var group errgroup.Group
	group.SetLimit(tasksAtOnce)
	apply := s.inCallersName(r, change)
	for _, task := range series.Series.Open {
		group.Go(func() error {
			_, err := apply(task.Job)
			if _, isRefusal := errors.AsType[*api.Error](err); isRefusal {
				return nil
			}
			reached.Add(1)
			return err
		})
	}
	err := group.Wait()
	return int(reached.Load()), err
}

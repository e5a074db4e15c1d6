package server

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"lull/api"
	"lull/model"
)

// restartTime rides out a command that restarts the agent.
const restartTime = 10 * time.Second

func (s *server) giveErrand(r *http.Request) (any, error) {
	var order api.ErrandOrder
	if err := decode(r, &order); err != nil {
		return nil, err
	}
	switch words := strings.Join(order.Args, " "); {
	case len(order.Args) == 0 || order.Args[0] == "" || strings.ContainsRune(words, 0):
		return nil, refuse(http.StatusBadRequest, `there is nothing to run; give a command after "--"`)
	case len(words) > model.MaxErrandBytes:
		return nil, refuse(http.StatusBadRequest, "the command is over %s; put it in a script that a role installs", model.FormatSize(model.MaxErrandBytes))
	case order.LimitSeconds <= 0 || order.LimitSeconds > api.MaxTimeLimit.Seconds():
		return nil, refuse(http.StatusBadRequest, "--time is out of range; give a time such as 2h")
	}
	hosts, err := s.Catalog.Hosts(r.Context())
	if err != nil {
		return nil, err
	}
	chosen, err := meeting(order.Needs, hosts)
	if err != nil {
		return nil, err
	}
	if len(chosen) == 0 {
		return nil, refuse(http.StatusBadRequest, `no host meets --needs; "lull hosts --needs" tries an expression out`)
	}
	errand := model.Errand{Args: order.Args, Now: order.Now, Limit: order.Limit(), By: callerOf(r).name(r.Context()), At: time.Now()}
	for _, host := range chosen {
		errand.Hosts = append(errand.Hosts, host.Name)
	}
	if errand.ID, err = s.makeRoomForErrand(r.Context(), hosts); err != nil {
		return nil, err
	}
	if errand, err = s.Catalog.CreateErrand(r.Context(), errand); err != nil {
		return nil, err
	}
	return s.errandView(r.Context(), errand, hosts)
}

// makeRoomForErrand drops old errands that no host has still to run, and gives the next id.
func (s *server) makeRoomForErrand(ctx context.Context, hosts []model.Host) (int, error) {
	errands, err := s.Catalog.Errands(ctx)
	if err != nil || len(errands) == 0 {
		return 1, err
	}
	kept := len(errands)
	for _, errand := range errands[:max(kept-model.KeptErrands+1, 0)] {
		view, err := s.errandView(ctx, errand, hosts)
		if err == nil && !slices.ContainsFunc(view.Hosts, func(result model.ErrandResult) bool { return !result.Over() }) {
			kept, err = kept-1, s.Catalog.RemoveErrand(ctx, errand.ID)
		}
		if err != nil {
			return 0, err
		}
	}
	if kept >= model.MaxErrands {
		return 0, refuse(http.StatusConflict, `%d commands still wait for some host; see "lull each --list", and drop old ones with "lull each --cancel"`, kept)
	}
	return errands[len(errands)-1].ID + 1, nil
}

// errandView speaks for the hosts that have not answered.
func (s *server) errandView(ctx context.Context, errand model.Errand, hosts []model.Host) (api.Errand, error) {
	results, err := s.Catalog.ErrandResults(ctx, errand.ID)
	view := api.Errand{ID: errand.ID, Args: errand.Args, By: errand.By, At: errand.At}
	for _, name := range errand.Hosts {
		result := model.ErrandResult{Host: name, State: model.ErrandWaiting}
		if i := slices.IndexFunc(results, func(r model.ErrandResult) bool { return r.Host == name }); i >= 0 {
			result = results[i]
		}
		switch i := slices.IndexFunc(hosts, func(host model.Host) bool { return host.Name == name }); {
		case result.Over():
		case i < 0:
			result.State, result.Reason = model.ErrandCancelled, "it has left the cluster"
		case errand.Cancelled && result.State == model.ErrandWaiting:
			result.State, result.Reason = model.ErrandCancelled, ""
		case hosts[i].State == model.HostAsleep:
			result.Reason = "it is asleep, and will be woken"
		case hosts[i].State != model.HostDown:
			if result.State == model.ErrandWaiting && result.Reason == "" && time.Since(errand.At) > restartTime {
				result.Reason = "it runs the command after an earlier one, or after a run of its roles"
			}
		case result.State == model.ErrandWaiting && hosts[i].Since.Before(errand.At):
			result.Reason = "it is down, and runs the command when it is back"
		case time.Since(hosts[i].Since) > restartTime:
			result.Reason = "it went down meanwhile, and reports when it is back"
		}
		view.Hosts = append(view.Hosts, result)
	}
	return view, err
}

func (s *server) errands(r *http.Request) (any, error) {
	errands, err := s.Catalog.Errands(r.Context())
	if err != nil {
		return nil, err
	}
	page, err := paged(r, errands, func(errand model.Errand) string { return cursorAfter(errand.ID) })
	if err != nil {
		return nil, err
	}
	hosts, err := s.Catalog.Hosts(r.Context())
	views := make([]api.Errand, len(page.Items))
	for i := 0; i < len(views) && err == nil; i++ {
		views[i], err = s.errandView(r.Context(), page.Items[i], hosts)
		for j := range views[i].Hosts {
			views[i].Hosts[j].Output = ""
		}
	}
	return api.Page[api.Errand]{Items: views, Next: page.Next}, err
}

func (s *server) errand(r *http.Request) (any, error) { return s.onErrand(r, s.Catalog.Errand) }

func (s *server) cancelErrand(r *http.Request) (any, error) {
	return s.onErrand(r, s.Catalog.CancelErrand)
}

func (s *server) onErrand(r *http.Request, act func(context.Context, int) (model.Errand, error)) (any, error) {
	id, err := strconv.Atoi(r.PathValue("id"))
	if err != nil {
		return nil, refuse(http.StatusBadRequest, `%q is not the id of a command; "lull each --list" lists them`, r.PathValue("id"))
	}
	errand, err := act(r.Context(), id)
	if err != nil {
		return nil, err
	}
	hosts, err := s.Catalog.Hosts(r.Context())
	if err != nil {
		return nil, err
	}
	return s.errandView(r.Context(), errand, hosts)
}

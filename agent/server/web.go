package server

import (
	"context"
	"net/http"
	"time"

	"lull/agent/server/page"
	"lull/api"
)

func (s *server) webRoutes() []route {
	return []route{{"GET /v1/page", anyone, api.WebPageTime, s.webPage}}
}

func (s *server) webPage(r *http.Request) (any, error) {
	view, err := page.ParseView(r.URL.Query())
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "cannot show the page: %v", err)
	}
	// A large lab's page takes some memory, and this may be someone's desk.
	select {
	case s.drawing <- struct{}{}:
		defer func() { <-s.drawing }()
	case <-r.Context().Done():
		return nil, refuse(http.StatusTooManyRequests, "cannot show the page: this machine is busy drawing it for others; try again in a moment")
	}
	html, err := page.Render(view, api.Status{Host: s.Host, Version: s.Version}, s.sourceFor(r), time.Now())
	return stream(func(w http.ResponseWriter) {
		api.SetWebPageHeader(w.Header())
		_, _ = w.Write(html) // If the caller has gone, there is no one to tell.
	}), err
}

// sourceFor calls routes as the request's caller, each under its own access and time limit.
// So the page can show nothing that the caller could not ask for.
func (s *server) sourceFor(r *http.Request) page.Source {
	return func(path string) (answer any, err error) {
		inner, err := http.NewRequestWithContext(r.Context(), http.MethodGet, path, nil)
		if err != nil {
			return nil, err
		}
		mux := http.NewServeMux()
		mux.HandleFunc("/", func(http.ResponseWriter, *http.Request) { err = s.unknownRoute(inner) })
		for _, route := range s.allRoutes() {
			mux.HandleFunc(route.pattern, func(_ http.ResponseWriter, matched *http.Request) {
				ctx, cancel := context.WithTimeout(matched.Context(), route.limit)
				defer cancel()
				answer, err = s.call(route, matched.WithContext(ctx))
			})
		}
		// The page's paths are clean, so the mux has no redirection to write.
		if mux.ServeHTTP(nil, inner); err != nil {
			return nil, refusalFor(inner, err)
		}
		return answer, nil
	}
}

package server

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"lull/catalog"
)

// A stalledLink tells of each request, and answers none.
type stalledLink struct{ asked func() }

func (l stalledLink) RoundTrip(r *http.Request) (*http.Response, error) {
	l.asked()
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestOneReportOfThePastIsMadeAtATime(t *testing.T) {
	begun := make(chan struct{})
	link := stalledLink{sync.OnceFunc(func() { close(begun) })}
	cat, err := catalog.Open(catalog.Config{
		Socket: filepath.Join(t.TempDir(), "consul.sock"), Node: "desk1", Through: func(*http.Transport) http.RoundTripper { return link },
	})
	if err != nil {
		t.Fatal(err)
	}
	routes := (&server{Config: Config{Catalog: cat}}).historyRoutes()
	ask := func(ctx context.Context, route route) error {
		_, err := route.answer(httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
		return err
	}
	var first sync.WaitGroup
	waiting, giveUp := context.WithCancel(t.Context())
	first.Go(func() { _ = ask(waiting, routes[0]) })
	<-begun
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	for _, route := range routes {
		if err := ask(impatient, route); !strings.Contains(fmt.Sprint(err), "busy with other reports") {
			t.Errorf("%s did not wait its turn, and gives %v", route.pattern, err)
		}
	}
	giveUp()
	first.Wait()
}

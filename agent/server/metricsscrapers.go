package server

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"lull/api"
	"lull/catalog"
)

// scraperCheckTime and the route's own are within the 10 seconds that Prometheus waits by default.
const scraperCheckTime = 2 * time.Second

// forScrapers lets a token for metrics read those and nothing else, and leaves any other request to others.
func (s *server) forScrapers(index *tokenIndex, routes, others http.Handler) http.Handler {
	// vouched has each such token as Consul last gave it.
	var vouched sync.Map
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		token, err := api.ParseToken(text)
		uid, known := index.userOf(catalog.MetricsHash(token.Hash()))
		if err != nil || !known || !strings.EqualFold(scheme, "Bearer") {
			others.ServeHTTP(w, r)
			return
		}
		// It has no one's rights, but counts against its maker's requests.
		r = r.WithContext(context.WithValue(r.Context(), callerKey{}, caller{uid: uid}))
		if r.Method+" "+r.URL.EscapedPath() != metricsPattern {
			err = refuse(http.StatusForbidden, `%v can only read /v1/metrics; for anything else, make one with "lull token create"`, token)
		} else {
			err = s.checkScraper(r.Context(), token, uid, &vouched)
		}
		if err != nil {
			turnAway(w, r, err)
			return
		}
		routes.ServeHTTP(w, r)
	})
}

func (x *tokenIndex) userOf(hash string) (uid uint32, known bool) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	entry, known := x.byHash[hash]
	return entry.uid, known
}

// checkScraper goes by Consul's last word while that is away, which is when metrics matter most.
func (s *server) checkScraper(ctx context.Context, token api.Token, uid uint32, vouched *sync.Map) error {
	if !s.requests.take(uid) {
		return tooMany(s.requests)
	}
	defer s.requests.release(uid)
	asking, cancel := context.WithTimeout(ctx, scraperCheckTime)
	defer cancel()
	hash := catalog.MetricsHash(token.Hash())
	records, err := s.Catalog.TokensOf(asking, uid)
	if last, known := vouched.Load(hash); known && (errors.Is(err, catalog.ErrUnavailable) || errors.Is(err, catalog.ErrDenied)) {
		records = []catalog.Token{last.(catalog.Token)}
	} else if err != nil {
		return err
	}
	i := slices.IndexFunc(records, func(t catalog.Token) bool { return t.Hash == hash })
	if i < 0 || isSpent(records[i]) {
		vouched.Delete(hash)
		return refuse(http.StatusUnauthorized, `%v has expired, or is void or revoked; make another with "lull token create --metrics"`, token)
	}
	if vouched.Store(hash, records[i]); uid != 0 {
		_, err = bearerOf(ctx, records[i])
		return err
	}
	return nil
}

//go:build system

package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"lull/api"
	"lull/catalog"
	"lull/catalog/consultest"
	"lull/model"
)

// Debian has these accounts on every machine.
const daemonUID, nobodyUID = 1, 65534

// A gateway is a server with a real Consul, which is called as by the socket or as by HTTPS.
type gateway struct {
	*testing.T
	*server
	consul        *consultest.Server
	index         *tokenIndex
	local, remote http.Handler
}

func newGateway(t *testing.T) gateway {
	t.Parallel()
	g := gateway{T: t, consul: consultest.Start(t), index: newTokenIndex()}
	admin := &catalog.Admin{Catalog: g.consul.Catalog("head")}
	_, err := admin.UpdateRoster(t.Context(), func(r *catalog.Roster) error {
		r.Put(catalog.Enrolment{Name: "head", Address: netip.MustParseAddr("127.0.0.1"), Server: true})
		return nil
	})
	g.must(err)
	g.server = &server{Config: Config{Host: "head", Catalog: admin.Catalog}, serving: t.Context(), requests: newQuota(requestsPerUser)}
	g.local = g.handler()
	g.remote = g.forBearers(g.index, g.local)
	var watching sync.WaitGroup
	watching.Go(func() { g.Catalog.WatchTokens(t.Context(), g.index.set) })
	t.Cleanup(watching.Wait)
	return g
}

func (g gateway) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

// ask gives the status and the body of the answer to a user id or to a token's text.
func (g gateway) ask(who any, request, body string) string {
	method, path, _ := strings.Cut(request, " ")
	r, w := httptest.NewRequestWithContext(g.Context(), method, path, strings.NewReader(body)), httptest.NewRecorder()
	if uid, ok := who.(int); ok {
		g.local.ServeHTTP(w, r.WithContext(context.WithValue(g.Context(), callerKey{}, caller{uid: uint32(uid), gid: uint32(uid), pid: int32(os.Getpid())})))
	} else {
		r.Header.Set("Authorization", fmt.Sprint("Bearer ", who))
		g.remote.ServeHTTP(w, r)
	}
	return fmt.Sprint(w.Code, " ", w.Body)
}

func (g gateway) expect(who any, request, body string, status int, words string) {
	g.Helper()
	if got := g.ask(who, request, body); !strings.HasPrefix(got, fmt.Sprint(status)) || !strings.Contains(got, words) {
		g.Errorf("%s %s: got %s; want %d with %q", request, body, got, status, words)
	}
}

// create returns once the token works.
func (g gateway) create(uid int, order string) (made api.NewToken) {
	g.Helper()
	answer := g.ask(uid, "POST /v1/tokens", order)
	if json.Unmarshal([]byte(strings.TrimPrefix(answer, "200 ")), &made) != nil {
		g.Fatal(answer)
	}
	token, err := api.ParseToken(made.Token)
	g.must(err)
	for deadline := time.Now().Add(time.Minute); ; {
		if _, err := g.index.find(token); err == nil || time.Now().After(deadline) {
			return made
		}
	}
}

func TestWhoMayMakeSeeAndRevokeTokens(t *testing.T) {
	g := newGateway(t)
	g.expect(0, "POST /v1/tokens", `{}`, 403, "for root")
	g.expect(daemonUID, "POST /v1/tokens", `{"admin": true}`, 403, "--admin is for admins")
	g.expect(daemonUID, "POST /v1/tokens", `{"expires_s": 1e18}`, 400, "out of range")
	g.expect(daemonUID, "POST /v1/tokens", `{"name": "my\u001b laptop"}`, 400, "--name")
	mine, other := g.create(daemonUID, `{"name": "laptop"}`), g.create(nobodyUID, `{"name": "laptop"}`)
	if life := mine.Expires.Sub(mine.Created); life != 90*24*time.Hour {
		t.Errorf("a token lasts %v", life)
	}
	g.expect(daemonUID, "POST /v1/tokens", `{"name": "laptop"}`, 409, "you have one named laptop")
	g.expect(mine.Token, "GET /v1/account", "", 200, `"daemon"`)
	for _, request := range []string{"POST /v1/tokens", "POST /v1/doctor", "POST /v1/farms/1/sync", "GET /v1/tokens?all=true", "DELETE /v1/tokens/" + other.ID} {
		g.expect(mine.Token, request, "{}", 403, "")
	}
	if list := g.ask(mine.Token, "GET /v1/tokens", ""); !strings.Contains(list, mine.ID) || strings.Contains(list, other.ID) {
		t.Errorf("a user's list is %s", list)
	}
	g.expect(0, "GET /v1/tokens?all=true", "", 200, other.ID)
	g.expect(daemonUID, "DELETE /v1/tokens/laptop", "", 200, mine.ID)
	g.expect(mine.Token, "GET /v1/status", "", 401, "revoked")
	g.expect(other.Token, "GET /v1/status", "", 200, "head")
	g.expect(0, "DELETE /v1/tokens/"+other.ID, "", 200, "revoked")

	for range api.MaxTokensPerUser {
		g.create(daemonUID, `{}`)
	}
	g.expect(daemonUID, "POST /v1/tokens", `{}`, 409, "the limit")
	g.Catalog.AnnounceHTTPSPort(t.Context(), 0)
	g.expect(nobodyUID, "POST /v1/tokens", `{}`, 403, "HTTPS is off")
}

func TestATokenEndsWithItsTimeItsAccountAndItsCluster(t *testing.T) {
	g := newGateway(t)
	for words, change := range map[string]func(*catalog.Token){
		"expired at":             func(t *catalog.Token) { t.Expires = time.Now() },
		"another name or number": func(t *catalog.Token) { t.User = "nobody" },
	} {
		made := g.create(daemonUID, `{}`)
		g.must(g.Catalog.UpdateTokens(t.Context(), daemonUID, func(tokens *[]catalog.Token) error {
			change(&(*tokens)[len(*tokens)-1])
			return nil
		}))
		g.expect(made.Token, "GET /v1/status", "", 401, words)
	}

	made := g.create(nobodyUID, `{}`)
	backup, err := g.Catalog.Export(t.Context())
	g.must(err)
	g.expect(nobodyUID, "DELETE /v1/tokens/"+made.ID, "", 200, "")
	g.must(g.Catalog.Import(t.Context(), backup))
	g.expect(nobodyUID, "GET /v1/tokens", "", 200, `"void"`)
	// Once the index has a later token, it has heard of the restoration.
	g.create(daemonUID, `{}`)
	g.expect(made.Token, "GET /v1/status", "", 401, "restored from a backup")
}

func TestRevocationEndsAStreamAndAWrongTokenNeedsNoConsul(t *testing.T) {
	g := newGateway(t)
	made, kept := g.create(daemonUID, `{}`), g.create(daemonUID, `{}`)
	web := httptest.NewServer(g.forBearers(g.index, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})))
	defer web.Close()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, web.URL, nil)
	g.must(err)
	request.Header.Set("Authorization", "Bearer "+made.Token)
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	g.must(err)
	defer response.Body.Close()
	g.expect(daemonUID, "DELETE /v1/tokens/"+made.ID, "", 200, "")
	if rest, err := io.ReadAll(response.Body); err != nil || len(rest) > 0 {
		t.Errorf("the stream ended with %q, %v", rest, err)
	}

	g.consul.Stop()
	g.expect(made.Token, "GET /v1/status", "", 401, "revoked")
	g.expect("nonsense", "GET /v1/status", "", 401, "not a whole token")
	g.expect(kept.Token, "GET /v1/status", "", 503, "tell an admin")
	for range requestsPerUser {
		g.requests.take(daemonUID)
	}
	g.expect(kept.Token, "GET /v1/status", "", 429, "under way already")
}

func TestAFarmLendsItsOwnerNoGroupThatTheyNowLack(t *testing.T) {
	g := newGateway(t)
	g.Farms = willingFarms{}
	for _, groups := range [][]uint32{{daemonUID}, {daemonUID, 4321}} {
		_, err := g.Catalog.CreateJob(t.Context(), func(model.JobID) model.Job {
			return model.Job{Owner: model.Owner{UID: daemonUID, GID: daemonUID, Groups: groups}, Series: &model.Series{Farm: &model.Farm{}}}
		}, model.Launch{})
		g.must(err)
	}
	for _, who := range []any{daemonUID, g.create(daemonUID, `{}`).Token} {
		for _, verb := range []string{"tasks", "retry"} {
			g.expect(who, "POST /v1/farms/1/"+verb, "{}", 200, "")
			g.expect(who, "POST /v1/farms/2/"+verb, "{}", 403, "group 4321")
		}
	}
	g.expect(0, "POST /v1/farms/2/retry", "", 200, "")
}

type willingFarms struct{ Farms }

func (willingFarms) Retry(context.Context, model.JobID, string) (int, error) { return 1, nil }

func (willingFarms) Add(context.Context, model.JobID, model.Addition) (model.Added, error) {
	return model.Added{}, nil
}

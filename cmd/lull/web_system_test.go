//go:build system

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"lull/model"
)

// browse starts "lull web", and gives the address that it prints.
func (r *room) browse(sh shell) (*process, *url.URL) {
	web := sh.start("web", "--json")
	r.awaitText(&web.stdout, "}")
	var printed struct{ URL string }
	must(r.t, json.Unmarshal([]byte(web.stdout.String()), &printed))
	address, err := url.Parse(printed.URL)
	must(r.t, err)
	return web, address
}

// fetch gives the status, the header and the body of the answer. An empty host is the address's own.
func fetch(t *testing.T, method, address, host string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, nil)
	must(t, err)
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return fmt.Sprint(response.StatusCode, " ", response.Header, string(body))
}

func TestThePageIsItsCallersAloneAndOutlastsOutages(t *testing.T) {
	t.Parallel()
	r := newRoom(t)
	r.succeeds("submit", "--name", "<i>sea</i>", "--", "true")
	r.startOn(1, "desk2")
	_, err := r.catalog.UpdateRollout(t.Context(), func(rollout *model.Rollout) error {
		rollout.Revisions = []model.Revision{{Number: 1}}
		return nil
	})
	must(t, err, r.catalog.SetStanding(t.Context(), model.Standing{
		Host: "desk1", Aim: 1, State: model.RolesFailed, Failures: []model.ResourceResult{{ID: "exec:key", Reason: "it printed hunter2"}},
	}))
	web, address := r.browse(r.as(nobodyID))
	page, origin := address.String(), "http://"+address.Host
	expect := func(method, address, host, status string, phrases ...string) string {
		t.Helper()
		got := fetch(t, method, address, host)
		if !strings.HasPrefix(got, status) || !containsAll(got, append(phrases, "default-src 'none'", "no-referrer")) || strings.Contains(got, "Set-Cookie") {
			t.Errorf("%s %s at %q: want %s with %q, got %s", method, address, host, status, phrases, got)
		}
		return got
	}

	shown := expect("GET", page, "", "200", "&lt;i&gt;sea&lt;/i&gt;", "part 0 on desk2", "cores open to jobs", "failed")
	if strings.Contains(shown, `role="alert"`) || strings.Contains(shown, "hunter2") {
		t.Errorf("a section has failed, or shows what is for admins: %s", shown)
	}
	_, admins := r.browse(r.shell)
	expect("GET", admins.String(), "", "200", "hunter2")
	expect("GET", page+"?job=1", "localhost:8800", "200", "part 0 on desk2")
	expect("GET", page+"?job=2", "", "200", "there is no job 2")
	expect("GET", page+"?show=jobs&user=nobody", "", "200", "There are no such jobs")
	expect("GET", page+"?show=<b>", "", "400", "no section &#34;&lt;b&gt;")

	expect("POST", page, "", "405")
	expect("GET", page, "rebound.example:"+address.Port(), "404")
	for _, path := range []string{"/", "/v1/jobs", admins.Path, address.Path + "../v1/jobs", address.Path[:10]} {
		if got := expect("GET", origin+path, "", "404"); strings.Contains(got, "desk") || strings.Contains(got, address.Path) {
			t.Errorf("%s gives away %s", path, got)
		}
	}
	r.refuses("web --port "+address.Port(), 1, "address already in use", "another --port")

	r.stopAgent()
	expect("GET", page, "", "503", "Refresh", "it is not running")
	r.refuses("web", 1, "systemctl start lull")
	r.serve(r.config)
	r.consul.Stop()
	expect("GET", page, "", "200", "cannot reach Consul", "tries again")
	must(t, web.cmd.Process.Signal(os.Interrupt))
	web.exits(0)
}

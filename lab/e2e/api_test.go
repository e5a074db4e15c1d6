//go:build system

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"lull/api"
	"lull/api/apitest"
	"lull/lab"
	"lull/model"
)

const curlAgent = "curl -sS --unix-socket " + api.SocketPath

func TestAProgramUsesTheAPIAndListensThroughAMove(t *testing.T) {
	s := begin(t)
	dir := s.run("pwd")
	held := s.submit("--begin", "1d", "--key", dir, "--", "true")
	s.equal("the job of a repeat", s.submit("--begin", "1d", "--key", dir, "--", "true").id, held.id)
	inSea := "cd " + dir + `; submit() { lull submit --hold --key "$PWD/sea" --env SEA=$1 -- true; }; `
	s.contains(s.as(lab.Modeller, lab.Head, inSea+"submit north; export LATER=1; submit north 2>&1"), "no new job was made")
	s.refused(lab.Modeller, lab.Head, inSea+"submit south", 2, "is a different one")
	listener := s.script(`lull events --json ` + held.id + ` | {
		read -r ready; echo "$ready"
		lull events --cursor "$(echo "$ready" | cut -d'"' -f8)" ` + held.id + `
	}`)
	s.write("tasks", "echo small\nhead -c 200000 /dev/zero | tr '\\0' x\n")
	farm := job{s, s.run("lull", "farm", "--key", dir+"/farm", "--max-workers", "1", "tasks")}
	farm.awaitState(model.JobDone)
	s.equal("the farm of a repeat", s.run("lull", "farm", "--key", dir+"/farm", "--max-workers", "1", "tasks"), farm.id)
	s.refused(lab.Modeller, lab.Head, "cd "+dir+"; echo true >>tasks; lull farm --key "+dir+"/farm --max-workers 1 tasks", 2, "used for job "+farm.id)

	listener.awaitOutput(`"kind":"ready"`)
	listener.evict(0)
	s.run("lull", "cancel", held.id)
	listener.awaitOutput("job " + held.id + " (true) is cancelled")

	ofJob, ofFarm := "/v1/jobs/"+farm.id, "/v1/farms/"+farm.id
	answers := s.describedAnswers(
		ofJob+"/output?task=1", ofJob+"/output?task=2&offset=199997", ofJob, ofJob+"/tasks", ofFarm+"/tasks", ofFarm+"/summary",
		ofFarm+"/tasks/1/output", ofFarm+"/tasks/2/output", "/v1/jobs?owner=modeller", "/v1/jobs/"+listener.id+"/why",
		"/v1/hosts", "/v1/power", "/v1/roles", "/v1/roles/revisions", "/v1/usage", "/v1/account", "/v1/authority",
	)
	for i, want := range []string{"small\n 6 6", "xxx 200000 200000"} {
		var output api.Output
		s.must(json.Unmarshal([]byte(answers[i]), &output))
		s.equal("a task's output, with next and size", fmt.Sprintf("%s %d %d", output.Data, output.Next, output.Size), want)
	}
	s.contains(s.as(lab.Student, lab.Head, curlAgent+" http://agent"+ofJob+"/output"), "that is for its owner")
}

// describedAnswers gets each path as the modeller, and holds the answers against the OpenAPI description.
func (s *story) describedAnswers(paths ...string) (answers []string) {
	s.Helper()
	contract, err := apitest.Load(s.ctx)
	s.must(err)
	lines := strings.Split(s.as(lab.Modeller, lab.Head, curlAgent+` -w '%{http_code}\n' 'http://agent`+strings.Join(paths, "' 'http://agent")+"'"), "\n")
	for i, path := range paths {
		status, _ := strconv.Atoi(lines[2*i+1])
		s.equal("the status of "+path, status, 200)
		if err := contract.Check(httptest.NewRequest("GET", path, nil), status, "application/json", []byte(lines[2*i])); err != nil {
			s.Error(err)
		}
		answers = append(answers, lines[2*i])
	}
	return answers
}

package podinit

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"lull/migrate/podinit/step"
)

// A testJob has two pods of two ranks, which one server stands for.
type testJob struct {
	server
	config Config
}

func newJob(t *testing.T) testJob {
	s := serve(t)
	t.Chdir(s.dir)
	pods := []step.Pod{{Name: "pod0", Ranks: 2}, {Name: "pod1", Ranks: 2}}
	return testJob{s, Config{Output: s.dir + "/job.out", Job: step.Job{ID: 41, Threads: 1, Pods: pods, StartDir: s.dir}}}
}

type lockedText struct {
	sync.Mutex
	strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.Builder.Write(p)
}

func sorted(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }

// launch runs a shell script as each task, and gives the lines of each stream in order.
func (j testJob) launch(read func(step.Caller, []string) (step.Step, error), options, script, input string) result {
	s, err := read(step.Caller{Job: j.config.Job, Env: os.Environ()}, append(strings.Fields(options), "sh", "-c", script))
	if err != nil {
		j.Error(err)
		return result{}
	}
	var stdout, stderr lockedText
	s.MPI = false // the lab has those
	l := launch{Step: s, name: "srun", config: j.config, own: attachment{stdin: strings.NewReader(input), stdout: &stdout, stderr: &stderr}}
	l.runIn = func(_ string, req request, ends attachment) (int, error) {
		conn, err := net.DialTimeout("tcp4", j.address, time.Minute)
		if err != nil {
			return 0, err
		}
		defer conn.Close()
		return call(conn, []byte(secret), req, ends)
	}
	status, err := l.run(j.dir + "/steps")
	if err != nil {
		j.Error(err)
	}
	return result{status, sorted(stdout.String()), sorted(stderr.String())}
}

func (j testJob) expect(got, want result) {
	j.Helper()
	if got != want {
		j.Errorf("got %.300v, want %.300v", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (j testJob) expectFile(name, want string) {
	j.Helper()
	if text, err := os.ReadFile(filepath.Join(j.dir, name)); string(text) != want {
		j.Errorf("%s holds %q, %v; want %q", name, text, err, want)
	}
}

func TestAStepEndsWithItsHighestStatusAndLabelsWholeLines(t *testing.T) {
	j := newJob(t)
	j.expect(j.launch(step.Srun, "-l -n3", `printf "it's "; echo $SLURM_PROCID; [ $SLURM_PROCID = 1 ] && kill -9 $$; exit $SLURM_PROCID`, ""), result{
		137, "0: it's 0\n1: it's 1\n2: it's 2\n",
		"srun: error: pod0: task 1: Exited with exit code 137\nsrun: error: pod1: task 2: Exited with exit code 2\n",
	})
}

func TestEveryTaskGetsAllOfTheInputThoughOthersReadNone(t *testing.T) {
	j := newJob(t)
	script := `if [ $SLURM_PROCID = 0 ]; then until [ -e 1 -a -e 2 ]; do sleep .01; done; else wc -c; touch $SLURM_PROCID; fi`
	j.expect(j.launch(step.Srun, "-n3", script, strings.Repeat("x", 6<<20)), result{stdout: "6291456\n6291456\n"})
}

func TestAFailedTaskEndsTheOthersIfAskedTo(t *testing.T) {
	j := newJob(t)
	got := j.launch(step.Srun, "-K -n2", `[ $SLURM_PROCID = 0 ] || exit 3; sleep 600`, "")
	if got.status != 143 || !strings.Contains(got.stderr, "since one has failed") {
		t.Errorf("got %v", got)
	}
}

func TestWhatATaskLeavesBehindEndsWithIt(t *testing.T) {
	j := newJob(t)
	j.expect(j.launch(step.Srun, "-n1", `sleep 600 & echo done`, ""), result{stdout: "done\n"})
}

func TestTasksWriteToTheirFiles(t *testing.T) {
	j := newJob(t)
	must(t, os.Mkdir("sub", 0o700))
	for _, options := range []string{"", "", "--open-mode=append"} {
		j.expect(j.launch(step.Srun, options+" -n2 -D sub -o out.%t -e err", `echo $SLURM_STEP_ID; echo ${PWD##*/} >&2`, ""), result{})
	}
	j.expectFile("sub/out.1", "1\n2\n")
	j.expectFile("sub/err", strings.Repeat("sub\n", 4))
}

func TestStepsAtOnceNeverHoldMoreCoresThanTheJobHas(t *testing.T) {
	j := newJob(t)
	// Each takes its pod's directory for itself, and the first two wait for each other.
	script := `mkdir $SLURMD_NODENAME && touch seen.$SLURMD_NODENAME && until [ -e seen.pod0 -a -e seen.pod1 ]; do sleep .01; done && rmdir $SLURMD_NODENAME && touch step$SLURM_STEP_ID`
	var steps sync.WaitGroup
	for range 8 {
		steps.Go(func() { j.expect(j.launch(step.Srun, "-n1 -c2 --exclusive", script, ""), result{}) })
	}
	steps.Wait()
	if numbers, _ := filepath.Glob("step[0-7]"); len(numbers) != 8 {
		t.Errorf("the steps were %v", numbers)
	}
}

func TestPbsdshWritesToTheJobsOutputInTurn(t *testing.T) {
	j := newJob(t)
	must(t, os.WriteFile(j.config.Output, []byte("earlier\n"), 0o600))
	j.expect(j.launch(step.Pbsdsh, "-s", `echo $PBS_VNODENUM; [ $PBS_VNODENUM != 2 ]`, ""), result{1, "", "srun: task 2 exit status 1\n"})
	j.expectFile("job.out", "earlier\n0\n1\n2\n3\n")
}

func TestATiedCommandEndsWithItsCaller(t *testing.T) {
	s := serve(t)
	req := s.request("sleep 600")
	req.Tied = true
	conn, err := net.Dial("tcp4", s.address)
	must(t, err)
	defer conn.Close()
	must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	hangUp := func(int) { must(t, conn.(*net.TCPConn).CloseWrite()) }
	if status, err := call(conn, []byte(secret), req, attachment{strings.NewReader(""), io.Discard, io.Discard, hangUp}); status != 137 {
		t.Errorf("got %d, %v", status, err)
	}
}

func TestLoginsAreReadAsSshReadsThem(t *testing.T) {
	for line, want := range map[string]string{
		"pod1 ls -l": "{pod1   [ls -l]}", "-xn -o A=b -p22 m@pod1 -q cd /tmp": "{pod1 m xnopq [cd /tmp]}",
		"-l m -- pod1 -x": "{pod1 m l [-x]}", "pod1 -- ls": "{pod1   [ls]}", "-i pod1 gate": "{gate  i []}", "-o": "{  o []}",
	} {
		if got := fmt.Sprint(readLogin(strings.Fields(line), sshValueOptions)); got != want {
			t.Errorf("ssh %s: got %s, want %s", line, got, want)
		}
	}
}

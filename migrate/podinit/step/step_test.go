package step

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// caller is in a job of five ranks, of two cores each, in three pods.
func caller(env ...string) Caller {
	files := map[string]string{
		"programs": "\uFEFF# ranks program\r\n0 ./master 'a b'\r\n\r\n1,3 ./odd %t %o\r\n* ./rest\r\n",
		"gap":      "0 ./master\n", "beyond": "0-9 ./master\n", "empty": "", "hosts": "pod2\r\npod0\r\n",
	}
	return Caller{
		Job: Job{ID: 41, Name: "ocean", Threads: 2, StartDir: "/home/m", Pods: []Pod{{"pod0", 2}, {"pod1", 2}, {"pod2", 1}}},
		Env: env,
		ReadFile: func(path string) ([]byte, error) {
			if text, ok := files[path]; ok {
				return []byte(text), nil
			}
			return nil, os.ErrNotExist
		},
	}
}

type reader func(Caller, []string) (Step, error)

func read(t *testing.T, launcher reader, c Caller, line string) (Step, []Task) {
	t.Helper()
	step, err := launcher(c, strings.Fields(line))
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return step, step.Place(7, c.Job.Cores())
}

func each[T any](tasks []Task, of func(Task) T) string {
	var values []string
	for _, task := range tasks {
		values = append(values, fmt.Sprint(of(task)))
	}
	return strings.Join(values, " ")
}

func pods(tasks []Task) string { return each(tasks, func(task Task) int { return task.Pod }) }

func variable(tasks []Task, name string) string {
	return each(tasks, func(task Task) string { return Caller{Env: task.Env}.getenv(name) })
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestSrunPlacesItsTasks(t *testing.T) {
	for options, want := range map[string]string{
		"": "0 0 1 1 2", "-n1": "0", "-n 3": "0 1 2", "--ntasks=4": "0 0 1 2", "-N2": "0 0 1 1", "-N1 -n2": "0 0",
		"-N 1-2 -n 3": "0 0 1", "-N3 -n1": "0", "--ntasks-per-node 1": "0 1 2", "-N2 --tasks-per-node=1": "0 1",
		"-n 10": "0 0 0 0 1 1 1 1 2 2", "-n2 -c4": "0 1", "-c1": "0 0 1 1 2", "-m cyclic": "0 1 2 0 1", "-m block:cyclic,NoPack": "0 0 1 1 2",
		"-w pod2": "2", "-w pod[1-2] -n2": "1 2", "-w POD0,pod[2]": "0 0 2", "-x pod0": "1 1 2", "-r1 -N1": "1 1", "-O -n4 -w pod2": "2 2 2 2",
		"--mpi=pmix_v4 --cpu-bind=cores --exclusive --exact -K1 -p short -Qv --kill-on-bad-exit=0": "0 0 1 1 2",
	} {
		_, tasks := read(t, Srun, caller(), options+" ./model -n 99")
		equal(t, options, pods(tasks), want)
		equal(t, options, tasks[0].Command, "[./model -n 99]")
	}
}

func TestAStepTakesTheCoresThatAreFreeOrWaits(t *testing.T) {
	step, _ := read(t, Srun, caller(), "-N1 -n2 --exclusive ./model")
	equal(t, "cores of a task", step.Cores, 2)
	equal(t, "with room in pod1", pods(step.Place(0, []int{2, 4, 2})), "1 1")
	equal(t, "with room in no one pod", pods(step.Place(0, []int{2, 3, 2})), "")
	for line, env := range map[string]string{"--overlap top": "", "-s top": "", "-O top": "", "top": "SLURM_STEP_ID=0"} {
		step, _ := read(t, Srun, caller(env), line)
		equal(t, "cores held by "+line, step.Cores, 0)
	}
}

func TestSrunsTasksKnowWhoTheyAre(t *testing.T) {
	_, tasks := read(t, Srun, caller(), "-x pod0 -c2 -J post ./model")
	for name, want := range map[string]string{
		"SLURM_PROCID": "0 1 2", "SLURM_LOCALID": "0 1 0", "SLURM_NODEID": "0 0 1", "SLURMD_NODENAME": "pod1 pod1 pod2",
		"SLURM_GTIDS": "0,1 0,1 2", "SLURM_NTASKS": "3 3 3", "SLURM_NNODES": "2 2 2", "SLURM_STEP_ID": "7 7 7",
		"SLURM_CPUS_PER_TASK": "2 2 2", "SLURM_JOB_NAME": "post post post", "SLURM_STEP_TASKS_PER_NODE": "2,1 2,1 2,1",
	} {
		equal(t, name, variable(tasks, name), want)
	}
	_, tasks = read(t, Srun, caller(), "-E -n1 ./model")
	equal(t, "SLURM_NTASKS under -E", variable(tasks, "SLURM_NTASKS"), "")
}

func TestSrunNamesItsStreams(t *testing.T) {
	for options, want := range map[string]string{
		"":                           "|| ||",
		"-o %x-%J.%3t -i in%n":       "in0|ocean-41.7.000|ocean-41.7.000 in1|ocean-41.7.001|ocean-41.7.001",
		"-o %N.%u%% -e %A_%a.%j.%s":  "|pod0.m%|40_3.41.7 |pod1.m%|40_3.41.7",
		`-i 0 --output=none -e a\%t`: "|/dev/null|a%t /dev/null|/dev/null|a%t",
	} {
		_, tasks := read(t, Srun, caller("USER=m", "SLURM_ARRAY_JOB_ID=40", "SLURM_ARRAY_TASK_ID=3"), options+" -n2 cat")
		equal(t, options, each(tasks, func(k Task) string { return k.Input + "|" + k.Output + "|" + k.ErrorOutput }), want)
	}
	_, tasks := read(t, Srun, caller(), "-l -O -n11 cat")
	equal(t, "labels", tasks[2].Label+tasks[10].Label, " 2: 10: ")
}

func TestSrunExportsWhatItIsToldTo(t *testing.T) {
	for list, want := range map[string]string{
		"ALL": "[A=1 B=2 SLURM_X=3 UCX_TLS=tcp]", "NONE": "[SLURM_X=3 UCX_TLS=tcp]",
		"B,C=4": "[B=2 SLURM_X=3 UCX_TLS=tcp C=4]", "all,A=5": "[A=1 B=2 SLURM_X=3 UCX_TLS=tcp A=5]",
	} {
		step, _ := read(t, Srun, caller("A=1", "B=2", "SLURM_X=3", "UCX_TLS=tcp"), "--export="+list+" env")
		equal(t, list, step.Env, want)
	}
}

func TestSrunReadsHowAStepEnds(t *testing.T) {
	for text, want := range map[string]string{"5": "5m", "5:30": "5m30s", "1:02:03": "1h2m3s", "1-2": "26h", "1-0:5": "24h5m", "1-0:0:7": "24h7s"} {
		step, _ := read(t, Srun, caller(), "-t "+text+" x")
		limit, _ := time.ParseDuration(want)
		equal(t, text, step.TimeLimit, limit)
	}
	for option, want := range map[string]bool{"": false, "-K": true, "-K1": true, "-K0": false, "--kill-on-bad-exit=1": true, "--kill-on-bad-exit=0": false} {
		step, _ := read(t, Srun, caller(), option+" x")
		equal(t, option, step.KillOnFailure, want)
	}
	step, _ := read(t, Srun, caller(), "-W 9 --mpi=none --mem=1G --cpu-bind=none x")
	equal(t, "grace and MPI", fmt.Sprint(step.Grace, step.MPI), "9s false")
	if len(step.Notes) != 1 || !strings.HasPrefix(step.Notes[0], "--mem has no effect") {
		t.Errorf("the notes are %q", step.Notes)
	}
}

func TestSrunRunsSeveralPrograms(t *testing.T) {
	_, tasks := read(t, Srun, caller(), "-n4 --multi-prog programs -v")
	equal(t, "commands", each(tasks, func(k Task) string { return strings.Join(k.Command, ",") }), "./master,a b,-v ./odd,1,0,-v ./rest,-v ./odd,3,1,-v")
}

func TestPbsdshChoosesItsSlots(t *testing.T) {
	for options, want := range map[string][2]string{
		"": {"0 0 1 1 2", "0 1 2 3 4"}, "-c 3 --": {"0 0 1", "0 1 2"}, "-n3": {"1", "3"}, "-u": {"0 1 2", "0 2 4"},
		"-u -n 2": {"2", "4"}, "-uc2": {"0 1", "0 2"}, "-h pod1": {"1", "2"}, "-v -h pod1/1": {"1", "3"},
	} {
		step, tasks := read(t, Pbsdsh, caller(), options+" ./task -c 9")
		equal(t, options, [2]string{pods(tasks), variable(tasks, "PBS_VNODENUM")}, want)
		equal(t, options, fmt.Sprint(step.Dir, tasks[0].Command), "/home/m[./task -c 9]")
	}
}

func TestTheTwoPbsdshsDiffer(t *testing.T) {
	step, tasks := read(t, Pbsdsh, caller(), "-o -s hostname")
	equal(t, "Torque's -o -s", []bool{step.Detached, step.InTurn, tasks[0].Output == JobStream}, "[false true false]")
	pro := caller()
	pro.Job.PBSPro = true
	step, tasks = read(t, Pbsdsh, pro, "-o -c 7 -- hostname")
	equal(t, "PBS Pro's -o", []bool{step.Detached, step.InTurn, tasks[0].Output == JobStream}, "[true false true]")
	equal(t, "PBS Pro's -c", pods(tasks), "0 0 1 1 2 0 0")
}

func TestBlaunchChoosesItsHosts(t *testing.T) {
	for options, want := range map[string]string{"": "0 0 1 1 2", "-n pod1": "1", "-z pod2": "2", "-u hosts": "2 0"} {
		_, tasks := read(t, Blaunch, caller(), options+" echo $HOME")
		equal(t, options, pods(tasks), want)
		equal(t, options, tasks[0].Command[2], "echo $HOME")
	}
}

func launchers() map[string]reader {
	return map[string]reader{"srun": Srun, "pbsdsh": Pbsdsh, "blaunch": Blaunch}
}

func TestWhatCannotBeHonouredIsAnError(t *testing.T) {
	for line, want := range map[string]string{
		"srun": "nothing to run", "srun --gres=gpu:1 x": "--gres", "srun --pty bash": "--pty", "srun --task-prolog=p x": "--task-prolog",
		"srun -n": "needs an argument", "srun -n0 x": "--ntasks is 0", "srun -n two x": "invalid argument", "srun -n 11 x": "--overcommit",
		"srun -c5 x": "do not fit", "srun -N4 x": "needs 4 hosts", "srun -N0 x": "--nodes", "srun -n4 --ntasks-per-node=1 x": "do not fit",
		"srun -w desk3 x": `"desk3" is not one`, "srun -w pod[0-9] x": `"pod9" is not one`, "srun -r3 x": "leave no host",
		"srun -m plane=2 x": "block or cyclic", "srun --mpi=cray x": "pmix", "srun -t soon x": "--time", "srun --open-mode=a x": "append",
		"srun -n1 a : -n1 b": "components", "srun --multi-prog gap": "task 1", "srun --multi-prog beyond": "below 5", "srun --multi-prog none": "cannot read",
		"pbsdsh -s": "nothing to run", "pbsdsh -c6 x": "1 to 5", "pbsdsh -n5 x": "0 to 4", "pbsdsh -c1 -n1 x": "exclude", "pbsdsh -x y": "the options are",
		"pbsdsh -h pod2/1 x": "no slot", "blaunch pod1": "nothing to run", "blaunch -z desk1 x": "desk1", "blaunch -u empty x": "0 hosts",
	} {
		words := strings.Fields(line)
		if _, err := launchers()[words[0]](caller(), words[1:]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

// A step that was accepted but could never be placed would wait for ever.
func FuzzEveryStepFitsAnIdleJob(f *testing.F) {
	for _, line := range []string{"-N2 -n3 -c1 -m cyclic -o %3t x", "-w pod[0-1] -r1 x", "--multi-prog -n4 programs", "-u -c2 x", "-z pod1 x", "-t 1-2:3 -O -n9 x"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		for name, launcher := range launchers() {
			c := caller()
			step, err := launcher(c, strings.Fields(line))
			if err != nil || step.Say != "" {
				continue
			}
			free := c.Job.Cores()
			tasks := step.Place(0, free)
			for _, task := range tasks {
				free[task.Pod] -= step.Cores
			}
			if len(tasks) == 0 || slices.Min(free) < 0 || step.TimeLimit < 0 {
				t.Errorf("%s %s: %d tasks leave the cores %v, for %v", name, line, len(tasks), free, step.TimeLimit)
			}
		}
	})
}

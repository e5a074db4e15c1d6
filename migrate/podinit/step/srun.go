package step

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// Options that change nothing within an allocation, or nothing but speed, as NAME or NAME/LETTER.
// A trailing = takes a value, and a trailing ? may have one.
const (
	// These describe a job or are what is done anyway.
	settledOptions = "account/A= partition/p= qos/q= comment= reservation= mail-type= mail-user= wckey= constraint/C= licenses/L= " +
		"exact exclusive? no-kill/k? propagate? quiet/Q verbose/v disable-status/X quit-on-interrupt slurmd-debug= msg-timeout= resv-ports?"
	// These tune what Lull decides, and get a note.
	tuningOptions = "cpu-bind= cpu_bind= mem-bind= mem_bind= hint= cpu-freq= threads-per-core= ntasks-per-core= ntasks-per-socket= " +
		"cores-per-socket= sockets-per-node= mem= mem-per-cpu= network= nice? acctg-freq= profile="
)

func declare(flags *pflag.FlagSet, options string) (names []string) {
	for option := range strings.FieldsSeq(options) {
		name, letter, _ := strings.Cut(strings.TrimRight(option, "=?"), "/")
		if flags.StringP(name, letter, "", ""); !strings.HasSuffix(option, "=") {
			flags.Lookup(name).NoOptDefVal = "yes"
		}
		names = append(names, name)
	}
	return names
}

// srunOptions are those that srun honours.
type srunOptions struct {
	*pflag.FlagSet
	shape
	nodes, nodeList, exclude, distribution string
	relative, wait                         int
	mpi, export, dir, name, time, openMode string
	input, output, errorOutput             string
	label, unbuffered, overlap, multiProg  bool
	preserveEnv, killOnFailure, spare      bool
	help, version                          bool
}

func newSrunOptions(caller Caller) *srunOptions {
	o := &srunOptions{FlagSet: newFlags()}
	o.IntVarP(&o.tasks, "ntasks", "n", 0, "")
	o.IntVarP(&o.cores, "cpus-per-task", "c", 0, "")
	o.IntVar(&o.perPod, "ntasks-per-node", 0, "")
	o.IntVar(&o.perPod, "tasks-per-node", 0, "")
	o.BoolVarP(&o.overcommit, "overcommit", "O", false, "")
	o.StringVarP(&o.nodes, "nodes", "N", "", "")
	o.StringVarP(&o.nodeList, "nodelist", "w", "", "")
	o.StringVarP(&o.exclude, "exclude", "x", "", "")
	o.StringVarP(&o.distribution, "distribution", "m", "block", "")
	o.IntVarP(&o.relative, "relative", "r", 0, "")
	o.IntVarP(&o.wait, "wait", "W", 0, "")
	o.StringVar(&o.mpi, "mpi", cmp.Or(caller.getenv("SLURM_MPI_TYPE"), "pmix"), "")
	o.StringVar(&o.export, "export", cmp.Or(caller.getenv("SRUN_EXPORT_ENV"), caller.getenv("SLURM_EXPORT_ENV"), "ALL"), "")
	o.StringVarP(&o.dir, "chdir", "D", "", "")
	o.StringVarP(&o.name, "job-name", "J", caller.Job.Name, "")
	o.StringVarP(&o.time, "time", "t", "0", "")
	o.StringVar(&o.openMode, "open-mode", "truncate", "")
	o.StringVarP(&o.input, "input", "i", "all", "")
	o.StringVarP(&o.output, "output", "o", "all", "")
	o.StringVarP(&o.errorOutput, "error", "e", "", "")
	o.BoolVarP(&o.label, "label", "l", false, "")
	o.BoolVarP(&o.unbuffered, "unbuffered", "u", false, "")
	o.BoolVar(&o.overlap, "overlap", caller.getenv("SLURM_OVERLAP") == "1", "")
	o.BoolVarP(&o.overlap, "oversubscribe", "s", o.overlap, "")
	o.BoolVar(&o.multiProg, "multi-prog", false, "")
	o.BoolVarP(&o.preserveEnv, "preserve-env", "E", false, "")
	o.BoolVarP(&o.killOnFailure, "kill-on-bad-exit", "K", caller.getenv("SLURM_KILL_BAD_EXIT") == "1", "")
	// -K1 and -K0 are read as two letters.
	o.BoolP("1", "1", false, "")
	o.BoolVarP(&o.spare, "0", "0", false, "")
	o.BoolVarP(&o.help, "help", "h", false, "")
	o.BoolVarP(&o.version, "version", "V", false, "")
	return o
}

const srunHelp = `This is Lull's srun, which starts tasks in the pods of the job that it runs in.
Usage: srun [OPTIONS] PROGRAM [ARGS...]
  Tasks:    -n -N -c --ntasks-per-node -w -x -r -m -O --overlap --multi-prog --mpi
  Streams:  -i -o -e --open-mode -l -u
  Others:   -D --export -E -J -t -K -W`

// Srun reads a command line of Slurm's srun, as that works inside a job.
func Srun(caller Caller, args []string) (Step, error) {
	o := newSrunOptions(caller)
	declare(o.FlagSet, settledOptions)
	tuning := declare(o.FlagSet, tuningOptions)
	switch err := o.Parse(args); {
	case err != nil:
		return Step{}, fmt.Errorf(`%w; "srun --help" lists the options that Lull can honour`, err)
	case o.help, o.version:
		return Step{Say: srunHelp}, nil
	case o.mpi == "list":
		return Step{Say: "none\npmi2\npmix"}, nil
	case !mpiType.MatchString(o.mpi):
		return Step{}, fmt.Errorf("cannot honour --mpi=%s; give pmix, pmi2 or none", o.mpi)
	case o.openMode != "append" && o.openMode != "truncate":
		return Step{}, fmt.Errorf("--open-mode is %q; give append or truncate", o.openMode)
	case o.NArg() == 0:
		return Step{}, errNoCommand
	case slices.Contains(o.Args(), ":"):
		return Step{}, errors.New(`cannot start a step of several components, which ":" separates; use --multi-prog`)
	}
	limit, err := parseMinutes(o.time)
	if err != nil {
		return Step{}, err
	}
	if err := o.settleShape(caller); err != nil {
		return Step{}, err
	}
	commands, err := o.commands(caller)
	if err != nil {
		return Step{}, err
	}
	var pods []int
	step := Step{
		Numbered: true, Dir: o.dir, Env: exported(caller.Env, o.export), MPI: o.mpi != "none",
		KillOnFailure: o.killOnFailure && !o.spare, Grace: time.Duration(o.wait) * time.Second, TimeLimit: limit,
		Append: o.openMode == "append", Unbuffered: o.unbuffered,
		Place: func(number int, free []int) []Task {
			pods = o.place(free)
			return o.describe(caller, number, pods, commands)
		},
		Report: func(rank, status int) string {
			if status == 0 {
				return ""
			}
			return fmt.Sprintf("error: %s: task %d: Exited with exit code %d", caller.Job.Pods[pods[rank]].Name, rank, status)
		},
	}
	// A step within a step would wait for ever for the cores that its parent holds.
	if !o.overlap && !o.overcommit && caller.getenv("SLURM_STEP_ID") == "" {
		step.Cores = o.cores
	}
	for _, name := range tuning {
		if o.Changed(name) && o.Lookup(name).Value.String() != "none" && !o.Changed("quiet") {
			step.Notes = append(step.Notes, fmt.Sprintf("--%s has no effect, since the job's cores and memory change when it moves", name))
		}
	}
	return step, nil
}

var mpiType = regexp.MustCompile(`^(none|pmi2|pmix(_v\d)?|openmpi)$`)

var minutes = regexp.MustCompile(`^(?:(\d{1,4})-)?(\d{1,6})(?::(\d{1,6}))?(?::(\d{1,6}))?$`)

// parseMinutes reads M, M:S, H:M:S, D-H, D-H:M and D-H:M:S. It gives 0 for no limit.
func parseMinutes(text string) (limit time.Duration, err error) {
	if slices.Contains([]string{"-1", "infinite", "unlimited"}, strings.ToLower(text)) {
		return 0, nil
	}
	match := minutes.FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("--time is %q; write it like 30, 2:00:00 or 1-12", text)
	}
	units := []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second}
	if match[1] == "" && match[4] == "" {
		units = []time.Duration{0, time.Minute, time.Second, 0}
	}
	for i, unit := range units {
		count, _ := strconv.Atoi(match[i+1]) // a missing one is 0
		limit += time.Duration(count) * unit
	}
	return limit, nil
}

// alwaysExported matches the variables without which a task could not find its job, or move with it.
var alwaysExported = regexp.MustCompile(`^(SLURM|LULL_|(OMPI|PRTE|PMIX)_MCA_|HYDRA_|UCX_|HWLOC_|TMPDIR=|GLIBC_TUNABLES=|OPENBLAS_CORETYPE=)`)

// exported applies --export. A later variable replaces an earlier one of its name.
func exported(env []string, list string) []string {
	items := strings.Split(list, ",")
	all := slices.ContainsFunc(items, func(item string) bool { return strings.EqualFold(item, "ALL") })
	kept := slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !all && !slices.Contains(items, name) && !alwaysExported.MatchString(variable)
	})
	return append(kept, slices.DeleteFunc(items, func(item string) bool { return !strings.Contains(item, "=") })...)
}

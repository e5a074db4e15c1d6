package batch

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"lull/model"
	"lull/model/dialect"
)

func TestWhichLinesAreDirectives(t *testing.T) {
	d := newDesk(t)
	for script, want := range map[string]string{
		"#PBS -N a\ndate\n#PBS -N b\n":            `name=a; ignored=; warnings~job.sh:3: "#PBS -N b" is only a comment, since it comes after the first command`,
		"\n\n#!/bin/sh\n#PBS -x\n":                "error~job.sh:4:",
		"##PBS -N a\n# PBS -N b\n#$Id: x$\ndate":  "name=job.sh; dialect=; ignored=; warnings=",
		"cat >b <<E\n#$ -N b\n#$ -V\nE":           "dialect=; name=job.sh; start=; warnings~here-document",
		"#$ -V\ncat <<E\nE\n#$ -N a":              "name=a; warnings=",
		"  #PBS -N a\ndate":                       "name=a",
		" #SBATCH -J a\n#sbatch -J b\ndate":       "name=job.sh; warnings~it is indented; warnings~not in capitals",
		"set -e\n#$ -N a\n#$CMD -x\n":             "name=a; warnings=",
		"#PBS\n#PBS # nothing\n#PBS -N a\n":       "name=a",
		"#PBS -l nodes=2 \\\n -N a\n":             "error~next line",
		"#!/bin/bash -l\n#$ -S /bin/bash\n":       "shell=#!/bin/bash -l",
		"#PBS -N a\n#SBATCH -J b\n":               "error~--dialect torque or --dialect slurm",
		":\n#PBS -N a\n#SBATCH -J b":              "name=a; warnings~after the first command",
		"#PBS -" + strings.Repeat("V", 1<<17):     "error~over 16K",
		"#PBS -J 1-2\necho $PBS_ARRAYID":          "dialect=torque",
		"date\n" + strings.Repeat("#PBS -V\n", 9): "warnings~job.sh:5: this and later lines; warnings~6 in all",
	} {
		job, err := d.submit(script)
		d.expect(script, job, err, want)
	}
}

func TestOptions(t *testing.T) {
	const pbs = "#PBS -N a -l nodes=2:ppn=4:big,walltime=60 -r y -W depend=afterok:4\n#PBS -v OMP_NUM_THREADS=3\n"
	d := newDesk(t)
	for _, c := range [][3]string{
		{pbs, "name=b; time=2h; rerun=false; after=any:5,6", "name=b; out=~/run/b.o%j; time=2h0m0s; rerun=false; after=[job 5 to end job 6 to succeed]"},
		{pbs, "ranks=16", `ranks=16; hosts=2; per-host=0; needs="big" in tags`},
		{pbs, "ranks=1; needs=", "ranks=1; hosts=0; needs="},
		{pbs, "hosts=4", "ranks=8; hosts=4; per-host=0"},
		{pbs, "per-host=2", "ranks=4; hosts=2"},
		{pbs, "threads=2", "threads=2; $OMP_NUM_THREADS="},
		{pbs + "#PBS -l mem=8gb", "name=b", "mem=1G; mem-limit=false"},
		{pbs + "#PBS -l mem=8gb", "mem=2G", "mem=2G; mem-limit=true"},
		{"date", "mem=2G", "mem=2G; mem-limit=true"},
		{pbs, "array=1-3", "out=~/run/a.o%A-%a"},
		{pbs, "output=o", "out=~/run/o; err="},
		{pbs + "#SBATCH -n 3", "dialect=Slurm", "ranks=3; name=job.sh; ignored~#PBS -v OMP"},
		{pbs, "dialect=none", "ranks=1; dialect=; ignored~#PBS -N a"},
		{"date", "dialect=sge", "start=~; out=~/job.sh.o%j"},
		{"date", "dialect=condor", "error~no dialect"},
		{"date", "group=2x4:mem >= 8G; group=1", "ranks=9; hosts=3; groups=[{2 4 mem >= 8G} {1 1 }]"},
		{"date", "group=2:memry > 1", `error~"mem"`},
		{"date", "group=two", "error~HOSTS[xRANKS]:EXPR"},
		{"date", "group=2; ranks=4", "error~leave out --ranks"},
		{"date", "hosts=3; per-host=2", "ranks=6"},
		{"date", "output=5%a%%", "out=~/run/5%a%%; numbered=false"},
		{"date", "array=1-4; output=5%.%a; error=all", "out=~/run/5%%.%a; err=~/run/all; append=true"},
		{"date", "array=1-4", "out=; append=false"},
		{"date", "every=02:30; output=log.%j", "every=02:30; numbered=true; append=false"},
		{"date", "every=6h; array=1-2", "error~cannot recur"},
		{"date", "begin=22:00; hold=true; priority=7", "begin=2025-01-15 22:00:00; hold=true; priority=7"},
		{"date", "grace=45s; on-evict=signal:usr1", "evict=signal:USR1; grace=45s"},
		{"date", "grace=45s", "error~--on-evict signal:NAME"},
		{"date", "after=", "error~names no job"},
		{"date", "after=maybe:4", "error~no condition"},
		{"date", "same=cpu.modle", `error~"cpu.model"`},
		{"date", "prefers=cores >", "error~--prefers"},
	} {
		job, err := d.submit(c[0], strings.Split(c[1], "; ")...)
		d.expect(c[1], job, err, c[2])
	}
}

func TestQsub(t *testing.T) {
	d := newDesk(t)
	for _, c := range [][3]string{
		{"date", "job.sh", "dialect=torque; name=job.sh"},
		{"date", "", "name=STDIN; out=~/run/STDIN.o%j"},
		{"date", "-cwd -terse job.sh -N b", `dialect=sge; terse=true; args=["-N" "b"]`},
		{"date", "-hold_jid prep", "dialect=sge; after=[job 4 to end]"},
		{"date", "-pe mpi 4 job.sh", "dialect=sge; ranks=4"},
		{"date", "-l h_rt=60 job.sh", "dialect=sge; time=1m0s"},
		{"date", "-j y -", "dialect=sge; err="},
		{"date", "-l select=2:ncpus=2 job.sh", "dialect=pbspro; ranks=2"},
		{"date", "-l qty.eq.3 job.sh", "dialect=dqs; hosts=3"},
		{"date", "job.sh -t 0-9%5", "dialect=torque; array=0-9%5"},
		{"echo $SGE_TASK_ID", "-t 1-9 job.sh", "dialect=sge"},
		{"#$ -N a -l h_rt=60,mf=1G", "-N b -l h_rt=120 job.sh x", `dialect=sge; name=b; time=2m0s; mem=1G; args=["x"]`},
		{"#PBS -W depend=afterok:4", "-W depend=afterany:5.lull -m e job.sh", "after=[job 5 to end]; ignored=-m e"},
		{"#PBS -N a\n#$ -N b", "-cwd job.sh", "name=b; ignored=#PBS -N a"},
		{"#PBS -N a\n#SBATCH -n 2", "job.sh", "name=a; ignored=#SBATCH -n 2"},
		{"", "-b y echo $HOME", "name=echo; shell=#!/bin/bash; args=[]"},
		{"", "-b y -shell n echo $HOME", `shell=; args=["echo" "$HOME"]`},
		{"", "-N a -- echo -n", `dialect=torque; name=a; args=["echo" "-n"]`},

		{"#PBS -N a", "-cwd job.sh", "error~has #PBS directives; error~Grid Engine's"},
		{"#PBS -N a", "job.sh x", "error~-F"},
		{"#SBATCH -n 2", "job.sh", "error~lull submit"},
		{"date", "-l walltime=soon", "error~HH:MM:SS"},
		{"date", "-I", "error~no terminal"},
		{"date", "-cwd -l gpu=1 job.sh", "error~GPUs"},
		{"date", "-cwd -bogus job.sh", `error~"-bogus"`},
		{"date", "missing.sh", "error~no such file"},
		{"", "", "error~it is empty"},
	} {
		d.write(c[0])
		job, err := Qsub(strings.Fields(c[1]), strings.NewReader(c[0]), model.Torque, d.from, queue)
		d.expect(c[1], job, err, c[2])
	}
}

func TestEveryExportedValueArrivesIntact(t *testing.T) {
	d := newDesk(t)
	awkward := map[string]string{"A": "x,y=z", "B": `"it's"`, "C": "one\ntwo", "BASH_FUNC_f%%": "() {  echo a, b\n}", "D": "\xe9", "E": ""}
	maps.Copy(d.from.Env, awkward)
	for _, script := range []string{"#PBS -V", "#$ -v A,B,C,D,E,BASH_FUNC_f%%", "#SBATCH -n 1"} {
		job, err := d.submit(script)
		for name, value := range awkward {
			if err != nil || !slices.ContainsFunc(job.Launch.Env, func(v []byte) bool { return string(v) == name+"="+value }) {
				t.Errorf("%s: %s is not %q in %q, %v", script, name, value, job.Launch.Env, err)
			}
		}
	}
}

func TestLoginVariablesStayBehind(t *testing.T) {
	d := newDesk(t)
	maps.Copy(d.from.Env, map[string]string{
		"SSH_AUTH_SOCK": "/a", "XDG_SESSION_ID": "3", "TMUX": "a", "TMPDIR": "/tmp/user/1000", "TMP": d.from.Dir + "/tmp", "TEMP": "/tmp/",
		"PWD": "/link", "XDG_DATA_DIRS": "/usr/share", "MY_DISPLAY": "1", "JOB_NAME": "mine",
	})
	job, err := d.submit("date")
	d.expect("a login", job, err, "$DISPLAY=; $SSH_AUTH_SOCK=; $XDG_SESSION_ID=; $TMUX=; $TMPDIR=; "+
		"$TMP=~/run/tmp; $TEMP=/tmp/; $PWD=~/run; $XDG_DATA_DIRS=/usr/share; $MY_DISPLAY=1; $JOB_NAME=mine")
}

func TestAJobPassesNothingOfItselfToItsSuccessor(t *testing.T) {
	d := newDesk(t)
	d.from.Env["SLURM_CONF"] = "/etc/mine"
	want, _ := d.submit("date")
	for _, name := range dialect.All() {
		first, err := d.submit("#PBS -V\n#$ -V -pe mpi 2\n#SBATCH -c 2 --mem 1G", "dialect="+string(name))
		inside := desk{t, d.from}
		inside.from.Env, _ = dialect.Surroundings(model.Job{
			Dialect: name, Restarts: 1, ErrorOutput: "e", Request: model.Request{TimeLimit: 1}, Parts: []model.Part{{Ranks: 1}}, Task: &model.Task{Count: 1},
		}, []string{"pod0"})
		for _, variable := range first.Launch.Env {
			key, value, _ := strings.Cut(string(variable), "=")
			inside.from.Env[key] = value
		}
		if next, _ := inside.submit("date"); err != nil || !reflect.DeepEqual(next.Launch.Env, want.Launch.Env) {
			t.Errorf("after a job of %s: got %q, %v; want %q", name, next.Launch.Env, err, want.Launch.Env)
		}
	}
}

func samples() []string {
	return []string{
		"#PBS -l nodes=2:ppn=2:a+b,walltime=1:00 -t 1-3 -o $HOME/x -W depend=afterok:4,umask=7 -a 1200",
		"#PBS -l select=2:ncpus=4:mpiprocs=2:mem=1gb+1:ncpus=2:r=b,place=pack:group=a -v A='1,2',B",
		"#$ -pe mpi 2-4 -l h=a*|!b,h_vmem=1g,s_rt=1::,h_rt=9999 -hold_jid p* -S sh -q a@b",
		"#$ -l qty.eq.2,mem.gt.1.or.!a -soft -l group.ne.b -par PVM",
		"#BSUB -J a[1-4]%2 -R 'select[mem>1 || !b] span[ptile=2] rusage[mem=1/host]' -w 'done(4)&&prep' -b 1:2:3 -env all,~A -m 'a+ b'",
		"#SBATCH -N1-2 -n4 -t 1-2:3 -C '(a|b)&c' -w d[1-2] -o %x%2n.%j -b now+1day --signal=B:10@5 -d singleton --mem-per-cpu=1",
	}
}

// FuzzDirectives holds that whatever is accepted is a job that the agent would accept.
func FuzzDirectives(f *testing.F) {
	for _, sample := range samples() {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, text string) {
		script, err := Read(strings.NewReader(text))
		if err != nil {
			return
		}
		w := work{file: "job.sh", name: "job.sh", script: script, directives: script.directives()}
		g, err := w.choose("")
		if err != nil {
			return
		}
		job, err := w.build(g, nil, nil, Submitter{User: "ann", Home: "/tmp", Dir: "/tmp"}, queue)
		if err != nil || job.Obstacle != nil {
			return
		}
		if err := job.Validate(); err != nil || !strings.HasPrefix(string(job.Launch.Script), "#!") {
			t.Fatalf("%q gives a job that is not valid: %v", text, err)
		}
		if slices.ContainsFunc(w.directives, func(dir directive) bool { return dir.flaw != "" }) && len(job.Warnings) == 0 {
			t.Fatalf("%q has a directive that is dropped in silence", text)
		}
	})
}

// FuzzFlags keeps to the flags, since an operand would name a file to read.
func FuzzFlags(f *testing.F) {
	for _, sample := range samples()[:4] {
		_, flags, _ := strings.Cut(sample, " ")
		f.Add(flags)
	}
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		for _, name := range dialect.All()[:4] {
			if r := readFlags(grammarOf(name), args, Submitter{}); r.err == nil && len(r.flags)+len(r.operands) == 0 && !r.isCommand {
				t.Fatalf("%s drops %q in silence", name, args)
			}
		}
	})
}

func BenchmarkDirectives(b *testing.B) {
	d := newDesk(b)
	for _, lines := range []int{10, 1000, 10000} {
		var script strings.Builder
		for i := range lines {
			fmt.Fprintf(&script, "#PBS -A a%d\n", i)
		}
		b.Run(fmt.Sprint(lines), func(b *testing.B) {
			for b.Loop() {
				if _, err := d.submit(script.String()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

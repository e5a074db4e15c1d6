package batch

import "testing"

func TestTorque(t *testing.T) {
	directives(t, "#PBS", map[string]string{
		"-N sea": "dialect=torque; ranks=1; rerun=false; dir=~/run; start=~; out=~/run/sea.o%j; err=~/run/sea.e%j; append=false; " +
			"$PBS_O_WORKDIR=~/run; $PBS_O_HOST=desk1; $PBS_O_PATH=/usr/bin:/bin; $SEA=; $PATH=/usr/bin:/bin; ignored=; warnings=",
		"-l nodes=2:ppn=4,mem=8gb":                "ranks=8; hosts=2; per-host=4; mem=1G",
		"-lnodes=3:fast -Vh":                      `ranks=3; hosts=3; needs="fast" in tags; hold=true; $SEA=north; $DISPLAY=`,
		"-l nodes=10:p_100+6:p2_500":              `ranks=16; hosts=16; groups=[{10 1 "p_100" in tags} {6 1 "p2_500" in tags}]`,
		"-l nodes=desk1.lab:ppn=2+desk2":          `ranks=3; groups=[{1 2 "desk1" in tags} {1 1 "desk2" in tags}]`,
		"-l nodes=2:big\n-l nodes=1":              "hosts=1; needs=",
		"-l procs=12, pmem=512mw":                 "ranks=12; hosts=0; mem=4G",
		"-l nodes=1,ncpus=8,vmem=8g":              "ranks=8; hosts=1; mem=1G",
		"-l walltime=2:00:00  # two hours":        "time=2h0m0s",
		"-l walltime=30:00":                       "time=30m0s",
		"-l walltime=90.5":                        "time=1m30s",
		"-l walltime=1:02:00:00":                  "time=26h0m0s",
		"-j oe\n-o logs":                          "out=~/run/logs/job.sh.o%j; err=",
		"-j eo -e 5%.log":                         "out=~/run/5%.log; err=; numbered=false",
		"-o desk1:$PBS_JOBNAME.$PBS_JOBID":        "out=~/job.sh.%j.lull",
		"-k oe":                                   "out=~/job.sh.o%j",
		"-t 0-299%5 -o 5%":                        "array=0-299%5; out=~/run/5%%-%a; err=~/run/job.sh.e%A-%a; append=false",
		"-d logs":                                 "dir=~/run/logs; start=; $PBS_O_INITDIR=~/run/logs",
		"-S /bin/csh@mars,/bin/bash":              "shell=#!/bin/bash",
		`-v SEA,A=1,B="x,y",C='a b'`:              "$SEA=north; $A=1; $B=x,y; $C=a b",
		`-v "A='1,2',B=3"`:                        "$A=1,2; $B=3",
		"-v NOWHERE":                              "warnings~NOWHERE, which is not set",
		`-F "a 'b c'"`:                            `args=["a" "b c"]`,
		"-a 1110":                                 "begin=2025-01-16 11:10:00",
		"-a 02291200.30":                          "begin=2028-02-29 12:00:30",
		"-p -5 -r y -W umask=0027,block=true":     "priority=-5; rerun=true; umask=27; wait=true",
		"-W depend=afterok:4.lull:5,afterany:6[]": "after=[job 4 to succeed job 5 to succeed job 6 to end]",
		"-W depend=afternotok:6[2].lull":          "after=[job 7 to fail]",
		"-q express\n-P x12\n-m abe\n-l jobfs=1GB,walltime=60\n-m abe": "queue=express; time=1m0s; ignored=#PBS -q express, #PBS -P x12, #PBS -m abe, #PBS -l jobfs=1GB",

		"-N a\n-l nodes=1:ppn=2:gpus=1": `error~job.sh:3: cannot use "#PBS -l gpus=1"; error~does not hand out GPUs`,
		"-I":                            "error~no terminal",
		"-W stagein=a@b:c":              "error~copy them in the script",
		"-W depend=before:3":            "error~use after, afterok",
		"-l waltime=60":                 `error~did you mean "walltime"`,
		"-Z":                            `error~job.sh:2: cannot use #PBS "-Z"`,
		"-cwd":                          "error~it is Grid Engine's",
		"-l nodes=0":                    "error~from 1 to 60",
		"-l nodes=40+40":                "error~with the directives of job.sh",
		"-l walltime=soon":              "error~HH:MM:SS",
		"-l walltime=99999999999999":    "error~over ten years",
		"-l mem=lots":                   "error~not a size",
		"-a 02301200":                   "error~no calendar",
		"-N":                            "error~value is missing",
		"-N my job":                     `error~"job" is not an option`,
		"-N 'open":                      "error~not closed",
		"–N sea":                        "error~typographic dash",
		"-u bob":                        "error~submit as that user",
		"-o missing/out":                "error~make it first",
		"-d missing":                    "error~make that directory first",
	})
}

func TestPBSPro(t *testing.T) {
	directives(t, "#PBS", map[string]string{
		"-l select=2:ncpus=8:mpiprocs=4:ompthreads=2:mem=8gb": "dialect=pbspro; ranks=8; threads=2; hosts=2; per-host=4; mem=2G",
		"-l select=1:ncpus=8":                                "ranks=1; threads=8; hosts=1",
		"-l select=16:ncpus=1":                               "ranks=16; hosts=0",
		"-l select=100":                                      "ranks=100; hosts=0",
		"-l select=4:ncpus=1 -l place=scatter:excl":          "ranks=4; hosts=4; ignored=#PBS -l excl",
		"-l select=4:ncpus=2,place=pack:group=switch":        "ranks=4; threads=2; hosts=1; same=labels.switch",
		"-l select=1:big=True+2:ncpus=2:mpiprocs=2:room=b12": `ranks=5; groups=[{1 1 "big" in tags} {2 2 labels["room"] == "b12"}]`,
		"-l ncpus=48,mem=96GB,wd":                            "dialect=pbspro; ranks=48; mem=2G; start=",
		"-J 2-7:2 -W max_run_subjobs=2":                      "array=2-7:2%2; out=~/run/job.sh.o%A.%a",
		"-J 1-3 -o out.^array_index^ -e logs/":               "out=~/run/out.%a; err=~/run/logs/%A[%a].lull.ER",
		"-J 1-3 -j oe -o all":                                "out=~/run/all; append=true",
		"-l select=1 -W umask=33":                            "umask=33",

		"-l select=1:ngpus=1":             "error~GPUs",
		"-l select=1:ncpus=2+1:ncpus=4":   "error~same ompthreads",
		"-l select=1:ncpu=4":              `error~did you mean "ncpus"`,
		"-l select=1:ncpus=2\n-l ncpus=4": "error~keep the select",
	})
}

func TestGridEngine(t *testing.T) {
	directives(t, "#$", map[string]string{
		"-N sea":                                 "dialect=sge; dir=~/run; start=~; out=~/sea.o%j; err=~/sea.e%j; append=true; $SGE_O_WORKDIR=~/run; $SEA=",
		"-S /bin/bash":                           "shell=#!/bin/bash",
		"-cwd -j y -V":                           "start=; out=~/run/job.sh.o%j; err=; $SEA=north",
		"-wd logs -o $JOB_NAME.$JOB_ID -i in":    "dir=~/run/logs; out=~/run/logs/job.sh.%j; in=~/run/logs/in",
		"-t 1-100:10":                            "$SGE_TASK_LAST=100",
		"-tc 2 -t 2-10:2 -o ~/run/logs":          "array=2-10:2%2; out=~/run/logs/job.sh.o%A.%a",
		"-pe mpi 8 -l h_vmem=2G,h_rt=1::":        "ranks=8; hosts=0; mem=2G; time=1h0m0s; $PE=mpi",
		"-pe smp 4 -l mem_free=500m":             "ranks=4; hosts=1; bytes=500000000",
		"-pe openmp 4 -l h_vmem=1G":              "ranks=1; threads=4; mem=4G; ignored=",
		"-l mem_free=1G,h_vmem=4G":               "mem=1G; mem-limit=false; ignored=#$ -l h_vmem=4G",
		"-pe orte* 4-16":                         "ranks=4; warnings~lower end",
		"-l h_rt=600,s_rt=540":                   "time=10m0s; signal={USR1 1m0s false}",
		"-l h_rt=600 -notify":                    "signal={USR2 1m0s false}",
		"-l big,arch=lx-amd64 -soft -l room=b12": `needs="big" in tags && arch == "amd64"; prefers=labels["room"] == "b12"`,
		"-l h=desk*&!desk3":                      `needs=name matches "^desk.*$" && !(name == "desk3")`,
		"-q all.q@desk1,all.q@@b12":              `needs=name == "desk1" || "b12" in tags; queue=all.q`,
		"-l h_stack=64M":                         "stack=67108864",
		"-hold_jid 5,prep*,nothing":              "after=[job 5 to end job 4 to end job 6 to end]",
		"-r y -p -10 -h -sync y":                 "rerun=true; priority=-10; hold=true; wait=true",
		"-m bea -M a@b -l h_cpu=1:0:0 -P x":      "ignored=#$ -m bea, #$ -M a@b, #$ -l h_cpu=1:0:0, #$ -P x",
		"-N a -clear -cwd":                       "name=job.sh; start=",

		"-l gpu=1":       "error~GPUs",
		"-l h_rtt=60":    `error~did you mean "h_rt"`,
		"-l h_rt=1:30":   "error~hours or minutes",
		"-t 0-3":         "error~from 1",
		"-j oe":          "error~y or n",
		"-hold_jid_ad 4": "error~-hold_jid",
		"-now y":         "error~queues a job",
	})
}

func TestDQS(t *testing.T) {
	directives(t, "#$", map[string]string{
		"-l qty.eq.4,mem.gt.128,group.eq.ibm,pvm": `dialect=dqs; ranks=4; hosts=4; needs="ibm" in tags && "pvm" in tags && mem > 128M`,
		"-l qty.gt.6\n-par PVM":                   "hosts=6; pvm=true; $DQS_O_WORKDIR=~/run",
		"-l qty.eq.2.and.mem.ge.64":               "hosts=2; needs=mem >= 64M",
		"-l qty==2,mem>=64\n-soft -l disk>100":    "hosts=2; needs=mem >= 64M; prefers=disk > 100M",
		"-l qty=2,sun.or.ibm,group.ne.slow":       `needs=!("slow" in tags) && ("sun" in tags || "ibm" in tags)`,

		"-l qty.lt.4":               "error~one number of hosts",
		"-l qty.eq.2,exec.eq.slave": "error~starts only the script",
		"-par p4":                   "error~only PVM and MPI",
		"-l speed.gt.3":             "error~have amounts",
	})
}

func TestLSF(t *testing.T) {
	directives(t, "#BSUB", map[string]string{
		"-J sea":                             "dialect=lsf; name=sea; start=; out=; err=; $SEA=north; $LS_SUBCWD=~/run",
		`-n 8 -R "span[ptile=4]" -W 1:30`:    "ranks=8; hosts=2; per-host=4; time=1h30m0s",
		`-n4 -R"span[hosts=1]" -W 90 -M 512`: "ranks=4; hosts=1; time=1h30m0s; mem=512M",
		`-R "select[mem>4000 && (ib || !slow)] rusage[mem=2GB:tmp=5] same[model]"`: `needs=mem > 4000M && ("ib" in tags || !("slow" in tags)); mem=2G; same=cpu.model; ignored=#BSUB -R tmp=5`,
		`-R "type==any" -R "hname!='desk3'" -R affinity[core(4)]`:                  `needs=name != "desk3"; threads=4`,
		`-m "desk1+2 others"`:                `needs=; prefers="desk1" in tags`,
		`-J "sea[1-10:3,20]%2" -o o.%J.%I`:   "name=sea; array=1-10:3,20%2; out=~/run/o.%A.%a; append=true",
		"-oo logs/ -eo e.%I":                 "out=~/run/logs/%j.out; err=~/run/e.0; append=false",
		"-cwd logs -o out":                   "dir=~/run/logs; out=~/run/logs/out",
		`-w 'done(prep) && ended(5) && 8'`:   "after=[job 4 to succeed job 5 to end job 8 to succeed]",
		`-env "all, ~SEA, A='1,2'"`:          "$SEA=; $A=1,2",
		"-M 8000 -R rusage[mem=4]":           "mem=4M; mem-limit=false; ignored=#BSUB -M 8000",
		"-env none":                          "$SEA=",
		"-b 20:00 -r -H -W 60 -wa URG -wt 2": "begin=2025-01-15 20:00:00; rerun=true; hold=true; signal={URG 2m0s false}",
		"-q long -P x -N -u a@b":             "ignored=#BSUB -q long, #BSUB -P x, #BSUB -N, #BSUB -u a@b",

		`-gpu "num=1"`:                  "error~GPUs",
		"-R rusage[ngpus_physical=1]":   "error~GPUs",
		"-Is":                           "error~no terminal",
		`-w "done(3) || done(4)"`:       "error~with &&",
		"-w done(nothing)":              `error~no job named "nothing"`,
		`-R "select[mem>]"`:             "error~no test of a host",
		`-R "2*{span[hosts=1]} + 4*{}"`: "error~--group",
	})
}

func TestSlurm(t *testing.T) {
	directives(t, "#SBATCH", map[string]string{
		"--job-name=sea":                        "dialect=slurm; start=; out=~/run/slurm-%j.out; err=; rerun=false; $SEA=north; $SLURM_SUBMIT_DIR=~/run; $SLURM_CPUS_PER_TASK=",
		"-N2 --ntasks-per-node 4 -c 2 --mem=8G": "ranks=8; hosts=2; threads=2; mem=2G; $SLURM_CPUS_PER_TASK=2; $SLURM_MEM_PER_NODE=8192",
		"-n 6 --cpus-per-t=2 --mem-per-cpu=500": "ranks=6; hosts=0; mem=1000M; $SLURM_MEM_PER_CPU=500",
		"-N 3":                                  "ranks=3; hosts=3",
		"-n 5 --ntasks-per-node=2":              "hosts=3; per-host=2",
		"-N 4 -n 2":                             "hosts=2; warnings~cannot use 4 nodes",
		"-t 90":                                 "time=1h30m0s",
		"-t 10:30":                              "time=11m0s",
		"-t 1-2":                                "time=26h0m0s",
		"--time=1-02:03":                        "time=26h3m0s",
		"--time=UNLIMITED":                      "time=0s",
		`-C "(a|b)&c" --prefer=ib`:              `needs=("a" in tags || "b" in tags) && "c" in tags; prefers="ib" in tags`,
		"-w desk[08-09],head -x desk1":          `ranks=3; hosts=3; needs=!(name == "desk1") && name in ["desk08", "desk09", "head"]`,
		"-a 0-15:4%2":                           "array=0-15:4%2; out=~/run/slurm-%A_%a.out",
		"-J sea -o logs/%x-%u-%j%%.out -e none": "out=~/run/logs/sea-ann-%j%%.out; err=/dev/null",
		"-a 1,3 -o %a/out":                      "out=~/run/%a/out; append=false",
		"-D logs --open-mode=append":            "dir=~/run/logs; out=~/run/logs/slurm-%j.out; append=true; $SLURM_SUBMIT_DIR=~/run",
		"--export=NONE":                         "$SEA=",
		"--export=A=1":                          "$SEA=; $A=1",
		"--export=ALL,A=1":                      "$SEA=north; $A=1",
		"-d afterok:4:6_2,singleton":            "after=[job 4 to succeed job 7 to succeed job 8 to end]",
		"--begin=now+2hours":                    "begin=2025-01-15 13:15:30",
		"-b 9:30pm":                             "begin=2025-01-15 21:30:00",
		"-b 2025-03-01T08:00":                   "begin=2025-03-01 08:00:00",
		"--nice --requeue -H":                   "priority=-100; rerun=true; hold=true",
		"-t 10 --signal=B:SIGUSR1@90":           "signal={USR1 1m30s true}",
		"-p short --mail-type=END --exclusive --gres=gpu:0 --mem=0": "ignored=#SBATCH -p short, #SBATCH --mail-type=END, #SBATCH --exclusive, #SBATCH --gres gpu:0, #SBATCH --mem=0",

		"--gres=gpu:2":         "error~GPUs",
		"--ntaks=4":            `error~did you mean "--ntasks"`,
		"-C a|b&c":             "error~add parentheses",
		"-C [a*2&b*4]":         "error~--group",
		"-C a&":                "error~not a whole condition",
		"-o %3a.out -a 1-2":    "error~pads a number",
		"-d afterok:4?after:5": "error~all of some earlier jobs",
		"-w desk[1-999999]":    "error~over 1000 hosts",
		"hetjob":               "error~--group",
	})
}

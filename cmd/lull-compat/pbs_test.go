package main

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"strings"
	"testing"
	"time"

	"lull/api"
	"lull/model"
)

func TestPBSTables(t *testing.T) {
	s := newSite(t)
	s.prints("qstat", `
Job ID                    Name             User            Time Use S Queue
------------------------- ---------------- --------------- -------- - -----
41.lull                   ocean            ada             01:02:05 R long
42.lull                   post             ada                    0 H lull
43.lull                   kept             ada                    0 H lull
44.lull                   theirs           bob                    0 Q lull
45[].lull                 sweep            ada             00:00:00 R lull`)
	s.prints("pbspro: qstat -x 40 45[]", `
Job id            Name             User              Time Use S Queue
----------------  ---------------- ----------------  -------- - -----
40.lull           old              ada               01:02:05 F lull
45[].lull         sweep            ada               00:00:00 B lull`)
	s.prints("qstat -an 41.lull 42", `
lull:
                                                                                  Req'd       Req'd       Elap
Job ID                  Username    Queue    Jobname          SessID  NDS   TSK   Memory      Time    S   Time
----------------------- ----------- -------- ---------------- ------ ----- ------ --------- --------- - ---------
41.lull                 ada         long     ocean                --     2      4    2048mb  02:00:00 R  01:02:05
   desk1/0-1+desk2/0-1
42.lull                 ada         lull     post                 --     1      1        --        -- H        --
   --`)
	s.columns("qstat -u bob,eve", "44.lull Q", 0, 9)
	s.columns("qstat -ubob@desk1", "44.lull", 0)
	s.columns("qstat long", "41.lull", 0)
	s.columns("qstat -i", "42.lull, 43.lull, 44.lull", 0)
	s.columns("qstat -r", "41.lull, 45[].lull", 0)
	s.columns("qstat -H", "40.lull F", 0, 9)
	s.columns("qstat -J", "45[].lull", 0)
	s.columns("qstat -n1w 41", "desk1/0*2+desk2/0*2", -1)
	s.prints("qstat -u eve", "")
}

func TestPBSArrays(t *testing.T) {
	s := newSite(t)
	s.columns("qstat -t 45[]", "45[5].lull R, 45[7].lull Q, 45[9].lull Q, 45[11].lull Q", 0, 4)
	s.columns("pbspro: qstat -t 45[].lull", "45[].lull B, 45[1].lull X, 45[3].lull X, 45[5].lull R, 45[7].lull Q, 45[9].lull Q, 45[11].lull Q", 0, 4)
	s.columns("qstat 45[9].lull 45.5 49", "45[9].lull Q, 45[5].lull R, 45[7].lull Q", 0, 4)
	s.mentions("qstat -x 45[1]", "<job_state>C</job_state>", "<exit_status>0</exit_status>")
	s.mentions("qstat -x 45[3]", "<exit_status>9</exit_status>")
	s.jobs[5].Tasks.Failed = 200 // more than the record lists, so this one may be among them
	s.mentions("qstat -x 45[1]", "<exit_status>-1</exit_status>")
}

func TestPollingByExitStatus(t *testing.T) {
	s := newSite(t)
	for _, id := range []string{"99", "99.lull", "40", "45[1]", "45[2]", "45[13]", "41[1]"} {
		s.fails("qstat "+id, 153, "qstat: Unknown Job Id Error "+id)
	}
	s.fails("qstat 99 41", 153, "41.lull")
	s.fails("pbspro: qstat 99", 153, "Unknown Job Id 99")
	s.fails("pbspro: qstat -f 40", 35, "40 Job has finished")
	s.fails("qstat 4x1", 1, "illegally formed")
	if got := s.run("qstat -x 99"); got.stdout != "" || got.status != 153 {
		t.Errorf("an unknown job gives %+v", got)
	}
	s.mentions("qstat -f 40", "job_state = C", "exit_status = 3")
	s.jobs[0].Ended = time.Now().Add(-keepCompleted)
	s.fails("qstat -f 40", 153, "Unknown")
	s.mentions("pbspro: qstat -xf 40", "job_state = F", "Exit_status = 3")
}

func TestOnlyAJobThatSucceededHasExitStatus0(t *testing.T) {
	s := newSite(t)
	for want, end := range map[int]func(*api.Job){0: ended(model.JobDone, new(0)), 271: ended(model.JobCancelled, nil), -1: ended(model.JobFailed, new(0))} {
		s.jobs = []api.Job{queued(1, "job", end)}
		s.mentions("qstat -f -x 1", fmt.Sprintf("<exit_status>%d</exit_status>", want))
	}
}

func TestAPausedJobNeverLooksFinished(t *testing.T) {
	s := newSite(t)
	for state, want := range map[model.JobState]string{model.JobMoving: "R r", model.JobParked: "S S", model.JobSuspended: "S S"} {
		s.jobs = []api.Job{queued(1, "job", on(state, "desk1"))}
		pbs, gridEngine, _ := strings.Cut(want, " ")
		s.columns("qstat 1", pbs, 4)
		s.columns("pbspro: qstat", pbs, 4)
		s.columns("sge: qstat", gridEngine, 4)
		s.columns("qstat -s pr", gridEngine, 4)
		s.mentions("qstat -j 1", "job_number:")
		s.mentions("sge: qstat -f", "      1 0.50000 job")
		s.mentions("qstat -xml", `<job_list state="running">`)
	}
}

func TestAnOutageIsNotTheEndOfAJob(t *testing.T) {
	s := newSite(t)
	for _, line := range []string{"qstat 41", "qstat", "qstat -j 41 -xml", "qdel 41", "qhost", "pbsnodes"} {
		s.outage = 100
		s.fails(line, 1, "cannot connect to server lull: Consul is away")
	}
	s.outage, s.patience = 1, time.Minute
	s.columns("qstat 41", "R", 4)
}

func TestPBSFullDisplay(t *testing.T) {
	s := newSite(t)
	s.prints("qstat -f -1 long", `
Job Id: 41.lull
    Job_Name = ocean
    Job_Owner = ada@lull
    resources_used.mem = 0kb
    resources_used.walltime = 01:02:05
    job_state = R
    queue = long
    server = lull
    ctime = Thu Mar  4 12:00:00 2027
    Error_Path = lull:/home/ada/out
    exec_host = desk1/0-1+desk2/0-1
    Hold_Types = n
    Join_Path = oe
    Output_Path = lull:/home/ada/out
    Priority = 0
    qtime = Thu Mar  4 12:00:00 2027
    Rerunable = False
    Resource_List.mem = 2097152kb
    Resource_List.ncpus = 4
    Resource_List.nodect = 2
    Resource_List.walltime = 02:00:00
    Variable_List = PBS_O_WORKDIR=/home/ada
    euser = ada
    start_time = Thu Mar  4 12:01:00 2027`)
	s.mentions("qstat -f 42 43", "depend = afterok:41.lull", "Hold_Types = s", "Hold_Types = u", "comment = held by ada")
	s.mentions("qstat -f @lull", "Job Id: 44.lull")

	var data struct {
		Job []struct {
			ID       string `xml:"Job_Id"`
			Created  int64  `xml:"ctime"`
			Walltime string `xml:"Resource_List>walltime"`
		}
	}
	s.must(xml.Unmarshal([]byte(s.output("qstat -x 41 42")), &data))
	if got, want := fmt.Sprint(data.Job), fmt.Sprintf("[{41.lull %d 02:00:00} {42.lull %[1]d }]", noon().Unix()); got != want {
		t.Errorf("the XML has %s, want %s", got, want)
	}
	var report struct {
		Jobs map[string]struct {
			State     string              `json:"job_state"`
			Status    int                 `json:"Exit_status"`
			Resources struct{ Ncpus int } `json:"Resource_List"`
		}
	}
	s.must(json.Unmarshal([]byte(s.output("qstat -xf -F json 40 41")), &report))
	if got := fmt.Sprint(report.Jobs); got != "map[40.lull:{F 3 {1}} 41.lull:{R 0 {4}}]" {
		t.Errorf("the JSON has %s", got)
	}
}

func TestPBSQueuesAndServer(t *testing.T) {
	s := newSite(t)
	s.prints("qstat -q", `
server: lull

Queue            Memory CPU Time Walltime Node  Run Que Lm  State
---------------- ------ -------- -------- ----  --- --- --  -----
long               --      --       --      --    1   0 --   E R
lull               --      --       --      --    1   3 --   E R
                                               ----- -----
                                                   2     3`)
	s.columns("qstat -Q", "long 1 0 1 0, lull 4 1 1 2", 0, 2, 5, 6, 7)
	s.columns("qstat -B", "lull 5 1 2 2 Active", 0, 2, 3, 4, 5, 10)
	s.mentions("qstat -B -f", "Server: lull\n", "total_jobs = 5")
	s.mentions("qstat -Qf long", "Queue: long\n", "Queued:0 Held:0 Waiting:0 Running:1")
}

func TestPbsnodes(t *testing.T) {
	s := newSite(t)
	s.prints("pbsnodes desk1", `
desk1
     state = job-exclusive
     power_state = Running
     np = 2
     properties = ocean
     ntype = cluster
     jobs = 0/41.lull,1/41.lull
     status = opsys=linux,state=job-exclusive,ncpus=4,physmem=8388608kb,availmem=7864320kb`)
	s.mentions("pbsnodes -av", "state = job-busy", "jobs = 41.lull/0, 41.lull/1", "resources_assigned.ncpus = 1")
	s.mentions("pbsnodes -a -F json", `"45[5].lull/0"`, `"ncpus": 2`)
	s.prints("pbsnodes -l", "desk5                offline\ndesk6                down")
	s.prints("pbsnodes -ln offline", "desk5                offline                    drained by root")
	s.prints("pbsnodes -l free", "desk3                free")
	var data struct {
		Node []struct {
			Name  string `xml:"name"`
			State string `xml:"state"`
		}
	}
	s.must(xml.Unmarshal([]byte(s.output("pbsnodes -x")), &data))
	if got := fmt.Sprint(data.Node[2:]); got != "[{desk3 free} {desk4 busy} {desk5 offline} {desk6 down}]" {
		t.Errorf("the XML has %s", got)
	}
	s.fails("pbsnodes desk9", 1, `there is no host "desk9"`)

	s.prints("pbsnodes -o -N fan desk1 desk2", "")
	s.ordered(`PUT desk1 {"reason":"fan"}`, `PUT desk2 {"reason":"fan"}`)
	s.prints("pbsnodes -c desk1", "")
	s.ordered("DELETE desk1")
	s.fails("pbsnodes -o", 2, "no node is named")
	s.fails("pbsnodes -N fan desk1", 2, "give -o too")
}

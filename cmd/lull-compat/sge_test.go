package main

import (
	"encoding/xml"
	"fmt"
	"testing"

	"lull/api"
	"lull/model"
)

// The headings and columns here are those of Grid Engine 8.1.9.
func TestGridEngineTables(t *testing.T) {
	s := newSite(t)
	s.prints("sge: qstat", `
job-ID  prior   name       user         state submit/start at     queue                          slots ja-task-ID
-----------------------------------------------------------------------------------------------------------------
     41 0.50000 ocean      ada          r     03/04/2027 12:01:00 long@desk1                         4
     45 0.50000 sweep      ada          r     03/04/2027 12:01:00 lull@desk3                         1 5
     42 0.50000 post       ada          hqw   03/04/2027 12:00:00                                    1
     43 0.50000 kept       ada          hqw   03/04/2027 12:00:00                                    1
     45 0.50000 sweep      ada          qw    03/04/2027 12:00:00                                    1 7-11:2`)
	s.prints("qstat -f -ne -s rhu", `
queuename                      qtype resv/used/tot. load_avg arch          states
---------------------------------------------------------------------------------
lull@desk1                     BP    0/2/2          2.00     lx-amd64
     41 0.50000 ocean      ada          r     03/04/2027 12:01:00     2
---------------------------------------------------------------------------------
lull@desk2                     BP    0/2/2          2.00     lx-amd64
     41 0.50000 ocean      ada          r     03/04/2027 12:01:00     2
---------------------------------------------------------------------------------
lull@desk3                     BP    0/1/2          1.00     lx-amd64
     45 0.50000 sweep      ada          r     03/04/2027 12:01:00     1 5

############################################################################
 - PENDING JOBS - PENDING JOBS - PENDING JOBS - PENDING JOBS - PENDING JOBS
############################################################################
     43 0.50000 kept       ada          hqw   03/04/2027 12:00:00     1`)
	s.prints("qstat -g c", `
CLUSTER QUEUE                   CQLOAD   USED    RES  AVAIL  TOTAL aoACDS  cdsuE
--------------------------------------------------------------------------------
lull                              0.42      5      0      1     12      2      4`)
	s.columns("qstat -g d -s p", "42 1, 43 1, 45 7, 45 9, 45 11", 0, -1)
	s.columns("qstat -g t -q long", "long@desk1 MASTER, long@desk2 SLAVE", 7, 8)
	s.columns("qstat -u *", "41, 45, 42, 43, 44, 45", 0)
	s.columns("sge: qstat -u bob", "44", 0)
	s.columns("qstat -s hj", "42", 0)
	s.columns("qstat -s z", "40 z", 0, 4)
	s.mentions("sge: qstat -r", "Full jobname:     ocean", "h_rt=7200")
	s.prints("sge: qstat -u eve", "")
}

func TestTheWaitingTasksOfAHeldArrayAreHeld(t *testing.T) {
	s := newSite(t)
	s.jobs = s.jobs[5:]
	s.jobs[0].State, s.jobs[0].Held = model.JobHeld, "held by ada"
	s.columns("sge: qstat", "r 5, hqw 7-11:2", 4, -1)
	s.columns("qstat -t", "R, H, H, H", 4)
}

func TestAnArrayStaysListedUntilItIsOver(t *testing.T) {
	s := newSite(t)
	s.jobs = s.jobs[5:6]
	s.jobs[0].Tasks.Made, s.jobs[0].Tasks.Open = 6, nil
	s.columns("sge: qstat", "45", 0)
}

func TestGridEngineXML(t *testing.T) {
	type entry struct {
		Phase  string `xml:"state,attr"`
		Number int    `xml:"JB_job_number"`
		State  string `xml:"state"`
		Queue  string `xml:"queue_name"`
		Tasks  string `xml:"tasks"`
	}
	s := newSite(t)
	var plain, byHost struct {
		Started []entry `xml:"queue_info>job_list"`
		Queued  []entry `xml:"queue_info>Queue-List>job_list"`
		Pending []entry `xml:"job_info>job_list"`
	}
	s.must(xml.Unmarshal([]byte(s.output("qstat -xml")), &plain))
	if got := fmt.Sprint(plain); got != "{[{running 41 r long@desk1 } {running 45 r lull@desk3 5}] [] [{pending 42 hqw  } {pending 43 hqw  } {pending 45 qw  7-11:2}]}" {
		t.Errorf("qstat -xml has %s", got)
	}
	s.must(xml.Unmarshal([]byte(s.output("qstat -f -xml -q long")), &byHost))
	if got := fmt.Sprint(byHost); got != "{[] [{running 41 r long@desk1 } {running 41 r long@desk2 }] []}" {
		t.Errorf("qstat -f -xml has %s", got)
	}
	s.prints("qstat -xml -u eve", "<?xml version='1.0'?>\n<job_info>\n  <queue_info>\n  </queue_info>\n  <job_info>\n  </job_info>\n</job_info>")
}

func TestGridEngineDetails(t *testing.T) {
	s := newSite(t)
	s.mentions("qstat -j 41", "\njob_number:                 41\n", "\nhard resource_list:         h_rt=7200,h_vmem=536870912\n")
	s.mentions("qstat -j 99,po*,45", "jid_predecessor_list:       41\n", "job-array tasks:            1-11:2\n")
	s.mentions("qstat -j 41 -xml", "<JB_job_number>41</JB_job_number>", "<PN_path>/home/ada/out</PN_path>")
	s.fails("qstat -j 40", 1, "Following jobs do not exist: \n40\n")
	s.mentions("qstat -xml -j 99", "<unknown_jobs>", "<ST_name>99</ST_name>")
}

func TestQhost(t *testing.T) {
	s := newSite(t)
	s.prints("qhost -j -q -h desk3,desk6", `
HOSTNAME                ARCH         NCPU NSOC NCOR NTHR  LOAD  MEMTOT  MEMUSE  SWAPTO  SWAPUS
----------------------------------------------------------------------------------------------
global                  -               -    -    -    -     -       -       -       -       -
desk3                   lx-amd64        2    1    2    4  1.00    8.0G  512.0M       -       -
   lull                 BP    0/1/2
   job-ID  prior   name       user         state submit/start at     queue      master ja-task-ID
   ----------------------------------------------------------------------------------------------
        45 0.50000 sweep      ada          r     03/04/2027 12:01:00 lull@desk3 MASTER 5
desk6                   lx-amd64        2    1    2    4     -    8.0G       -       -       -
   lull                 BP    0/0/2         u`)
	s.mentions("qhost -xml -j -q -h desk2 desk5", "<host name='global'>", "<hostvalue name='mem_total'>8.0G</hostvalue>",
		"<queuevalue qname='lull' name='state_string'>d</queuevalue>", "<jobvalue jobid='41' name='pe_master'>SLAVE</jobvalue>")
	s.columns("qhost -ncb -u bob -h desk1", "global -, desk1 2.00", 0, 3)
	s.hosts[4].Facts["mem_available"] = 0
	s.columns("qhost -h desk4,desk5", "-, 512.0M, -", 8)
	s.fails("qhost -h desk9", 1, `there is no host "desk9"`)
}

func TestALongArrayIsOneRow(t *testing.T) {
	s := newSite(t)
	s.jobs = []api.Job{queued(1, "many", func(j *api.Job) {
		j.Tasks = &api.Tasks{Total: model.MaxTasks, Array: model.Array{Spans: []model.Span{{First: 1, Last: model.MaxTasks, Step: 1}}}}
	})}
	s.columns("sge: qstat", "qw 1-1000000:1", 4, -1)
	s.columns("qstat 1[1000000]", "1[1000000].lull Q", 0, 4)
}

package main

import "testing"

func TestOrdersGoOnAfterAFailure(t *testing.T) {
	s := newSite(t)
	s.fails("qdel 41.lull 99 42 42.lull", 153, "Unknown Job Id Error 99")
	s.ordered("cancel 41", "cancel 42")
	s.fails("qdel 44 43", 159, "Unauthorized Request 44.lull: that is for its owner")
	s.ordered("cancel 43")
	s.fails("qdel 40", 153, "Unknown Job Id")
	s.fails("pbspro: qdel -W force 40", 35, "Job has finished")
	s.fails("sge: qdel 40,42", 1, "denied: job \"40\" does not exist\nada has deleted job 42\n")
	s.fails("sge: qhold 99", 3, `denied: job "99" does not exist`)
}

func TestOrdersByNameAndUser(t *testing.T) {
	s := newSite(t)
	s.prints("qdel all", "")
	s.ordered("cancel 41", "cancel 42", "cancel 43", "cancel 45")
	s.prints("sge: qdel -u ada oc* post", "ada has registered the job 41 for deletion\nada has deleted job 42")
	s.fails("qdel -u bob", 159, "44.lull")
	s.ordered()
	s.fails("qdel theirs", 153, "theirs")
	s.fails("qdel -u bob 41", 153, "41")
	s.ordered()
}

// An unset variable in a script must not widen an order to every job.
func TestAnEmptyWordNamesNoJob(t *testing.T) {
	s := newSite(t)
	for _, argv := range [][]string{{"qdel"}, {"qdel", ""}, {"qdel", "-u", ""}, {"qdel", "-u", "ada", ""}, {"qdel", "-t", "", "45"}, {"qstat", ""}} {
		if got := s.runWith(func(string) string { return "" }, argv...); got.status == 0 || got.stdout != "" {
			t.Errorf("%q: got %+v", argv, got)
		}
		s.ordered()
	}
}

func TestOrdersToTasks(t *testing.T) {
	s := newSite(t)
	s.prints("qdel 45[5].lull", "")
	s.ordered("cancel 48")
	s.prints("qdel 45.1-7", "ada has registered the job-array task 45.5 for deletion\nada has deleted job-array task 45.7")
	s.prints("qhold -t 7 45[]", "")
	s.ordered("hold 49")
	s.fails("qdel 45[9] 45[7]", 170, "name the whole array, 45")
	s.ordered("cancel 49")
	s.prints("qdel 45[5] 45[7,9] 45[11]", "")
	s.ordered("cancel 45")
	s.fails("qdel 45[1]", 153, "45[1].lull")
}

func TestHoldReleaseAndSignal(t *testing.T) {
	s := newSite(t)
	s.prints("qhold -h u 41 45[]", "")
	s.ordered("hold 41", "hold 45")
	s.prints("sge: qrls 42 43", "modified hold of job 42\nmodified hold of job 43")
	s.ordered("release 43")
	s.fails("qhold -h n 41", 2, "-h takes u, o or s")
	s.prints("qsig -s SIGUSR1 41", "")
	s.ordered(`signal 41 {"name":"USR1"}`)
	s.prints("qsig -s suspend 41", "")
	s.ordered("park 41")
}

package session

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"lull/api"
	"lull/model"
)

// inBubble runs a test in which time passes only when every goroutine waits.
func inBubble(t *testing.T, test func(*testing.T, *Session, *cluster)) {
	synctest.Test(t, func(t *testing.T) {
		s, c := begin(t)
		test(t, s, c)
	})
}

func TestAJobIsReapedOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Session, c *cluster) {
		runBulk(t, s, 1)
		for timeout, want := range map[int64]Code{0: ExitTimeout, 60: ExitTimeout, -2: InvalidArgument} {
			_, err := s.Wait(t.Context(), "1", timeout)
			expect(t, fmt.Sprint("a timeout of ", timeout), err, want)
		}
		codes := make(chan Code)
		for range 2 {
			go func() {
				_, err := s.Wait(t.Context(), "1", math.MaxInt64)
				codes <- CodeOf(err)
			}()
		}
		synctest.Wait()
		c.exit(1, 3)
		first, second := <-codes, <-codes
		equal(t, "two waits", []Code{min(first, second), max(first, second)}, []Code{Success, InvalidJob})
		for _, id := range []string{anyJob, "99", "", "one"} {
			_, err := s.Wait(t.Context(), id, forever)
			expect(t, "waiting for "+id, err, InvalidJob)
		}
	})
}

func TestManyJobsAreWaitedForWithoutAskingAfterEach(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Session, c *cluster) {
		runBulk(t, s, 1000)
		expect(t, "too soon", s.Synchronize(t.Context(), []string{allJobs}, 3600, true), ExitTimeout)
		for id := model.JobID(1000); id > 0; id-- {
			c.exit(id, int(id%7))
		}
		expect(t, "all", s.Synchronize(t.Context(), []string{allJobs}, forever, false), Success)
		expect(t, "disposing of one", s.Synchronize(t.Context(), []string{"1000", "1000"}, 0, true), Success)
		for id := 999; id > 0; id-- {
			end, err := s.Wait(t.Context(), anyJob, 0)
			expect(t, "any", err, Success)
			equal(t, "the next to have ended", []any{end.ID, end.Status.ExitCode()}, []int{id, id % 7})
		}
		expect(t, "reaped jobs", s.Synchronize(t.Context(), []string{"1", allJobs}, 0, true), Success)
		equal(t, "questions about single jobs", c.questions, 0)
	})
}

func TestAWaitRidesOutAnAgentThatIsAway(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Session, c *cluster) {
		runBulk(t, s, 2)
		c.do(func() { c.away = true })
		_, err := s.Wait(t.Context(), "1", 0)
		expect(t, "meanwhile", err, ExitTimeout)
		_, err = s.State("1")
		expect(t, "a question", err, CommunicationFailure)
		time.AfterFunc(time.Minute, func() {
			c.exit(1, 4)
			c.do(func() { c.away = false })
		})
		end, err := s.Wait(t.Context(), "1", 120)
		expect(t, "afterwards", err, Success)
		equal(t, "the status", end.Status.ExitCode(), 4)

		time.AfterFunc(time.Minute, func() {
			c.do(func() { delete(c.jobs, 2) })
			c.events <- api.Event{Kind: api.EventRelist}
		})
		end, err = s.Wait(t.Context(), anyJob, 120)
		expect(t, "a job that was forgotten during a gap", err, NoUsage)
		equal(t, "its id", end.ID, 2)
	})
}

func TestASignalOrTheSessionsEndEndsAWaitAndAnotherSessionGoesOn(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Session, c *cluster) {
		runBulk(t, s, 1)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := s.Wait(ctx, "1", forever)
		expect(t, "interrupted", err, ExitTimeout)
		time.AfterFunc(time.Minute, s.close)
		_, err = s.Wait(t.Context(), "1", forever)
		expect(t, "closed", err, NoActiveSession)

		synctest.Wait()
		c.exit(1, 0)
		next := newSession(c, defaultContact)
		defer next.close()
		_, err = next.Wait(t.Context(), "1", 0)
		expect(t, "in the next session", err, Success)
	})
}

func TestControl(t *testing.T) {
	s, c := begin(t)
	runBulk(t, s, 2, initialState, "drmaa_hold")
	step := func(id string, action Action, code Code, want ...State) {
		t.Helper()
		expect(t, fmt.Sprint("action ", action), s.Control(id, action), code)
		first, _ := s.State("1")
		second, _ := s.State("2")
		equal(t, "states", []State{first, second}, want)
	}
	step("1", Resume, CannotResume, UserOnHold, UserOnHold)
	step("1", Release, Success, Queued, UserOnHold)
	step("1", Release, CannotRelease, Queued, UserOnHold)
	step("1", Suspend, CannotSuspend, Queued, UserOnHold)
	step(allJobs, Release, Success, Queued, Queued)
	c.start(1)
	step("1", Hold, CannotHold, Running, Queued)
	step(allJobs, Hold, Success, Running, UserOnHold)
	step(allJobs, Suspend, Success, UserSuspended, UserOnHold)
	step(allJobs, Resume, Success, Running, UserOnHold)
	c.do(func() { c.jobs[2].Held = "held by root" })
	step("2", Release, CannotRelease, Running, SystemOnHold)
	step("2", Terminate, Success, Running, Failed)
	step("2", Terminate, Success, Running, Failed)
	step("3", Terminate, InvalidJob, Running, Failed)
	step("1", 5, InvalidArgument, Running, Failed)

	other := newSession(c, defaultContact)
	defer other.close()
	expect(t, "another session's end to all", other.Control(allJobs, Terminate), Success)
	equal(t, "what became of this one's job", c.jobs[1].Outcome, nil)
}

func TestStatuses(t *testing.T) {
	ran := time.Now()
	for want, job := range map[string]api.Job{
		"true false  false false 0":          {Started: ran, ExitCode: new(0)},
		"true false  false false 137":        {Started: ran, ExitCode: new(137)},
		"false true SIGUSR1 false false 138": {Started: ran, ExitCode: new(138), Fate: model.Fate{Signal: "USR1"}},
		"false true SIGSEGV true false 139":  {Started: ran, ExitCode: new(139), Fate: model.Fate{Signal: "SEGV", CoreDumped: true}},
		"false false  false true 127":        {Started: ran, ExitCode: new(127), Fate: model.Fate{NeverRan: true}},
		"false false  false true 1":          {State: model.JobCancelled},
		"false true SIGTERM false false 143": {Started: ran, State: model.JobCancelled},
		"false true SIGKILL false false 137": {Started: ran, State: model.JobFailed},
	} {
		s := statusOf(job)
		equal(t, "the status", fmt.Sprintf("%t %t %s %t %t %d", s.Exited(), s.Signaled(), s.Signal(), s.CoreDumped(), s.Aborted(), s.ExitCode()), want)
	}
}

func TestAFarmsWorkerIsNotWaitedFor(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Session, c *cluster) {
		c.jobs[2] = &model.Job{ID: 2, Task: &model.Task{Series: 1, Worker: true}}
		_, err := s.Wait(t.Context(), "2", 60)
		expect(t, "waiting", err, InvalidJob)
	})
}

func TestABulkWithAKeyThatFailsHalfWayIsMadeWholeByARepeat(t *testing.T) {
	s, c := begin(t)
	c.room = 30
	_, err := s.RunBulk(template(t, native, "--key k"), env(), 1, 40, 1)
	expect(t, "without room", err, Denied)
	c.room = maxBulk
	// A larger environment lets fewer jobs share a request.
	_, err = s.RunBulk(template(t, native, "--key k"), map[string]string{"LARGE": strings.Repeat("x", 20_000)}, 1, 40, 1)
	expect(t, "again", err, Success)
	queued, _ := c.Jobs(t.Context(), false)
	equal(t, "the jobs that were made, and that are queued", []int{len(c.jobs), len(queued)}, []int{40, 40})
}

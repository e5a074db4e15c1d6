"""What a workflow tool does through python3-drmaa. It runs in a shared directory."""

import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import time
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import drmaa
from drmaa import JobControlAction as Action
from drmaa import JobState as State
from drmaa import errors

PATIENCE = 90
HOLD = drmaa.JobSubmissionState.HOLD_STATE
session = drmaa.Session()


def shell(script: str, **attributes: object) -> drmaa.JobTemplate:
    # Were they all to have one name, a host could be set aside for those that fail on purpose.
    return drmaa.JobTemplate(jobName=script[:40], remoteCommand="/bin/sh", args=["-c", script], **attributes)


def start(script: str, **attributes: object) -> str:
    with shell(script, **attributes) as template:
        return session.runJob(template)


def fate(job: str) -> tuple[bool, int, str, bool]:
    end = session.wait(job, PATIENCE)
    return end.hasExited, end.exitStatus, end.terminatedSignal, end.wasAborted


def await_state(job: str, state: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while (now := session.jobStatus(job)) != state:
        assert time.monotonic() < deadline, f"job {job} is {now}, not {state}"
        time.sleep(0.05)


@contextmanager
def pestered(number: int) -> Iterator[None]:
    """Sends this process a signal again and again, so that one meets whatever it does."""
    sender = subprocess.Popen(["sh", "-c", f"while sleep 0.1 && kill -{number} $PPID; do :; done"])
    try:
        yield
    finally:
        sender.kill()
        sender.wait()


class Workflow(unittest.TestCase):
    def setUp(self) -> None:
        session.initialize()
        self.addCleanup(session.exit)
        self.addCleanup(session.control, session.JOB_IDS_SESSION_ALL.decode(), Action.TERMINATE)

    def test_a_job_gets_what_its_template_says(self) -> None:
        Path("input").write_text("read\n")
        os.environ["LATE"] = "late"
        job = start(
            "cat; echo $LATE $GIVEN $LULL_THREADS; echo oops >&2; exit 3",
            inputPath=":input", outputPath=":$drmaa_wd_ph$/out", errorPath="head:err",
            jobEnvironment={"GIVEN": "a=b"}, nativeSpecification="--threads 2", hardWallclockTimeLimit=b"600",
        )
        end = session.wait(job, PATIENCE)
        self.assertEqual((end.jobId, end.hasExited, end.exitStatus), (job, True, 3))
        self.assertGreaterEqual(int(end.resourceUsage["end_time"]), int(end.resourceUsage["submission_time"]))
        self.assertEqual((Path("out").read_text(), Path("err").read_text()), ("read\nlate a=b 2\n", "oops\n"))
        self.assertRaises(errors.InvalidJobException, session.wait, job, 0)

    def test_ends_are_told_apart_in_threads(self) -> None:
        jobs = [start("exit 137"), start("kill -KILL $$"), start("exit 126"), start("true", inputPath=":absent")]
        with ThreadPoolExecutor() as pool:
            self.assertEqual(list(pool.map(fate, jobs)), [
                (True, 137, "", False), (False, 137, "SIGKILL", False), (True, 126, "", False), (False, 126, "", True),
            ])

    def test_bulk_jobs(self) -> None:
        with shell("echo $LULL_TASK_ID >&2", outputPath=":bulk.$drmaa_incr_ph$", joinFiles=True, jobSubmissionState=HOLD) as template:
            jobs = session.runBulkJobs(template, 1, 19, 2)
        session.control(jobs[-1], Action.TERMINATE)
        session.control(session.JOB_IDS_SESSION_ALL, Action.RELEASE)
        session.synchronize(jobs, PATIENCE, False)
        self.assertEqual([session.jobStatus(job) for job in jobs], [State.DONE] * 9 + [State.FAILED])
        session.synchronize(jobs[:5], 0, True)
        ends = [session.wait(session.JOB_IDS_SESSION_ANY, 0) for _ in jobs[5:]]
        self.assertEqual({end.jobId: end.wasAborted for end in ends}, {job: job == jobs[-1] for job in jobs[5:]})
        self.assertRaises(errors.InvalidJobException, session.wait, session.JOB_IDS_SESSION_ANY, 0)
        self.assertEqual(Path("bulk.17").read_text(), "17\n")

    def test_a_large_bulk(self) -> None:
        with shell("true", jobSubmissionState=HOLD) as template:
            jobs = session.runBulkJobs(template, 1, 51, 1)
        self.assertEqual(len(set(jobs)), 51)
        self.assertEqual({session.jobStatus(job) for job in jobs}, {State.USER_ON_HOLD})

    def test_control(self) -> None:
        job = start("sleep 600", jobSubmissionState=HOLD)
        self.assertEqual(session.jobStatus(job), State.USER_ON_HOLD)
        self.assertRaises(errors.SuspendInconsistentStateException, session.control, job, Action.SUSPEND)
        session.control(job, Action.RELEASE)
        await_state(job, State.RUNNING)
        self.assertRaises(errors.HoldInconsistentStateException, session.control, job, Action.HOLD)
        session.control(job, Action.SUSPEND)
        self.assertEqual(session.jobStatus(job), State.USER_SUSPENDED)
        session.control(job, Action.RESUME)
        await_state(job, State.RUNNING)
        session.control(job, Action.TERMINATE)
        self.assertEqual(fate(job), (False, 143, "SIGTERM", False))

    def test_errors(self) -> None:
        self.assertRaises(errors.AlreadyActiveSessionException, session.initialize)
        self.assertRaises(errors.InvalidJobException, session.jobStatus, "999999")
        self.assertRaises(errors.InvalidArgumentException, shell, "true", transferFiles="o")
        self.assertRaisesRegex(errors.InvalidAttributeFormatException, "bytes", shell, "true", hardWallclockTimeLimit=60)
        self.assertRaisesRegex(errors.DeniedByDrmException, "never", start, "true", nativeSpecification="--threads 999")

    def test_ctrl_c_ends_a_wait_and_other_signals_do_not(self) -> None:
        job = start("true", jobSubmissionState=HOLD)
        signal.signal(signal.SIGUSR1, lambda *_: None)
        with pestered(signal.SIGUSR1):
            self.assertRaisesRegex(errors.ExitTimeoutException, "timed out", session.wait, job, 1)

        def once(*_: object) -> None:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            raise KeyboardInterrupt

        signal.signal(signal.SIGINT, once)
        with self.assertRaises(KeyboardInterrupt), pestered(signal.SIGINT):
            session.wait(job, session.TIMEOUT_WAIT_FOREVER)

    def test_a_wait_outlasts_the_agent(self) -> None:
        job = start("until [ -e restarted ]; do sleep 0.1; done; exit 5")
        self.assertRaises(errors.ExitTimeoutException, session.wait, job, 0)
        Path("waiting").write_text("for the restart")
        self.assertEqual(fate(job), (True, 5, "", False))

    def test_from_outside_with_a_token(self) -> None:
        token = subprocess.check_output(["lull", "token", "create", "--name", "drmaa"], text=True)
        session.exit()
        with patch.dict(os.environ, LULL_TOKEN=token.strip()):
            session.initialize()
            job = start("echo $PWD$LULL_TOKEN", outputPath=f":{os.getcwd()}/afar", joinFiles=True)
        self.assertEqual((fate(job), Path("afar").read_text()), ((True, 0, "", False), f"{Path.home()}\n"))
        subprocess.check_output(["lull", "token", "revoke", "drmaa"])
        self.assertRaises(errors.AuthorizationException, session.jobStatus, job)
        session.exit()
        session.initialize()


def passes(name: str) -> bool:
    limit = (512, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    resource.setrlimit(resource.RLIMIT_NOFILE, limit)
    result = unittest.TextTestRunner().run(Workflow(name))
    assert resource.getrlimit(resource.RLIMIT_NOFILE) == limit
    return result.wasSuccessful()


def main() -> None:
    # The agent's restart would fail the others' calls. They run side by side, each in a child with its own session.
    last = Workflow.test_a_wait_outlasts_the_agent.__name__
    names = [name for name in unittest.defaultTestLoader.getTestCaseNames(Workflow) if name != last]
    with multiprocessing.get_context("fork").Pool(len(names), maxtasksperchild=1) as pool:
        passed = pool.map(passes, names, chunksize=1)
    sys.exit(not (all(passed) and passes(last)))


if __name__ == "__main__":
    main()

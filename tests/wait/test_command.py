"""`eventwatch wait` on a real API server."""

import json
import subprocess
import tempfile
from pathlib import Path

import pytest

from eventwatch.demo.processes import poll
from tests.support.accounts import Account, kubeconfig_for, rule
from tests.support.builders import forklift, velero
from tests.support.builders import kubernetes as k
from tests.support.daemon import COMMAND, clean_environment, eventwatch

DONE = {"status": k.job_end("Complete", "CompletionsReached") | {"succeeded": 1}}


class Waiting:
    def __init__(self, kubeconfig, *args):
        self._stderr = Path(tempfile.mkdtemp()) / "stderr"
        with self._stderr.open("w") as stderr:
            command = [*COMMAND, "wait", "--kubeconfig", kubeconfig, "-n", "shop", *args]
            self.process = subprocess.Popen(
                command, env=clean_environment({"COLUMNS": ""}), stdout=subprocess.PIPE, stderr=stderr, text=True
            )

    def says(self, words):
        assert poll(lambda: words in self._stderr.read_text(), 60), self._stderr.read_text()

    def ending(self):
        stdout, _ = self.process.communicate(timeout=60)
        return self.process.returncode, stdout

    def close(self):
        self.process.kill()
        self.process.communicate()
        self._stderr.unlink()
        self._stderr.parent.rmdir()


@pytest.fixture
def waiting(plane, cleanup):
    def start(*args, kubeconfig=plane.kubeconfig):
        started = Waiting(kubeconfig, *args)
        cleanup.callback(started.close)
        return started

    return start


def wait(kubeconfig, *args):
    return eventwatch("wait", "--kubeconfig", kubeconfig, "-n", "shop", *args)


def test_it_rides_out_an_outage_and_ends_when_all_have_succeeded(stage, waiting, new_relay):
    relay, first, second = new_relay(stage.plane), k.job("one", labelled=False), k.job("two")
    stage.act(objects=[first, second])
    command = waiting("job/one", "jobs.batch/two", kubeconfig=kubeconfig_for(stage.plane, port=relay.port))
    command.says("Job shop/two in Running")
    stage.act(objects=[first | DONE])
    command.says("Job shop/one has succeeded")
    relay.cut()
    stage.act(objects=[second | DONE])
    assert command.process.poll() is None
    relay.resume()
    assert command.ending() == (0, "")


def test_a_failure_ends_it_with_1_and_with_the_cause_from_the_log(stage, waiting):
    job = k.job(age=60)
    stage.act(objects=[job])
    command = waiting("job", "copy")
    command.says("in Running")
    failed = job | {"status": k.job_end("Failed", "BackoffLimitExceeded") | {"failed": 1}}
    stage.act(objects=[k.pod(job, k.exited(2)), failed], logs={"shop/copy-x7k2p": "error: disk full\n"})
    code, answer = command.ending()
    assert (code, "has failed" in answer, "error: disk full" in answer) == (1, True, True)


def test_a_deletion_ends_it_with_4(stage, waiting):
    stage.act(objects=[k.job()])
    command = waiting("job/copy")
    command.says("in Running")
    stage.act(delete=["Job/shop/copy"])
    code, answer = command.ending()
    assert (code, "was deleted" in answer) == (4, True)


def test_a_plan_that_is_deleted_before_its_first_run_ends_it_with_4(stage, waiting):
    stage.act(objects=[forklift.plan()])
    command = waiting("plan/wave", "-n", "forklift")
    command.says("has had no run; waiting for the first")
    stage.act(delete=[forklift.PLAN])
    assert command.ending() == (4, "It has had no run, or none is left.\n")


def test_a_schedule_that_can_have_no_run_fails_fast(stage):
    status = {"validationErrors": ["invalid schedule"]}
    stage.act(objects=[velero.velero("Schedule/shop/nightly", "FailedValidation", {"schedule": "x"}, **status)])
    result = wait(stage.plane.kubeconfig, "schedule/nightly", "--fail-fast", "--patience=0", "--timeout=20s")
    assert (result.returncode, "invalid schedule" in result.stdout) == (1, True)


@pytest.mark.parametrize(("flag", "code"), [("--fail-fast", 1), ("--timeout=1s", 3)])
def test_a_stuck_operation_ends_it_only_if_asked_to(stage, flag, code):
    job = k.job(age=300)
    stage.act(objects=[job, k.pod(job, k.unscheduled("Insufficient cpu", 200))])
    result = wait(stage.plane.kubeconfig, "job/copy", flag)
    assert (result.returncode, "Insufficient cpu" in result.stdout, "Insufficient cpu" in result.stderr) == (
        code,
        True,
        True,
    )


def test_what_it_cannot_look_at_ends_it_with_2(stage):
    stage.act(objects=[k.job()])
    missing = wait(stage.plane.kubeconfig, "job/cpy")
    assert (missing.returncode, "did you mean copy?" in missing.stderr) == (2, True)
    refused = wait(Account(stage, [rule("list", "jobs", "batch")]).kubeconfig, "job/copy")
    assert (refused.returncode, "may not watch jobs.batch" in refused.stderr) == (2, True)
    assert wait(stage.plane.kubeconfig, "copy").returncode == 2


def test_it_gives_the_tally_as_it_changes_and_json_at_the_end(stage, waiting):
    job = k.job(age=60)
    job["spec"] = job.get("spec", {}) | {"completionMode": "Indexed", "completions": 4}
    stage.act(objects=[job])
    command = waiting("job/copy", "-o", "json")
    command.says("Job shop/copy: 4 indexes: 4 queued")
    for done in (1, 2, 3):
        stage.act(objects=[job | {"status": {"succeeded": done, "completedIndexes": ",".join("012"[:done])}}])
        command.says(f"4 indexes: {done} done, {4 - done} queued; {25 * done}%")
    command.says("% a minute, about ")
    stage.act(objects=[job | {"status": DONE["status"] | {"succeeded": 4, "completedIndexes": "0-3"}}])
    code, stdout = command.ending()
    whole = json.loads(stdout)
    (operation,) = whole["operations"]
    assert (code, whole["exitCode"], operation["outcome"], operation["parts"]["done"]) == (0, 0, "succeeded", 4)


def test_failing_fast_answers_only_when_the_first_look_has_reached_the_cause(stage):
    job = k.job(age=300)
    stage.act(objects=[job, k.claim(storageClassName="gone"), k.pod(job, k.unscheduled(age=200), claims=["data"])])
    result = wait(stage.plane.kubeconfig, "job/copy", "--fail-fast", "--patience=0")
    assert (result.returncode, "StorageClassNotFound" in result.stdout) == (1, True)
    assert "No answer has come yet" not in result.stdout + result.stderr

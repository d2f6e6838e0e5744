"""`eventwatch wait` on a CronJob, on a real API server: an old success is no answer."""

import pytest

from tests.support.builders.jobs import cronjob, scheduled_run
from tests.support.daemon import eventwatch

HOUR, DAY = 3600, 86400


def wait(stage, *flags):
    done = eventwatch("wait", "--kubeconfig", stage.plane.kubeconfig, "-n", "shop", "cronjob/dump", *flags)
    return done.returncode, done.stdout + done.stderr


def succeeded(age, **spec):
    return [cronjob(age + 60, age, **spec), *scheduled_run("dump-1", "Complete", age)]


@pytest.mark.parametrize(("age", "spec"), [(9 * HOUR, {}), (60, {"suspend": True})], ids=["on time", "just paused"])
def test_its_last_success_counts(stage, age, spec):
    stage.act(objects=succeeded(age, **spec))
    assert wait(stage, "--timeout=60s")[0] == 0


@pytest.mark.parametrize(("spec", "words"), [({}, "is overdue"), ({"suspend": True}, "is paused")])
def test_an_old_success_does_not_count(stage, spec, words):
    stage.act(objects=succeeded(23 * DAY, **spec))
    code, said = wait(stage, "--timeout=3s")
    assert (code, f"{words}; waiting for its next run" in said) == (3, True), said


def test_an_overdue_one_fails_fast(stage):
    stage.act(objects=succeeded(23 * DAY))
    code, said = wait(stage, "--fail-fast", "--timeout=60s")
    assert (code, "has not succeeded since" in said) == (1, True), said


@pytest.mark.parametrize(("kept", "words"), [(True, "no space left"), (False, "has been deleted")])
def test_a_failed_last_run_counts_whether_or_not_it_is_kept(stage, kept, words):
    failed = scheduled_run("dump-2", "Failed", 9 * HOUR) if kept else []
    stage.act(objects=[cronjob(9 * HOUR + 60, 33 * HOUR), *scheduled_run("dump-1", "Complete", 33 * HOUR), *failed])
    code, said = wait(stage, "--timeout=60s")
    assert (code, words in said) == (1, True), said

"""When the Monitor diagnoses an owner, and what it watches meanwhile."""

from itertools import pairwise

import pytest

from eventwatch.diagnosis.observe import observe
from eventwatch.model.view import Unknown
from tests.support import served
from tests.support.builders import copier as c
from tests.support.builders import kubernetes as k
from tests.support.builders.jobs import JOB, POD, cronjob, event, failed_job, job, pod, started, stuck
from tests.support.builders.kubernetes import manifest, running
from tests.support.lines import told
from tests.support.world import World

HOUR = 3600


def test_progress_gives_each_phase_once_and_the_end():
    world = World(progress=True)
    lines = world.act({"objects": [job()]})
    lines += world.act({"objects": [started(0), pod(running())]}) + world.wait(30)
    done = job(conditions=[{"type": "Complete", "status": "True"}])
    lines += world.act({"objects": [done]}) + world.act({"delete": [POD, JOB]})
    assert [line["phase"] for line in lines] == ["Starting", "Running", "Complete"]
    assert not any("findingId" in line for line in lines)


def test_changes_during_an_owners_rest_make_one_diagnosis_at_its_end():
    world = World()
    world.act({"objects": [job(), pod(running())]})
    (owner,), before = world.monitor.owners.values(), world.monitor.diagnoses
    owner.rests_until = world.now + 0.8
    for number in range(3):
        world.act({"objects": [manifest(POD, metadata={"labels": {"round": str(number)}})]})
        world.wait(0.2)
    assert world.monitor.diagnoses == before
    world.wait(0.3)
    assert world.monitor.diagnoses == before + 1


def test_a_standing_stall_is_not_diagnosed_again_while_nothing_changes():
    world = c.world(c.copy(phase="Planning", age=700))
    before = world.monitor.diagnoses
    assert (told(world.lines), world.wait(HOUR), world.monitor.diagnoses) == (["open Stalled"], [], before)


@pytest.mark.parametrize("end", [("Complete", "CompletionsReached"), ("Failed", "BackoffLimitExceeded")])
def test_an_operation_that_ends_with_an_open_finding_releases_its_watches(end):
    world, job = World(), k.job("copy", age=200)
    served.stage(world, {"objects": [job, k.pod(job, None, "copy")], "events": [k.warning("Pod/shop/copy")]})
    assert [line["findingState"] for line in world.wait(2)] == ["open"]
    served.stage(world, {"objects": [job | {"status": k.job_end(*end)}]})
    assert world.wait(40)
    assert world.source.local.in_demand() == []


def test_a_diagnosis_that_crashes_is_retried_with_back_off_and_holds_up_no_other(monkeypatch):
    def crashing(owner, *rest):
        if owner.metadata.name != "copy":
            return observe(owner, *rest)
        tries.append(world.now)
        raise RuntimeError("a bug")

    (world, _), tries = stuck(event(), remind_every=10**9), []
    world.tolerates_bugs = True
    with monkeypatch.context() as patch:
        patch.setattr("eventwatch.diagnosis.monitor.observe", crashing)
        lines = world.act({"objects": [pod(running()), failed_job("other", 0)]}) + world.wait(1200)
    assert [later - earlier for earlier, later in pairwise(tries)] == [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]
    assert told(lines) == ["failed DeadlineExceeded"]
    assert told(world.wait(300)) == ["recovered FailedMount"]


def test_a_stall_waits_for_the_watches_that_looking_into_it_has_opened():
    world = World()
    world.unknown["Event"] = Unknown.LOADING
    assert world.act({"objects": [cronjob(9 * 86400, 9 * 86400 - 60)]}) + world.wait(5) == []
    assert "Event" in world.asked
    world.unknown.clear()
    assert told(world.wait(0)) == ["open Overdue"]

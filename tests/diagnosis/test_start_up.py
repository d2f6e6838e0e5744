"""How eventwatch dates a wait that began before it started."""

import pytest

from tests.support.builders import copier as c
from tests.support.builders import kubernetes as k
from tests.support.builders import volsync as v
from tests.support.builders.jobs import pod, started
from tests.support.lines import told
from tests.support.world import World

HOUR = 3600


@pytest.mark.parametrize(("age", "expected"), [(5, []), (700, ["open Stalled"])])
def test_at_start_up_a_step_is_as_old_as_the_newest_sign_of_progress(age, expected):
    step = c.copy(phase="Preparing", age=9000, since=None, conditions=[k.condition("Scanned", age=age)])
    assert told(c.world(step).lines) == expected


def test_a_pod_that_has_just_been_made_dates_the_wait_after_a_restart():
    world = c.world(c.copy(phase="Copying", since=None), c.worker(k.running()))
    world.wait(9000)
    world.act({"objects": [c.copy(phase="Preparing", age=9000, since=None), c.worker(None, name="next")]})
    world.restart()
    assert world.wait(590) == []
    assert told(world.wait(20)) == ["open Stalled"]


def test_at_start_up_a_job_between_two_pods_has_waited_since_the_last_one_ended():
    job = k.job(age=2 * HOUR, spec={"completions": 3}, active=0, succeeded=1)
    world = World()
    assert world.act({"objects": [job, pod(k.exited(0, "Completed", 2))]}) + world.wait(590) == []
    assert told(world.wait(20)) == ["open Stalled"]


def test_at_start_up_the_new_pod_of_an_old_job_has_waited_since_it_was_made():
    job = k.job(age=2 * HOUR) | {"metadata": started()["metadata"] | {"creationTimestamp": k.ago(2 * HOUR)}}
    world = World()
    assert world.act({"objects": [job, pod(None, nodeName=None)]}) + world.wait(590) == []
    assert told(world.wait(20)) == ["open Stalled"]


def test_at_start_up_a_run_overruns_no_earlier_than_its_pod_began():
    source = v.source(status=v.syncing(50 * HOUR, lastSyncTime=k.ago(51 * HOUR), lastSyncDuration="2m"))
    world = v.cluster(source, v.volumes(source), v.mover(source, k.running(100), age=50 * HOUR))
    assert world.lines + world.wait(1690) == []
    assert told(world.wait(20)) == ["open Overrunning"]

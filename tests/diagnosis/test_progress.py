"""ProgressFrozen and Overrunning: long work is judged by its progress, or else by how long it takes."""

import pytest

from tests.support.builders import copier as c
from tests.support.builders import kubernetes as k
from tests.support.builders.copier import advancing
from tests.support.builders.jobs import JOB, event, pod
from tests.support.lines import only, told
from tests.support.world import World

WEEK = 7 * 86400
HOUR = 3600


def test_progress_that_stands_still_is_reported_at_the_long_limit_and_ends_when_it_moves():
    world = c.world(c.copy(age=9000, done=42, total=100), c.worker(k.running(9000)))
    assert world.lines + world.wait(1790) == []
    assert only(world.wait(20), eventReason="ProgressFrozen", pod="shop/a-worker")["progressPercent"] == 42
    world.act({"objects": [k.obj(c.API, "Copy", "a", status={"done": 43})]})
    world.wait(9)
    assert told(world.lines) == ["open ProgressFrozen", "recovered ProgressFrozen"]


def test_a_slow_transfer_that_moves_is_quiet_however_long_the_last_one_took():
    world = c.world(c.copy(lastDuration="1m"), c.worker(k.running()))
    advancing(world, "a", 20)
    assert world.lines == []


def test_progress_below_an_owner_counts_for_it_and_only_the_frozen_part_is_reported():
    world = c.world(c.copy(done=9, total=10), c.copy("part", owner="Copy/shop/a"))
    advancing(world, "part", 5)
    assert world.lines == []
    assert [(line["ownerName"], line["eventReason"]) for line in world.wait(WEEK)] == [("part", "ProgressFrozen")]


@pytest.mark.parametrize(("usual", "after"), [("2m", 1800), ("1h", 10 * HOUR)])
def test_a_run_overruns_at_ten_times_the_last_and_no_sooner_than_the_long_limit(usual, after):
    world = c.world(c.copy(age=after - 10, lastDuration=usual), c.worker(k.running(after - 10)))
    assert world.lines == []
    assert f"took {usual}" in only(world.wait(20), eventReason="Overrunning")["eventMessage"]
    world.restart()
    assert only(world.wait(0))["findingId"] == world.lines[0]["findingId"]


def test_a_listener_has_no_limit():
    assert c.world(c.copy(phase="Listening", lastDuration="1m", done=1), c.worker(k.running())).wait(WEEK) == []


@pytest.mark.parametrize(
    ("annotations", "status", "hours"),
    [(None, {}, 24), ({"eventwatch/max-duration": "72h"}, {}, 72), (None, {"done": 100, "total": 100}, 24)],
    ids=["a first run", "by its annotation", "after 100%"],
)
def test_a_run_with_no_measure_overruns_at_the_maximum_duration(annotations, status, hours):
    world = c.world(c.copy(meta={"annotations": annotations}, **status), c.worker(k.running()))
    assert world.wait(hours * HOUR - 10) == []
    assert "eventwatch/max-duration" in only(world.wait(20), eventReason="Overrunning")["eventMessage"]


def test_an_amount_that_falls_and_rises_again_is_no_progress():
    world = c.world(c.copy(done=5, total=100), c.worker(k.running()))
    for done in [0, 5] * 20:
        world.act({"objects": [k.obj(c.API, "Copy", "a", status={"done": done})]})
        world.wait(300)
    assert [each for each in told(world.lines) if not each.startswith("ongoing")] == ["open ProgressFrozen"]


def test_a_phase_whose_progress_comes_in_large_steps_is_frozen_only_after_its_own_limit():
    world = c.world(c.copy(phase="Compacting", done=1, total=3), c.worker(k.running()))
    assert world.lines + world.wait(5 * HOUR - 10) == []
    assert told(world.wait(20)) == ["open ProgressFrozen"]


def test_a_quota_that_only_slows_a_job_is_a_note_until_its_count_stands_still():
    job = k.job(age=900, spec={"parallelism": 4, "completions": 20}, succeeded=5)
    refusal = event("FailedCreate", "exceeded quota", JOB, first=900, count=20)
    world = World()
    assert world.act({"objects": [job, pod(k.running(10))], "events": [refusal]}) + world.wait(1700) == []
    assert told(world.wait(200)) == ["open ProgressFrozen"]

"""Which run `wait` means, on a virtual clock."""

from eventwatch.model.view import Unknown
from eventwatch.wait.target import Exit, Target, worst
from tests.support.builders import copier as c
from tests.support.builders import jobs
from tests.support.builders import kubernetes as k
from tests.support.builders import volsync as v
from tests.support.world import World


def verdicts(first, *changes, fail_fast=False):
    """What a wait that begins at `first` makes of it, and of each change in turn."""
    world, target = c.world(first), Target(recurring=True, fail_fast=fail_fast)
    found = [target.verdict(world.diagnosis("a"))]
    for change in changes:
        world.wait(100)
        world.stage({"objects": [change]})
        seen = []
        for seconds in (0, 4):
            world.wait(seconds)
            seen.append(target.verdict(world.diagnosis("a")))
        found.append(next((code for code in seen if code is not None), None))
    return found


def succeeded(age=0, **more):
    return c.ended("a", "Done", age, lastSuccess=k.ago(age), **more)


def test_an_owner_at_rest_is_waited_for_until_its_next_run_has_ended():
    assert verdicts(succeeded(500), c.copy(), succeeded()) == [None, None, Exit.SUCCEEDED]


def test_a_run_that_begins_and_ends_between_two_looks_counts():
    assert verdicts(succeeded(500), succeeded()) == [None, Exit.SUCCEEDED]


def test_an_earlier_failure_is_not_this_runs_not_even_under_fail_fast():
    earlier = c.ended("a", "Failed", 50)
    assert verdicts(earlier, c.copy(), c.ended("a", "Partly", 0), fail_fast=True) == [None, None, Exit.FAILED]


def test_the_end_of_a_run_from_before_the_trigger_is_no_success():
    under_way = c.copy(spec={"trigger": "second"})
    changes = [succeeded(trigger="first"), c.copy(), succeeded(trigger="second")]
    assert verdicts(under_way, *changes) == [None, None, None, Exit.SUCCEEDED]


def test_a_sync_that_the_next_one_follows_at_once_has_succeeded():
    source = v.source(spec={"trigger": None}, status=v.syncing(100))
    world, target = v.cluster(source, v.volumes(source)), Target(recurring=True, fail_fast=False)
    name = source["metadata"]["name"]
    assert target.verdict(world.diagnosis(name)) is None
    world.put(v.source(spec={"trigger": None}, status=v.syncing(0, lastSyncTime=k.ago(0))))
    assert target.verdict(world.diagnosis(name)) is Exit.SUCCEEDED


def test_a_finding_ends_the_wait_only_under_fail_fast():
    crash = c.worker(k.exited(1))
    assert verdicts(c.copy(), crash) == [None, None]
    assert verdicts(c.copy(), crash, fail_fast=True) == [None, Exit.FAILED]


def test_failing_fast_waits_for_what_is_still_loading():
    world, target = World(), Target(recurring=False, fail_fast=True)
    world.act({"objects": [jobs.started(), jobs.pod(k.exited(1))]})
    world.unknown["Event"] = Unknown.LOADING
    world.wait(0)
    assert world.diagnosis("copy").cause
    assert target.verdict(world.diagnosis("copy")) is None
    world.unknown.clear()
    world.wait(0)
    assert target.verdict(world.diagnosis("copy")) is Exit.FAILED


def test_a_canceled_run_is_no_success():
    assert verdicts(c.copy(), c.ended("a", "Canceled", 0)) == [None, Exit.CANCELED]


def test_a_failure_outranks_the_other_endings():
    assert worst([Exit.SUCCEEDED, Exit.CANCELED, Exit.TIMED_OUT, Exit.FAILED]) is Exit.FAILED
    assert worst([Exit.SUCCEEDED, Exit.CANCELED]) is Exit.CANCELED

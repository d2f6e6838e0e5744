"""Nothing stuck stays silent: frozen progress, overruns, queues, missed schedules and dead operators."""

import pytest

from eventwatch.model.view import Unknown
from tests.support.builders import copier as c
from tests.support.builders import kubernetes as k
from tests.support.builders.jobs import pod, started
from tests.support.lines import only, told
from tests.support.world import World

HOUR, WEEK = 3600, 7 * 86400
TIMER = "Timer/shop/hourly"


def moving(world, name, steps, every=1500, **more):
    for done in range(steps):
        world.act({"objects": [k.obj(c.API, "Copy", name, status={"done": done, "total": 100}, **more)]})
        world.wait(every)


def test_progress_that_stands_still_is_reported_at_the_long_limit_and_ends_when_it_moves():
    world = c.world(c.copy(age=9000, done=42, total=100), c.worker(k.running(9000)))
    assert world.lines + world.wait(1790) == []
    assert only(world.wait(20), eventReason="ProgressFrozen", pod="shop/a-worker")["progressPercent"] == 42
    world.act({"objects": [k.obj(c.API, "Copy", "a", status={"done": 43})]})
    world.wait(9)
    assert told(world.lines) == ["open ProgressFrozen", "recovered ProgressFrozen"]


def test_a_slow_transfer_that_moves_is_quiet_however_long_the_last_one_took():
    world = c.world(c.copy(lastDuration="1m"), c.worker(k.running()))
    moving(world, "a", 20)
    assert world.lines == []


def test_progress_below_an_owner_counts_for_it_and_only_the_frozen_part_is_reported():
    world = c.world(c.copy(done=9, total=10), c.copy("part", owner="Copy/shop/a"))
    moving(world, "part", 5)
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


def test_a_long_phase_whose_work_has_ended_is_a_stall():
    world = c.world(c.copy(age=9000), c.worker(k.exited(0, age=590)))
    assert world.lines == []
    assert "Its work has ended (Pod shop/a-worker)" in only(world.wait(20), eventReason="Stalled")["eventMessage"]


def test_a_job_that_has_no_pod_left_is_a_stall():
    world = World()
    assert "none of its pods" in only(world.act({"objects": [started()]}) + world.wait(610))["eventMessage"]


@pytest.mark.parametrize(
    ("done", "runs_on", "expected"), [("copy", "proxy", 1), ("istio-proxy", "copy", 0), ("prepare", "copy", 1)]
)
def test_a_sidecar_that_outlives_the_work_is_a_stall(done, runs_on, expected):
    status = k.running(900, ready=False)
    status["containerStatuses"] = [
        k.exited(0, age=700)["containerStatuses"][0] | {"name": done},
        k.running(900)["containerStatuses"][0] | {"name": runs_on},
    ]
    containers = [{"name": name, "image": f"example.com/{name}"} for name in (done, runs_on)]
    lines = World().act({"objects": [started(900), pod(status, containers=containers)]})
    assert [runs_on in line["eventMessage"] for line in lines] == [True] * expected


def test_a_queue_whose_head_gets_on_is_no_stall_and_its_time_starts_when_the_head_has_gone():
    world = c.world(c.copy("head"), c.copy("next", "Queued", 9000))
    moving(world, "head", 4)
    assert world.lines + world.act({"objects": [c.ended("head", "Done", 0)]}) + world.wait(590) == []
    assert told(world.wait(20)) == ["open Stalled"]


def test_a_queue_behind_stuck_work_has_that_works_cause():
    crashed = c.worker(k.exited(1, message="no space left"), of="head")
    world = c.world(c.copy("next", "Queued", 100), c.copy("head", age=200), crashed)
    head, queued = world.lines
    assert (queued["ownerName"], queued["rootCause"], queued["causeId"]) == ("next", False, head["causeId"])
    assert "no space left" in queued["eventMessage"]


def restarted(age, reason="OOMKilled"):
    return k.running(age, lastState=k.exited(137, reason, age)["containerStatuses"][0]["state"])


def test_an_operator_that_is_down_needs_only_patience_and_is_the_cause_of_the_stall():
    world = c.world(c.copy(phase="Planning"), c.operator(k.waiting("ImagePullBackOff", "no such tag", 0)))
    assert world.lines + world.wait(55) == []
    [cause] = world.wait(10)
    [stall] = world.wait(545)
    assert (cause["eventReason"], stall["eventReason"], stall["rootCause"]) == ("OperatorDown", "Stalled", False)
    assert (cause["objectName"], cause["causeId"]) == ("copier-0", stall["causeId"])
    lines = world.act({"objects": [c.operator(k.running()), c.ended("a", "Done", 0)]}) + world.wait(9)
    assert (sorted(told(lines)), "Pod" in world.asked) == (["movedOn Stalled", "recovered OperatorDown"], False)


def test_an_operator_that_is_back_within_patience_is_no_finding():
    world = c.world(c.copy(), c.worker(k.running()), c.operator(k.waiting(age=0)))
    assert world.wait(50) + world.act({"objects": [c.operator(k.running())]}) + world.wait(300) == []


def test_a_stall_beside_a_running_operator_does_not_advise_to_start_it():
    message = only(c.world(c.copy(phase="Planning", age=700), c.operator(k.running(900))).lines)["eventMessage"]
    assert "The operator is running" in message
    assert "kubectl logs" in message
    assert "Check that" not in message


@pytest.mark.parametrize(("age", "reasons"), [(30, ["OperatorRestarted"]), (9000, ["OperationFailed"])])
def test_a_failure_is_blamed_on_an_operator_that_was_killed_in_its_time(age, reasons):
    lines = c.world(c.ended("a", "Failed", 20), c.operator(restarted(age))).lines
    assert [line["eventReason"] for line in lines] == reasons


def test_one_replica_that_is_down_is_no_cause_while_another_runs():
    world = c.world(c.copy(phase="Planning", age=700), c.operator(k.waiting()), c.operator(k.running(900), "copier-1"))
    assert told(world.lines) == ["open Stalled"]


def test_without_the_right_to_see_the_operator_the_stall_stands_alone():
    world = c.world(c.copy(phase="Planning"), c.operator(k.waiting()))
    world.unknown["Pod"] = Unknown.UNREADABLE
    assert told(world.wait(610)) == ["open Stalled"]
    assert world.diagnosis("a").complete


def run(name, phase, age, **more):
    return c.ended(name, phase, age, owner=TIMER, **more)


def test_a_run_that_has_not_begun_is_overdue_until_one_does():
    world = c.world(c.timer(last=k.ago(HOUR)), run("first", "Done", HOUR - 60))
    assert world.lines + world.wait(590) == []
    assert "last succeeded 1h9m ago" in only(world.wait(20), eventReason="Overdue")["eventMessage"]
    world.act({"objects": [c.copy("second", owner=TIMER)]})
    assert told(world.wait(9)) == ["recovered Overdue"]


def test_runs_that_keep_failing_are_overdue_with_their_cause():
    runs = [run("a", "Done", 3 * HOUR - 60), run("b", "Failed", 2 * HOUR - 60), run("c", "Failed", 30)]
    world = c.world(c.timer(last=k.ago(0)), *runs, c.worker(k.exited(1, age=40, message="access denied"), of="c"))
    line = only(world.lines, eventReason="Overdue")
    assert (line["rootCause"], line["causeId"]) == (False, only(world.lines, ownerName="c")["causeId"])
    assert "access denied" in line["eventMessage"]
    assert not [line for line in world.lines if line["ownerName"] == "b"]


def test_a_slow_run_that_moves_keeps_its_schedule_quiet():
    world = c.world(c.timer(last=k.ago(0)), run("a", "Done", HOUR - 60), c.copy("b", owner=TIMER))
    moving(world, "b", 12)
    assert world.lines == []


def test_a_scheduled_run_overruns_against_the_one_before():
    world = c.world(c.timer("@daily", last=k.ago(0)), run("a", "Done", 86400 - 60), c.copy("b", owner=TIMER))
    assert only(world.wait(1810), eventReason="Overrunning")["ownerName"] == "b"


def test_a_paused_schedule_is_quiet_and_has_missed_nothing_when_it_is_resumed():
    world = c.world(c.timer(paused=True, last=k.ago(WEEK)), run("a", "Done", WEEK))
    world.wait(WEEK + 100)
    assert world.lines + world.act({"objects": [c.timer(last=k.ago(2 * WEEK))]}) + world.wait(HOUR) == []


@pytest.mark.parametrize(
    ("meta", "flag", "expected"),
    [(None, 86400, 1), ({"eventwatch/max-age": "26h"}, None, 1), ({"eventwatch/max-age": "30d"}, 86400, 0)],
)
def test_a_maximum_age_applies_to_a_paused_owner_too(meta, flag, expected):
    world = c.world(c.timer(paused=True, meta={"annotations": meta}), run("a", "Done", WEEK), max_age=flag)
    assert ["It is paused" in line["eventMessage"] for line in world.lines] == [True] * expected


@pytest.mark.parametrize(("cron", "annotation"), [("every day", "1y"), ("TZ=Mars/Olympus 0 3 * * *", "soon")])
def test_what_cannot_be_read_is_a_note(cron, annotation):
    world = c.world(c.timer(cron, meta={"annotations": {"eventwatch/max-age": annotation}}, last=k.ago(WEEK)))
    assert world.lines + world.wait(WEEK) == []
    reasons = {note.evidence.reason for note in world.diagnosis("hourly").notes}
    assert reasons == {"ScheduleUnreadable", "MaxAgeUnreadable"}


def test_a_standing_stall_is_not_diagnosed_again_while_nothing_changes():
    world = c.world(c.copy(phase="Planning", age=700))
    before = world.monitor.diagnoses
    assert (told(world.lines), world.wait(HOUR), world.monitor.diagnoses) == (["open Stalled"], [], before)


def test_a_phase_whose_progress_comes_in_large_steps_is_frozen_only_after_its_own_limit():
    world = c.world(c.copy(phase="Compacting", done=1, total=3), c.worker(k.running()))
    assert world.lines + world.wait(5 * HOUR - 10) == []
    assert told(world.wait(20)) == ["open ProgressFrozen"]


def test_failed_work_that_was_bypassed_neither_hides_a_later_stall_nor_is_its_cause():
    world = c.world(c.copy(phase="Preparing", skipped="one file is unreadable"))
    world.wait(700)
    assert told(world.lines) == ["open FileSkipped", "open Stalled"]
    assert world.lines[1]["rootCause"]


def test_a_queue_gets_on_behind_an_owner_that_has_bypassed_a_failure():
    world = c.world(c.copy(skipped="one file is unreadable"), c.worker(k.running()), c.copy("next", "Queued"))
    world.wait(HOUR)
    assert told(world.lines) == ["open FileSkipped"]


def test_an_open_stall_keeps_its_reason_while_that_holds_and_then_gives_way_without_recovering():
    world = c.world(c.copy(age=9000, lastDuration="1m"), c.worker(k.running(9000)))
    world.act({"objects": [c.worker(k.exited(0))]})
    world.wait(700)
    assert {line["eventReason"] for line in world.lines} == {"Overrunning"}
    lines = world.act({"objects": [k.obj(c.API, "Copy", "a", status={"lastDuration": None})]}) + world.wait(9)
    assert told(lines) == ["open Stalled", "movedOn Overrunning"]


def test_an_operator_that_is_still_down_is_not_said_to_have_recovered():
    world = c.world(c.copy(phase="Planning", age=700), c.operator(k.waiting(age=800)))
    lines = world.act({"objects": [k.obj(c.API, "Copy", "a", status={"phase": "Listening"})]}) + world.wait(9)
    assert sorted(told(lines)) == ["movedOn Stalled"]
    assert told(world.act({"objects": [c.ended("a", "Done", 0)]}) + world.wait(9)) == ["movedOn OperatorDown"]


@pytest.mark.parametrize(("image", "expected"), [("cloud-sql-proxy", ["open Stalled"]), ("orders-exporter", [])])
def test_a_sidecar_is_known_by_its_image_too(image, expected):
    status = k.running(900, ready=False)
    status["containerStatuses"][0]["ready"] = True
    status["containerStatuses"] += [k.exited(0, age=700)["containerStatuses"][0] | {"name": "copy"}]
    containers = [{"name": "c", "image": f"example.com/{image}:2.8"}, {"name": "copy"}]
    assert told(World().act({"objects": [started(900), pod(status, containers=containers)]})) == expected

"""Work that gets on in fits and starts is not stuck, and what it has got past is over."""

from tests.support.builders import copier as c
from tests.support.builders import kubernetes as k
from tests.support.builders import volsync as v
from tests.support.builders.jobs import JOB, event, pod, started
from tests.support.lines import told
from tests.support.world import World

HOUR = 3600


def initializing(state, **more):
    status = k.waiting("PodInitializing")
    return status | {"initContainerStatuses": [{"name": "i", "state": state, **more}]}


def test_the_times_that_a_long_run_has_outlasted_may_be_skipped():
    status = {"lastScheduleTime": k.ago(3 * HOUR), "lastSuccessfulTime": k.ago(0)}
    cronjob = k.obj("batch/v1", "CronJob", "dump", meta={"labels": k.LABELS}, spec={"schedule": "0 * * * *"})
    world = World()
    assert world.act({"objects": [cronjob | {"status": status}]}) + world.wait(HOUR + 590) == []
    assert told(world.wait(10)) == ["open Overdue"]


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


def test_a_quota_that_only_slows_a_job_is_a_note_until_its_count_stands_still():
    job = k.job(age=900, spec={"parallelism": 4, "completions": 20}, succeeded=5)
    refusal = event("FailedCreate", "exceeded quota", JOB, first=900, count=20)
    world = World()
    assert world.act({"objects": [job, pod(k.running(10))], "events": [refusal]}) + world.wait(1700) == []
    assert told(world.wait(200)) == ["open ProgressFrozen"]


def test_the_crash_of_an_init_container_is_over_once_it_has_completed():
    crash, end = ({"terminated": {"exitCode": code, "finishedAt": k.ago(0)}} for code in (1, 0))
    world = World()
    world.act({"objects": [started(), pod(initializing(crash), restartPolicy="OnFailure")]})
    status = initializing(end, restartCount=1, lastState=crash) | k.running()
    world.act({"objects": [pod(status, restartPolicy="OnFailure")]})
    assert told(world.lines) == ["open ContainerFailed", "recovered ContainerFailed"]


def test_an_init_container_does_not_keep_a_short_phase_silent_for_ever():
    world = c.world(c.copy(phase="Preparing"), c.worker(initializing({"running": {"startedAt": k.ago(0)}})))
    assert world.wait(4 * HOUR) == []
    assert told(world.wait(2 * HOUR))[0] == "open Stalled"


def test_a_symptom_keeps_its_cause_to_the_end():
    source = v.source(spec={"trigger": {"schedule": "0 * * * *"}}, status=v.idle(2 * HOUR, -HOUR))
    world = v.cluster(source, v.operator(k.waiting("ImagePullBackOff", age=2 * HOUR)))
    source = v.source(status=v.syncing(nextSyncTime=k.ago(-HOUR)))
    world.put(v.operator(k.running()), source, v.volumes(source), v.mover(source, k.running()), wait=60)
    assert [line["rootCause"] for line in world.lines if line["eventReason"] == "Overdue"] == [False, False]
    assert len({line["causeId"] for line in world.lines}) == 1


def test_at_start_up_a_run_overruns_no_earlier_than_its_pod_began():
    source = v.source(status=v.syncing(50 * HOUR, lastSyncTime=k.ago(51 * HOUR), lastSyncDuration="2m"))
    world = v.cluster(source, v.volumes(source), v.mover(source, k.running(100), age=50 * HOUR))
    assert world.lines + world.wait(1690) == []
    assert told(world.wait(20)) == ["open Overrunning"]


def test_a_stall_does_not_recover_because_other_work_is_no_longer_believed():
    source = v.source(copy="Clone", status=v.syncing())
    copy = k.claim(v.COPY, owner=source, dataSource={"kind": "PersistentVolumeClaim", "name": "data"})
    cloning = k.event(copy, "Provisioning", type="Normal")
    world = v.cluster(source, copy, k.claim("volsync-src-db-cache", owner=source), events=[cloning])
    world.wait(2 * HOUR)
    assert set(told(world.lines)) == {"open Stalled", "ongoing Stalled"}


def test_pods_that_a_mover_has_lost_no_longer_count_once_another_has_run_for_long():
    source = v.source(status=v.syncing(3 * HOUR))
    assert v.cluster(source, v.volumes(source), v.mover(source, k.running(HOUR), age=3 * HOUR, failed=2)).lines == []


def test_a_stall_that_comes_into_view_is_dated_by_the_cluster():
    source = v.source(status=v.syncing(2 * HOUR))
    world = v.cluster(source, v.volumes(source), v.mover(source, k.running(HOUR), age=2 * HOUR))
    job, _ = v.mover(source, k.running(HOUR), age=2 * HOUR)
    (line,) = world.put(k.complete(job, HOUR), wait=10)
    assert "Its work has ended (Job shop/volsync-db), but the phase has not" in line["eventMessage"]

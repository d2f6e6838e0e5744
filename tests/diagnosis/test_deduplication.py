"""One finding per object and reason, and which message speaks for it."""

from tests.support.builders.jobs import POD, event, pending, pod, started, stuck, unscheduled
from tests.support.builders.kubernetes import exited
from tests.support.builders.velero import BACKUP, velero
from tests.support.lines import only, told
from tests.support.world import World


def test_the_last_observed_event_speaks_with_its_own_count_and_times():
    _, lines = stuck(
        event(message="created later", first=100, last=90, count=2),
        event(message="seen later", first=200, last=10, count=7, series=True),
    )
    line = only(lines)
    assert (line["eventMessage"], line["eventCount"]) == ("seen later", 7)
    assert (line["eventFirstTimestamp"], line["eventLastTimestamp"]) == ("2027-01-15T07:56:40Z", "2027-01-15T07:59:50Z")


def test_a_terse_message_never_replaces_the_informative_one():
    world, lines = stuck(
        event("Failed", "Failed to pull image x: manifest unknown", first=90, last=30),
        event("Failed", "Error: ErrImagePull", first=90, last=20),
    )
    lines += world.act({"events": [event("Failed", "Error: ImagePullBackOff")]}) + world.wait(30)
    line = only(lines, eventMessage="Failed to pull image x: manifest unknown")
    assert (len(lines), "eventEarlierMessage" in line) == (1, False)


def test_the_longest_other_message_comes_along():
    _, lines = stuck(event(message="the server denied access to the export", last=30), event(message="mount failed"))
    assert only(lines, eventMessage="mount failed")["eventEarlierMessage"] == "the server denied access to the export"


def test_a_message_that_differs_only_in_ids_is_neither_earlier_nor_news():
    world, lines = stuck(event(message="request 1f0c6a52 failed after 30s", first=90, last=9))
    lines += world.act(
        {"events": [event(message="(combined from similar events): request c47a19be failed after 2m1s")]}
    )
    assert "eventEarlierMessage" not in only(lines)


def test_messages_that_alternate_are_each_told_once():
    world, lines = stuck(event(message="this"))
    for message in ("that", "this", "that", "this"):
        world.wait(2)
        lines += world.act({"events": [event(message=message)]})
    assert told(lines) == ["open FailedMount", "ongoing FailedMount"]


def test_an_old_event_that_arrives_late_is_news_only_if_it_may_be_the_informative_one():
    world, _ = stuck(event(message="mount failed"))
    assert world.act({"events": [event(message="failed", first=50, last=50)]}) == []
    lines = world.act({"events": [event(message="the server denied access to the export", first=40, last=40)]})
    assert only(lines, findingState="ongoing")["eventMessage"] == "mount failed"


def test_an_event_belongs_to_a_uid_and_without_one_to_a_name():
    _, lines = stuck(event("OfAnEarlierPod", uid="0-0-0"), event("WithoutUid", "another error", uid=""))
    assert told(lines) == ["open WithoutUid"]


def test_a_status_and_its_equivalent_event_are_one_finding_under_one_id():
    world = World()
    lines = world.act({"objects": [started(), pod(pending("ImagePullBackOff", "Back-off pulling x"))]})
    lines += world.act({"events": [event("Failed", "Failed to pull image x: denied")]})
    assert told(lines) == ["open ImagePullBackOff", "ongoing Failed"]
    assert [line["evidenceType"] for line in lines] == ["status", "event"]
    assert lines[0]["findingId"] == lines[1]["findingId"]


def test_a_status_gives_its_equivalent_event_a_moment_to_arrive():
    world, _ = stuck()
    assert world.act({"objects": [pod(pending("ImagePullBackOff", "Back-off pulling x"))]}) + world.wait(2) == []
    assert told(world.act({"events": [event("Failed", "Failed to pull image x: denied")]})) == ["open Failed"]


def test_the_schedulers_stale_event_speaks_with_the_pods_message():
    world = World()
    stale = event("FailedScheduling", "0/2 nodes: Insufficient cpu", series=True)
    line = only(world.act({"objects": [started(), unscheduled("0/3 nodes: untolerated taint", 90)], "events": [stale]}))
    assert (line["evidenceType"], line["eventMessage"]) == ("event", "0/3 nodes: untolerated taint")


def test_retries_of_a_job_are_one_finding_about_the_newest_pod():
    world = World()
    first, second = pod(exited(1, age=60)), pod(exited(2, age=5), "Pod/shop/copy-b")
    line = only(world.act({"objects": [started(), second, first]}))
    assert (line["pod"], line["eventMessage"].partition(".")[0]) == ("shop/copy-b", "Container c exited with code 2")


def test_normal_events_count_only_if_they_explain_a_wait():
    _, lines = stuck(event("Pulling", type="Normal", first=3000), event("Scheduled", type="Normal", about=POD))
    assert lines == []


def test_credentials_are_masked_whatever_the_source():
    world = World(read_logs=True)
    lines = world.act(
        {
            "objects": [started(), pod(exited(1, message="cannot open s3:https://me:hunter2@store/x"))],
            "events": [event("Evicted", "token=hunter2 was refused"), event("Evicted", "password: hunter2 is wrong")],
            "logs": {"shop/copy-a": "fatal: RESTIC_PASSWORD=hunter2 is wrong\n"},
        }
    )
    assert {line["evidenceType"] for line in lines} == {"event", "status", "log"}
    assert "hunter2" not in str(lines)


def test_more_about_an_object_also_gives_its_equivalent_event_a_moment_to_arrive():
    world, _ = stuck(event())
    assert world.act({"objects": [pod(pending("ImagePullBackOff", "x: denied"))]}) + world.wait(2) == []
    assert told(world.act({"events": [event("Failed", "Failed to pull image x: denied")]})) == ["open Failed"]


def test_an_error_in_a_status_is_replaced_by_the_next_however_terse():
    def location(message):
        return velero("BackupStorageLocation/velero/s3", "Unavailable", message=message)

    lookup = "RequestError: send request failed: dial tcp: lookup s3.example.com on 10.96.0.10:53: no such host"
    world = World(remind_every=10**9)
    world.act({"objects": [location(lookup), velero(BACKUP, "InProgress", {"storageLocation": "s3"})]})
    assert "no such host" in only(world.wait(70))["eventMessage"]
    line = only(world.act({"objects": [location("AccessDenied")]}), findingState="ongoing")
    assert ("AccessDenied" in line["eventMessage"], "no such host" in line["eventMessage"]) == (True, False)

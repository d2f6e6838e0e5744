"""What an answer holds, from a Monitor on a virtual clock: causes, notes, history, runs and the trace."""

import re

import pytest

from eventwatch.explain.words import shortened
from tests.explain.answers import answer
from tests.support.builders import copier as c
from tests.support.builders import kubernetes as k

LOST = k.manifest("Node/node-7", status={"conditions": [k.condition("Ready", "Unknown", 300)]})


@pytest.fixture(autouse=True)
def unwrapped(monkeypatch):
    monkeypatch.setenv("COLUMNS", "")


def test_the_list_opens_with_the_cause_that_holds_up_most():
    jobs = [k.job(f"copy-{number}", namespace=f"team-{number % 3}", age=900) for number in range(6)]
    pods = [
        k.pod(job, k.running(300, ready=False), f"pod-{n}", namespace=job["metadata"]["namespace"], nodeName="node-7")
        for n, job in enumerate(jobs)
    ]
    text, whole = answer(c.world(c.copy(), c.worker(k.exited(1, message="no space")), LOST, *jobs, *pods))
    assert text.splitlines()[:2] == ["2 causes:", "  Node node-7 is not ready: 6 operations in 3 namespaces"]
    first, second = whole["causes"]
    assert (first["eventReason"], first["objectName"], len(first["owners"])) == ("NodeNotReady", "node-7", 6)
    assert second["owners"] == [{"ownerKind": "Copy", "ownerNamespace": "shop", "ownerName": "a"}]
    assert {f["causeId"] for each in whole["operations"] for f in each["findings"]} == {
        first["causeId"],
        second["causeId"],
    }


def test_a_terminal_gets_a_shared_cause_once_and_whole_and_a_pipe_gets_it_on_each_line(monkeypatch):
    jobs = [k.job(f"copy-{number}", age=900) for number in range(3)]
    pods = [k.pod(job, k.running(300, ready=False), f"pod-{n}", nodeName="node-7") for n, job in enumerate(jobs)]
    piped, whole = answer(c.world(LOST, *jobs, *pods))
    message = whole["causes"][0]["eventMessage"]
    assert piped.count(message) == 4
    monkeypatch.setenv("COLUMNS", "60")
    text = " ".join(answer(c.world(LOST, *jobs, *pods))[0].split())
    assert (text.count(message), text.count("NodeNotReady on Node node-7 (above)")) == (1, 3)


@pytest.mark.parametrize("room", range(40, 50))
def test_a_long_message_is_shortened_by_whole_words(room):
    short = shortened("attaching volume failed because " * 9, room)
    assert len(short) <= room
    assert set(short.split()) <= {"attaching", "volume", "failed", "because", "..."}
    assert len(shortened("x" * 99, room)) in (room, room - 1)


def test_a_node_is_drawn_under_each_pod_that_it_explains():
    pods = [c.worker(k.running(300, ready=False), name=name, nodeName="node-7") for name in ("one", "two")]
    text, whole = answer(c.world(c.copy(age=900), LOST, *pods), "Copy", "a")
    assert text.count("Node node-7  NotReady") == 2
    assert [pod["waitsOn"][0]["objectName"] for pod in whole["operations"][0]["waitsOn"]] == ["node-7"] * 2


def test_a_note_is_shown_masked_and_is_no_finding():
    warning = k.event("Pod/shop/a-worker", "Grumbling", "password=hunter2 is weak")
    text, whole = answer(c.world(c.copy(done=1, total=4), c.worker(k.running(9)), events=[warning]), "Copy", "a")
    (operation,) = whole["operations"]
    assert "note Grumbling: password=*** is weak (nothing shows that it holds the work up)" in text
    assert (operation["state"], operation["findings"], operation["progressPercent"]) == ("running", [], 25)
    assert [(note["eventReason"], note["objectName"]) for note in operation["notes"]] == [("Grumbling", "a-worker")]


def test_a_schedule_means_its_latest_run_and_shows_how_that_ended_however_long_ago():
    timer = "Timer/shop/hourly"
    runs = [c.ended("z-old", "Done", 90_000, owner=timer), c.ended("new", "Failed", 21_600, owner=timer)]
    text, whole = answer(c.world(c.timer("@monthly"), *runs), "Timer", "hourly")
    run, schedule = whole["operations"]
    assert (run["ownerName"], run["state"], schedule["outcome"]) == ("new", "failed", "failed")
    assert f"Last run: failed. Last success: 1d1h ago, at {schedule['lastSuccessTime']}" in text


def test_a_plan_means_its_latest_run():
    runs = [
        c.copy(name, age=age, spec={"recipe": of})
        for name, age, of in (("c", 9, "other"), ("a", 50, "it"), ("b", 99, "it"))
    ]
    _, whole = answer(c.world(k.obj(c.API, "Recipe", "it"), *runs), "Recipe", "it")
    assert [operation["ownerName"] for operation in whole["operations"]] == ["a"]


def test_the_trace_gives_the_phase_the_look_ups_the_values_and_what_was_dismissed():
    owner = c.copy(phase="Preparing", spec={"volumes": ["data"]})
    world = c.world(owner, c.worker(k.running(9)), events=[k.event("Pod/shop/a-worker", "Grumbling")], trace=True)
    text, whole = answer(world, "Copy", "a")
    for words in (
        "The phase is Preparing: phases[1] is the first that holds, with own Preparing, Failed, Partly.",
        "volume: asked for PersistentVolumeClaim (v1) named data in shop; found nothing",
        "found shop/a-worker",
        "owned by the owner in shop",
        "operator: asked for Pod (v1) labelled app=copier; found nothing",
        "It shows no progress",
        'step = "Preparing"',
        "Grumbling on Pod shop/a-worker, as nothing shows that it holds the work up",
    ):
        assert words in text
    assert whole["operations"][0]["trace"]["values"]["step"] == '"Preparing"'


def test_the_trace_names_the_known_phases_when_the_owner_is_in_another():
    text, _ = answer(c.world(c.copy(phase="Prepairing"), trace=True), "Copy", "a")
    assert re.search("No entry has Prepairing under own, only .*Preparing", text)

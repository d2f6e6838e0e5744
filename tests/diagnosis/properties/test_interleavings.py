"""Watches repeat themselves and do not run in step. Neither may change what is printed."""

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from eventwatch.kinds.registry import KNOWN
from tests.support import scenes
from tests.support.builders.jobs import CLAIM, POD, claim, ended, event, pending, pod, started, unscheduled
from tests.support.builders.kubernetes import exited, running
from tests.support.lines import told
from tests.support.world import World

KINDS = {"Event", "ReplicationSource", "MigMigration", "MigPlan", "MigCluster", "DirectVolumeMigration"}
KINDS |= {kind.name for kind in KNOWN}
UNBOUND = "pod has unbound immediate PersistentVolumeClaims"

seeded = settings(max_examples=30, derandomize=True, deadline=None, database=None, phases=[Phase.generate])
lags = st.fixed_dictionaries(dict.fromkeys(sorted(KINDS), st.sampled_from([0, 0.1, 1, 2, 3])))


def play(acts, data, world=None):
    """Each act is staged after a pause, perhaps twice, and each of its kinds arrives up to 3 s late."""
    world = world or World(remind_every=9999)
    world.wait(0)
    for act in acts:
        world.act(act, data.draw(lags))
        if data.draw(st.booleans()):
            world.act({"events": act.get("events", [])}, data.draw(lags))
        world.wait(data.draw(st.sampled_from([0, 0.5, 2, 7])))
    world.wait(300)
    return world


START = [
    {"objects": [started(0)]},
    {
        "objects": [unscheduled(UNBOUND) | {"spec": pod({}, claim="data", nodeName=None)["spec"]}, claim("Pending")],
        "events": [event("FailedScheduling", UNBOUND), event("FailedBinding", about=CLAIM, type="Normal")],
    },
    {"objects": [claim("Bound"), pod(pending(age=0), claim="data")]},
]


@seeded
@given(st.data())
def test_a_healthy_job_prints_nothing(data):
    rest = [
        {"objects": [pod(running(ready=False))], "events": [event("Unhealthy", "Readiness probe failed: refused")]},
        {"objects": [pod(running())]},
        {"objects": [pod(exited(0)), ended("Complete")]},
        {"delete": [POD, CLAIM]},
    ]
    assert play(START + rest, data).lines == []


@seeded
@given(st.data())
def test_a_healthy_sync_prints_nothing(data):
    assert play(scenes.load("volsync-healthy")["acts"], data).lines == []


@seeded
@given(st.data())
def test_a_healthy_migration_prints_nothing(data):
    first, *rest = scenes.load("mtc-healthy")["acts"]
    world = World()
    world.act(first)
    assert play(rest, data, world).lines == []


@seeded
@given(st.data())
def test_a_stuck_job_prints_one_open_and_no_resolved_and_a_restart_repeats_its_id(data):
    attempts = [{"events": [event("FailedAttachVolume", f"request {n}f0c6a52 failed", count=n)]} for n in (1, 2, 3)]
    world = play(START + attempts, data)
    assert told(world.lines) == ["open FailedAttachVolume"]
    world.restart()
    assert [(line["findingState"], line["findingId"]) for line in world.wait(0)] == [
        ("open", world.lines[0]["findingId"])
    ]


@seeded
@given(st.data())
def test_a_stuck_migration_prints_one_open_per_reason_and_no_resolved(data):
    world = play(scenes.load("mtc-rsync-transfer-pod")["acts"], data)
    assert sorted(told(world.lines)) == ["open FailedAttachVolume", "open FailedMount"]

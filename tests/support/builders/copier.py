"""A made-up operator, whose profile (copier.yaml) uses each feature of the engine once."""

from pathlib import Path

from tests.support.builders import kubernetes as k
from tests.support.world import World

API = "example.com/v1"
PROFILE = Path(__file__).with_name("copier.yaml")


def world(*objects, events=(), **options):
    """A world that has started on these."""
    result = World(profiles=[PROFILE], **{"remind_every": 10**9} | options)
    result.act({"objects": list(objects), "events": list(events)})
    return result


def copy(name="a", phase="Copying", age=0, *, owner=None, spec=None, meta=None, **status):
    status = {"phase": phase, "start": k.ago(age), "since": k.ago(age)} | status
    return k.obj(API, "Copy", name, owner=owner, meta=meta, spec=spec or {}, status=status)


def ended(name, phase, age, took=60, **more):
    return copy(name, phase, age + took, end=k.ago(age), **more)


def worker(state, of="a", name=None, **spec):
    return k.pod(f"Copy/shop/{of}", state, name or f"{of}-worker", **spec)


def timer(cron="0 * * * *", *, meta=None, paused=False, **status):
    return k.obj(
        API, "Timer", "hourly", meta=meta, spec={"cron": cron, "paused": paused}, status={"seen": True} | status
    )


def operator(state, name="copier-0", **spec):
    meta = {"labels": {"app": "copier"}}
    return k.pod(None, state, name, namespace="copier", meta=meta, restartPolicy="Always", **spec)


def advancing(world, name, steps, every=1500):
    """Lets time pass while that Copy gets one percent further at each step."""
    for done in range(steps):
        world.act({"objects": [k.obj(API, "Copy", name, status={"done": done, "total": 100})]})
        world.wait(every)

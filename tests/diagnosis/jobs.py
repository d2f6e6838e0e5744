"""A labelled Job and its pods: the smallest operation on which the engine's rules show."""

from tests.support import matching
from tests.support.world import World

JOB = "Job/shop/copy"
POD = "Pod/shop/copy-a"


def manifest(key, api_version="v1", metadata=None, **parts):
    kind, *scope, name = key.split("/")
    names = {"name": name} | ({"namespace": scope[0]} if scope else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": names | (metadata or {}), **parts}


def job(**status):
    return manifest(JOB, "batch/v1", {"labels": {"eventwatch": "true"}}, status=status)


def started(age=300):
    return job(startTime=f"$ago({age})", active=1)


def ended(outcome, reason="", age=0):
    condition = {"type": outcome, "status": "True", "reason": reason, "lastTransitionTime": f"$ago({age})"}
    return job(active=0, conditions=[condition])


def pod(status, key=POD, claim=None, **spec):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}] if claim else None
    spec = {"restartPolicy": "Never", "nodeName": "node-1", "volumes": volumes} | spec
    return manifest(key, metadata={"owner": JOB}, spec=spec, status=status)


def _status(phase, ready, age, state):
    conditions = [{"type": "Ready", "status": ready, "lastTransitionTime": f"$ago({age})"}]
    container = {"name": "main", "ready": ready == "True", "state": state}
    return {"phase": phase, "conditions": conditions, "containerStatuses": [container]}


def pending(reason="ContainerCreating", message="", age=60):
    return _status("Pending", "False", age, {"waiting": {"reason": reason, "message": message}})


def running(age=0, ready="True"):
    return _status("Running", ready, age, {"running": {"startedAt": f"$ago({age})"}})


def exited(code, age=0, **run):
    state = {"terminated": {"exitCode": code, "finishedAt": f"$ago({age})", **run}}
    return _status("Failed" if code else "Succeeded", "False", age, state)


def unscheduled(message, age=0):
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}
    status = {"phase": "Pending", "conditions": [condition | {"lastTransitionTime": f"$ago({age})"}]}
    return pod(status, nodeName=None)


def event(reason="FailedMount", message="no such volume", about=POD, **more):
    return {"object": about, "reason": reason, "message": message, "first": 0, "last": 0} | more


def stuck(*events, **options):
    """A world whose Job's pod is pending, with these events, and the lines of its start-up."""
    world = World(**options)
    return world, world.act({"objects": [started(), pod(pending())], "events": list(events)})


def told(lines):
    """Each line in brief: "open FailedMount", "recovered FailedMount"."""
    return [f"{line.get('resolution') or line['findingState']} {line['eventReason']}" for line in lines]


def only(lines, **matcher):
    (line,) = matching.select(lines, matcher)
    return line

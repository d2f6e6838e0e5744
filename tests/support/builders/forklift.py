"""Forklift's objects: plan `wave`, whose migration `run` moves one VM to namespace `guests`."""

from tests.support.builders import kubernetes as k
from tests.support.builders.kubernetes import event, manifest

API = "forklift.konveyor.io/v1beta1"
PLAN, MIGRATION = "Plan/forklift/wave", "Migration/forklift/run"
LABELS = {"plan": f"$uid({PLAN})", "migration": f"$uid({MIGRATION})", "vmID": "vm-1"}


def condition(type_, category="Advisory", **more):
    return k.condition(type_, True, 100, category=category, **more)


def conversion(status):
    return manifest("Pod/guests/v2v", metadata={"labels": LABELS | {"forklift.app": "virt-v2v"}}, status=status)


def refused_job(namespace, **labels):
    key = f"Job/{namespace}/work"
    job = manifest(key, "batch/v1", {"labels": LABELS | labels})
    return job, [event(key, "FailedCreate", "exceeded quota")]

"""Forklift's objects: plan `wave`, whose migration `run` moves one VM to namespace `guests`."""

from tests.support.builders import kubernetes as k
from tests.support.builders.kubernetes import event, manifest

API = "forklift.konveyor.io/v1beta1"
PLAN, MIGRATION = "Plan/forklift/wave", "Migration/forklift/run"
LABELS = {"plan": f"$uid({PLAN})", "migration": f"$uid({MIGRATION})", "vmID": "vm-1"}


def condition(type_, category="Advisory", **more):
    return k.condition(type_, True, 100, category=category, **more)


def vm(step, number=1, age=0, done=None, **more):
    """With `done`, it has copied that much of 100 MB."""
    copy = {
        "name": "DiskTransferV2v" if "V2V" in step else "DiskTransfer",
        "progress": {"completed": done, "total": 100},
    }
    name = {1: "billing", 2: "ledger"}[number]
    started = {} if age is None else {"started": k.ago(age)}
    return (
        {"id": f"vm-{number}", "name": name, "phase": step, "pipeline": [] if done is None else [copy]} | started | more
    )


def migration(*vms, key=MIGRATION, spec=None, **status):
    spec = {"plan": {"name": "wave", "namespace": "forklift"}} | (spec or {})
    return manifest(key, API, spec=spec, status={"vms": list(vms)} | status)


def plan(*conditions, provider="host"):
    spec = {"targetNamespace": "guests", "provider": {"destination": {"name": provider, "namespace": "forklift"}}}
    return manifest(PLAN, API, spec=spec, status={"conditions": list(conditions)})


def conversion(status):
    return manifest("Pod/guests/v2v", metadata={"labels": LABELS | {"forklift.app": "virt-v2v"}}, status=status)


def refused_job(namespace, **labels):
    key = f"Job/{namespace}/work"
    job = manifest(key, "batch/v1", {"labels": LABELS | labels})
    return job, [event(key, "FailedCreate", "exceeded quota")]

"""Stages an act on a World with what the API server would add: defaults, generations, and the rules of deletion.

Only defaults that bear on a diagnosis are here, and none of an operator's CRD. test_served.py compares them with
the real API server's.
"""

import base64
from datetime import UTC, datetime

from tests.support import acts

_DEFAULTS = {
    "Job": {"spec": {"backoffLimit": 6, "parallelism": 1, "suspend": False}},
    "Namespace": {"status": {"phase": "Active"}},
    "Node": acts.ready_by_default({}),
    "PersistentVolume": {"spec": {"volumeMode": "Filesystem"}, "status": {"phase": "Pending"}},
    "PersistentVolumeClaim": {"spec": {"volumeMode": "Filesystem"}, "status": {"phase": "Pending"}},
    "Pod": {"spec": {"restartPolicy": "Always", "terminationGracePeriodSeconds": 30}, "status": {"phase": "Pending"}},
    "Service": {"spec": {"type": "ClusterIP"}},
    "StorageClass": {"volumeBindingMode": "Immediate", "reclaimPolicy": "Delete"},
}
_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"


def stage(world, act):
    def expand(value):
        return acts.expand(value, datetime.fromtimestamp(world.now, UTC), world.staged.__getitem__)

    world.stage({"logs": act.get("logs", {})})
    for entry in act.get("objects", ()):
        _write(world, expand(entry))
    world.stage({"events": act.get("events", ())})
    for key in expand(act.get("terminate", [])):
        _terminate(world, key, _grace_period(world.staged[key]))
    for key in expand(act.get("delete", [])):
        world.stage({"delete": [key]})


def _write(world, entry):
    key = acts.key_of(entry)
    stored = world.staged.get(key)
    if not stored:
        entry = acts.merge_patch(_defaults(world, entry), entry)
    if plain := entry.pop("stringData", None):
        entry["data"] = entry.get("data", {}) | {k: base64.b64encode(v.encode()).decode() for k, v in plain.items()}
    if "spec" in entry and _counts_generations(entry):
        before = stored or {"metadata": {}}
        if acts.merge_patch(before.get("spec"), entry["spec"]) != before.get("spec"):
            entry["metadata"]["generation"] = before["metadata"].get("generation", 0) + 1
    world.stage({"objects": [entry]})
    metadata = world.staged[key]["metadata"]
    if metadata.get("deletionGracePeriodSeconds") == 0 and not metadata.get("finalizers"):
        world.stage({"delete": [key]})


def _counts_generations(entry):
    return entry["apiVersion"] != "v1" or entry["kind"] == "Pod"


def _defaults(world, entry):
    spec, derived = entry.get("spec", {}), {}
    if entry["kind"] == "Job" and "parallelism" not in spec:
        derived["completions"] = 1
    if entry["kind"] == "PersistentVolumeClaim":
        source = spec.get("dataSource") or spec.get("dataSourceRef")
        if source and "namespace" not in source:
            derived |= {"dataSource": source, "dataSourceRef": source}
        for other in world.staged.values():
            annotations = other["metadata"].get("annotations", {})
            if other["kind"] == "StorageClass" and annotations.get(_DEFAULT_CLASS) == "true":
                derived["storageClassName"] = other["metadata"]["name"]
    return acts.merge_patch(_DEFAULTS.get(entry["kind"], {}), {"spec": derived} if derived else {})


def _grace_period(stored):
    """Only a pod that a kubelet has to stop has one."""
    on_a_node = stored["kind"] == "Pod" and stored["spec"].get("nodeName")
    if on_a_node and stored["status"]["phase"] not in ("Succeeded", "Failed"):
        return stored["spec"]["terminationGracePeriodSeconds"]
    return 0


def _terminate(world, key, grace):
    stored = world.staged[key]
    # The timestamp is the end of the grace period, not the time of the request.
    due = acts.ago(datetime.fromtimestamp(world.now, UTC), -grace)
    names = {field: value for field, value in stored["metadata"].items() if field in ("namespace", "name")}
    metadata = names | {"deletionTimestamp": due, "deletionGracePeriodSeconds": grace}
    _write(world, {"apiVersion": stored["apiVersion"], "kind": stored["kind"], "metadata": metadata})

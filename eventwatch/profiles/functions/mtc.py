"""Functions on the plans, pods and progress records of the Migration Toolkit for Containers."""

import re

from eventwatch.model.objects import Json
from eventwatch.profiles.functions.conditions import conditions_of
from eventwatch.profiles.functions.objects import claim_names, owner_named, phase_of
from eventwatch.profiles.functions.plain import Functions, dig

_WORKLOADS = ["ReplicationController", "ReplicaSet", "StatefulSet", "DaemonSet", "Job"]
_EVICTED = re.compile("evict|node was low|node had cond|exceeds the", re.IGNORECASE)


def mtc_step(owner: Json) -> str:
    """The step that it is at, or failed at. A failure ends in Completed too, and its condition names the step."""
    reasons = [failure["reason"] for failure in conditions_of(owner, types=["Failed"])]
    steps = [reason for reason in reasons if reason not in ("", "NotSupported", "PvNameConflict")]
    return steps[0] if steps else phase_of(owner)


def mtc_cluster_faults(source: list[Json], destination: list[Json]) -> list[Json]:
    """The MigClusters' blocking conditions. `echo` is the condition that each causes on whatever uses the cluster."""
    return [
        fault | {"echo": f"{side}ClusterNotReady"}
        for side, clusters in (("Source", source), ("Destination", destination))
        for fault in conditions_of(clusters, ["Critical", "Error"])
    ]


def _sides(mappings: list[list[str]]) -> Json:
    return {"source": [names[0] for names in mappings], "destination": [names[-1] for names in mappings]}


def mtc_namespaces(spec: Json) -> Json:
    """The `source` and `destination` namespaces of a MigPlan's spec, or of a DirectVolumeMigration's."""
    claims = [claim for claim in spec.get("persistentVolumeClaims", ()) if "namespace" in claim and "name" in claim]
    mappings = [name.split(":") for name in spec.get("namespaces", ())]
    mappings += [[claim["namespace"], claim.get("targetNamespace") or claim["namespace"]] for claim in claims]
    return {side: list(dict.fromkeys(names)) for side, names in _sides(mappings).items()}


def mtc_quiescing(spec: Json, step: str) -> Json:
    """The `source` and `destination` namespaces that the step quiesces, and the kinds of `workloads`.

    Newer versions, whose step names a side, quiesce only around the `claims` that they copy.
    """
    volumes = () if step == "EnsureQuiesced" else spec.get("persistentVolumes", ())
    copied = [volume.get("pvc", {}) for volume in volumes if dig(volume, "selection", "action") == "copy"]
    copied = [claim for claim in copied if "name" in claim and "namespace" in claim]
    mappings = [name.split(":") for name in spec.get("namespaces", ())]
    mappings = [names for names in mappings if not copied or any(claim["namespace"] == names[0] for claim in copied)]
    claims = [
        f"{namespace}/{name}"
        for namespaces in mappings
        for claim in copied
        if claim["namespace"] == namespaces[0]
        for name in claim["name"].split(":")
        for namespace in namespaces
    ]
    workloads = _WORKLOADS if spec.get("liveMigrate") else [*_WORKLOADS, "VirtualMachineInstance"]
    return _sides(mappings) | {"claims": claims, "workloads": workloads}


def mtc_must_stop(pod: Json, quiescing: Json) -> bool:
    """Whether quiescing waits for this pod to go."""
    if phase_of(pod) in ("Succeeded", "Failed", "Unknown") or not owner_named(pod, quiescing["workloads"]):
        return False
    claims = {f"{pod['metadata']['namespace']}/{name}" for name in claim_names([pod])}
    return not quiescing["claims"] or claims <= set(quiescing["claims"])


def mtc_failed_attempts(progresses: list[Json]) -> list[Json]:
    """The newest failed rsync attempt of each DirectVolumeMigrationProgress that has not succeeded since."""
    attempts = []
    for progress in progresses:
        spec, status = dig(progress, "spec", default={}), dig(progress, "status", default={})
        failed = [each for each in (*status.get("rsyncPodStatuses", ()), status) if each.get("phase") == "Failed"]
        if not failed or status.get("phase") == "Succeeded":
            continue
        log, code = failed[-1].get("logMessage", ""), failed[-1].get("exitCode")
        pod = dig(spec, "podRef", "name")
        attempts.append(
            {
                "namespace": spec.get("podNamespace", dig(spec, "podRef", "namespace")),
                "pod": failed[-1].get("podName", pod),
                "claim": dig(spec, "podSelector", "migration.openshift.io/created-for-pvc", default=pod),
                "evicted": code is None and bool(_EVICTED.search(log)),
                "message": log or ("" if code is None else f"rsync exited with code {code}"),
            }
        )
    return attempts


FUNCTIONS: Functions = [mtc_step, mtc_cluster_faults, mtc_namespaces, mtc_quiescing, mtc_must_stop, mtc_failed_attempts]

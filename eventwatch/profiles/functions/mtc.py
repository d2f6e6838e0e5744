"""Functions on the migrations, plans and pods of the Migration Toolkit for Containers."""

import re
from collections.abc import Iterator

from eventwatch.model.objects import Json
from eventwatch.profiles.functions.conditions import conditions_of, holds
from eventwatch.profiles.functions.objects import claim_names, owner_named, phase_of
from eventwatch.profiles.functions.plain import Functions, dig

_WORKLOADS = ["ReplicationController", "ReplicaSet", "StatefulSet", "DaemonSet", "Job"]
_FAILED_WORK = re.compile("fail|error|unhealthy", re.IGNORECASE)
_OUTCOMES = ["Failed", "Succeeded", "SucceededWithWarnings", "Canceled"]


def mtc_step(owner: Json) -> str:
    """The step that it is at, or failed at. A failure ends in Completed too, and its condition names the step."""
    reasons = [failure["reason"] for failure in conditions_of(owner, types=["Failed"])]
    steps = [reason for reason in reasons if reason not in ("", "NotSupported", "PvNameConflict")]
    return steps[0] if steps else phase_of(owner)


def mtc_ended(objects: Json | list[Json]) -> str:
    """When the last of them ended, or ''. MTC has no completion time, so the condition with the outcome gives it."""
    return max((each["lastTransitionTime"] for each in conditions_of(objects, types=_OUTCOMES)), default="")


def mtc_failed_work(migration: Json) -> list[Json]:
    """The Warn conditions which say that part of the work has failed. MTC carries on after them."""
    warnings = conditions_of(migration, ["Warn"], ["Failed", "DirectVolumeMigrationBlocked"])
    return [each for each in warnings if _FAILED_WORK.search(each["type"] + each["reason"])]


def mtc_left_work_undone(migration: Json, volume_migrations: list[Json]) -> bool:
    """Whether a migration that has run to its end lacks part of its work. MTC may even call that Succeeded."""
    unexplained = holds(migration, "SucceededWithWarnings") and not conditions_of(migration, ["Warn"])
    return bool(mtc_failed_work(migration)) or unexplained or mtc_lost_claims(volume_migrations)


def mtc_lost_claims(volume_migrations: list[Json]) -> bool:
    """Whether rsync has given up on a claim."""
    return any(
        o.get("failed") for each in volume_migrations for o in dig(each, "status", "rsyncOperations", default=())
    )


def mtc_finished(work: list[Json]) -> list[Json]:
    """The `kind`, `name` and end `time` of those Jobs, Velero objects and direct migrations that have ended."""
    return [
        {
            "kind": each["kind"],
            "name": each["metadata"]["name"],
            "time": dig(each, "status", "completionTimestamp")
            or dig(each, "status", "completionTime")
            or mtc_ended(each),
        }
        for each in work
        if phase_of(each) in ("Completed", "Failed", "PartiallyFailed", "FailedValidation") or holds(each, "Complete")
    ]


def mtc_blockers(
    owner: Json, source: list[Json], target: list[Json], plan: list[Json], storage: list[Json]
) -> list[Json]:
    """The conditions that block the owner, each with the `kind` that it is on.

    One that only says that another object is not ready gives way to that object's own.
    """
    behind = {
        "PlanNotReady": ("MigPlan", plan),
        "StorageNotReady": ("MigStorage", storage),
        "SourceClusterNotReady": ("MigCluster", source),
        "DestinationClusterNotReady": ("MigCluster", target),
    }

    def traced(kind: str, objects: list[Json], echoed: str, passed: tuple[str, ...]) -> Iterator[Json]:
        for fault in conditions_of(objects, ["Critical", "Error"], ["Failed", "Postponed"]):
            # A condition gets a new time with each new message, such as a request id. Its echo keeps the first.
            since, type_ = min(filter(None, (echoed, fault["lastTransitionTime"])), default=""), fault["type"]
            follow = type_ in behind and type_ not in passed
            deeper = list(traced(*behind[type_], since, (*passed, type_))) if follow else []
            yield from deeper or [fault | {"kind": kind, "lastTransitionTime": since}]

    return list(traced("", [owner], "", ()))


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
    claims = {
        f"{namespace}/{name}": True
        for namespaces in mappings
        for claim in copied
        if claim["namespace"] == namespaces[0]
        for name in claim["name"].split(":")
        for namespace in namespaces
    }
    workloads = _WORKLOADS if spec.get("liveMigrate") else [*_WORKLOADS, "VirtualMachineInstance"]
    return _sides(mappings) | {"claims": claims, "workloads": workloads}


def mtc_must_stop(pod: Json, quiescing: Json) -> bool:
    """Whether quiescing waits for this pod to go."""
    if phase_of(pod) in ("Succeeded", "Failed", "Unknown") or not owner_named(pod, quiescing["workloads"]):
        return False
    claims = {f"{pod['metadata']['namespace']}/{name}" for name in claim_names([pod])}
    return not quiescing["claims"] or claims <= quiescing["claims"].keys()


def mtc_brought_back(pods: list[Json], start: str) -> list[Json]:
    """Of the pods that have to stop, those that were made after the migration began, and that nothing is stopping.

    A StatefulSet stops its pods one at a time, so a pod that is beside a terminating one may still get its turn.
    """
    owners = [(pod["metadata"]["namespace"], owner_named(pod, _WORKLOADS)) for pod in pods]
    stopping = {owner for owner, pod in zip(owners, pods, strict=True) if dig(pod, "metadata", "deletionTimestamp")}
    return [
        pod
        for owner, pod in zip(owners, pods, strict=True)
        if owner not in stopping and "" < start < dig(pod, "metadata", "creationTimestamp")
    ]


def mtc_workload_of(pod: Json) -> str:
    """What makes this pod, as `Kind namespace/name`."""
    kind = next((kind for kind in [*_WORKLOADS, "VirtualMachineInstance"] if owner_named(pod, [kind])), "")
    name, revision = owner_named(pod, [kind]), dig(pod, "metadata", "labels", "pod-template-hash")
    if kind == "ReplicaSet" and revision:
        kind, name = "Deployment", name.removesuffix(f"-{revision}")
    return f"{kind} {pod['metadata']['namespace']}/{name}"


def mtc_stranded(unconverted: list[Json], workloads: list[Json], targets: list[Json]) -> list[Json]:
    """The workloads that a failed conversion left without data: `kind`, `namespace`, `name`, `claim`, `state`.

    The state is `stopped` if it is still scaled down. If it was switched to the new claim, that is `missing` or
    `incomplete`.
    """
    existing = {(claim["metadata"]["namespace"], claim["metadata"]["name"]) for claim in targets}
    stranded = []
    for workload in workloads:
        meta = workload["metadata"]
        mounted = claim_names([dig(workload, "spec", "template", default={}) | {"metadata": meta}])
        stopped = dig(workload, "spec", "replicas", default=1) == 0
        quiesced = stopped and dig(meta, "annotations", "migration.openshift.io/preQuiesceReplicas") not in ("", "0")
        for claim in (claim for claim in unconverted if claim["namespace"] == meta["namespace"]):
            if claim["target"] in mounted and not stopped:
                state = "incomplete" if (claim["namespace"], claim["target"]) in existing else "missing"
            elif quiesced and (claim["name"] in mounted or claim["name"].rpartition("-")[0].endswith(meta["name"])):
                state = "stopped"
            else:
                continue
            where = {"kind": workload["kind"], "namespace": meta["namespace"], "name": meta["name"]}
            stranded.append(where | {"claim": claim, "state": state})
            break
    return stranded


def mtc_missing_classes(plan: list[Json]) -> list[str]:
    """The StorageClasses that a plan selects and its destination does not have."""
    selected = {
        dig(volume, "selection", "storageClass")
        for each in plan
        for volume in dig(each, "spec", "persistentVolumes", default=())
    }
    offered = {dig(c, "name") for each in plan for c in dig(each, "status", "destStorageClasses", default=())}
    return sorted(selected - offered - {""}) if offered else []


def mtc_server_slot(spec: Json, source_namespace: str) -> str:
    """The slot of the rsync server to which that namespace's claims are sent."""
    claims = (claim for claim in spec.get("persistentVolumeClaims", ()) if claim.get("namespace") == source_namespace)
    return f"Pod/{dig(next(claims, None), 'targetNamespace') or source_namespace}/rsync-server"


def mtc_server_crashes(servers: list[Json]) -> list[Json]:
    """The `namespace`, `pod`, `container`, `reason` and `exitCode` of each one's last crash, even if it is over."""
    crashes = []
    for pod in servers:
        statuses = dig(pod, "status", "containerStatuses", default=())
        # A server that is told to stop exits with 0. Only its restart shows that nobody meant to end it.
        runs = [(c["name"], dig(c, "lastState", "terminated")) for c in statuses]
        runs += [(c["name"], run) for c in statuses if dig(run := dig(c, "state", "terminated"), "exitCode")]
        if failed := [(run.get("finishedAt", ""), name, run) for name, run in runs if run and "exitCode" in run]:
            _, name, run = max(failed, key=lambda each: each[:2])
            where = {"namespace": pod["metadata"]["namespace"], "pod": pod["metadata"]["name"], "container": name}
            crashes.append(where | {"reason": run.get("reason", ""), "exitCode": run["exitCode"]})
    return crashes


FUNCTIONS: Functions = [
    mtc_step,
    mtc_ended,
    mtc_failed_work,
    mtc_left_work_undone,
    mtc_lost_claims,
    mtc_finished,
    mtc_blockers,
    mtc_namespaces,
    mtc_quiescing,
    mtc_must_stop,
    mtc_brought_back,
    mtc_workload_of,
    mtc_stranded,
    mtc_missing_classes,
    mtc_server_slot,
    mtc_server_crashes,
]

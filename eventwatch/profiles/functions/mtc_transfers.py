"""Functions on what the Migration Toolkit for Containers copies: how far it is, and which attempts have failed."""

import hashlib
import re
import zlib
from functools import lru_cache

from eventwatch.model.objects import Json
from eventwatch.profiles.functions.conditions import holds
from eventwatch.profiles.functions.objects import claim_names
from eventwatch.profiles.functions.plain import Functions, dig
from eventwatch.profiles.functions.text import later, quantity

_EVICTED = re.compile("evict|node was low|node had cond|exceeds the", re.IGNORECASE)
_PERCENT = re.compile(r"\d{1,3}(?:\.\d+)?(?=%)")
_AMOUNTS = re.compile(r": ([\d.]{1,20}) (\w+ )?out of (?:estimated total of )?([\d.]{1,20}) (\w+)")
_BYTES = {"bytes": 1.0} | {f"{prefix}B": 1000.0**power for power, prefix in enumerate("kMGTPE", 1)}
_LIVE = ("pendingLiveMigration", "runningLiveMigration", "successfulLiveMigration", "failedLiveMigration")
_RATE = re.compile(r"(\d{1,9}(?:\.\d+)?)(\w+)/s")
_FOR_CLAIM = "migration.openshift.io/created-for-pvc"
_FEW_CLAIMS = 20
_LONG_FILE = 1800
"""In seconds. Progress may stand still for this long by default."""


def _key(reference: Json) -> str:
    return f"{reference.get('namespace', '')}/{reference.get('name', '')}"


def _by_claim(dvm: Json, *lists: str) -> dict[str, Json]:
    """The entries of some lists in a DirectVolumeMigration's status."""
    entries = (entry for name in lists for entry in dig(dvm, "status", name, default=()))
    return {_key(entry.get("pvcRef") or entry.get("pvcReference") or entry): entry for entry in entries}


def _claims(dvm: Json) -> list[str]:
    listed = map(_key, dig(dvm, "spec", "persistentVolumeClaims", default=()))
    return list(_by_claim(dvm, "rsyncOperations", *_LIVE) | dict.fromkeys(listed))


def _copied(dvm: Json) -> set[str]:
    succeeded = (claim for claim, each in _by_claim(dvm, "rsyncOperations").items() if each.get("succeeded"))
    return {*succeeded, *_by_claim(dvm, "successfulLiveMigration")}


def _unfinished(dvm: Json) -> list[str]:
    failed = (claim for claim, each in _by_claim(dvm, "rsyncOperations").items() if each.get("failed"))
    skipped = dig(dvm, "status", "skippedVolumes", default=())
    ended = {*_copied(dvm), *failed, *_by_claim(dvm, "failedLiveMigration"), *skipped}
    return [claim for claim in _claims(dvm) if claim not in ended]


def _retried(operation: Json) -> bool:
    return bool(operation.get("failed") or operation.get("currentAttempt", 0) > 1)


def _needs_client(dvm: Json) -> bool:
    """A claim that a running VM holds has an rsync operation too, which never begins: KubeVirt copies the disk."""
    operations, live = _by_claim(dvm, "rsyncOperations"), _by_claim(dvm, *_LIVE)
    may_be_live = dig(dvm, "spec", "liveMigrate", default=False)
    return any(c not in live and (dig(operations, c, "currentAttempt") or not may_be_live) for c in _unfinished(dvm))


def mtc_volumes(dvm: Json) -> Json:
    """What has become of a DirectVolumeMigration's claims."""
    operations, unfinished, live = _by_claim(dvm, "rsyncOperations"), _unfinished(dvm), _by_claim(dvm, *_LIVE)
    retried = any(map(_retried, operations.values()))
    return {
        "givenUp": [
            each | {"part": claim, "slot": _digested(claim)} for claim, each in operations.items() if each.get("failed")
        ],
        "movesVms": any(claim in live or not dig(operations, claim, "currentAttempt") for claim in unfinished)
        and dig(dvm, "spec", "liveMigrate", default=bool(live)),
        "failedVms": _vms(dvm, "failedLiveMigration"),
        "pendingVms": _vms(dvm, "pendingLiveMigration"),
        "unfinished": unfinished,
        "copied": len(_copied(dvm)),
        "allEnded": bool(operations or live) and not unfinished,
        "needsClient": _needs_client(dvm),
        # Each record changes every few seconds. Among many claims, the copy of their figures in the status is enough.
        "needsRecords": len(operations) <= _FEW_CLAIMS or retried or not mtc_volume_progress(dvm, []),
    }


def _vms(dvm: Json, state: str) -> list[Json]:
    entries = dig(dvm, "status", state, default=())
    vms = (
        {"namespace": dig(e, "vmNamespace"), "name": dig(e, "vmName"), "message": dig(e, "message")} for e in entries
    )
    return list({_key(vm): vm for vm in vms}.values())


def _percent(entry: Json) -> float | None:
    match = _PERCENT.match(entry.get("lastObservedProgressPercent") or "")
    return float(match[0]) if match else None


def _claim_of(record: Json, claims: list[str]) -> str:
    """A record names its claim by a digest, or in 1.4 by name."""
    spec = dig(record, "spec", default={})
    label = f"{spec.get('podNamespace')}/{dig(spec, 'podSelector', _FOR_CLAIM)}"
    return next((claim for claim in claims if label in (claim, _digested(claim))), "")


@lru_cache(4096)
def _digested(claim: str) -> str:
    namespace, _, name = claim.partition("/")
    return f"{namespace}/{hashlib.md5(name.encode(), usedforsecurity=False).hexdigest()}"


def _running(dvm: Json, records: list[Json]) -> list[Json]:
    """The figures of each rsync attempt under way, with its `claim` if that is known."""
    operations, claims = _by_claim(dvm, "rsyncOperations"), _claims(dvm)
    recorded = [
        record["status"] | {"claim": _claim_of(record, claims)}
        for record in records
        if dig(record, "status", "phase") == "Running"
    ]
    listed = [
        # The status has the sum of all attempts' percentages, which says nothing after a retry.
        entry
        | {"claim": claim}
        | ({"lastObservedProgressPercent": "0%"} if _retried(operations.get(claim, {})) else {})
        for claim, entry in _by_claim(dvm, "runningPods").items()
    ]
    return recorded if len(recorded) >= len(listed) else listed


def mtc_volume_progress(dvm: Json, records: list[Json]) -> Json:
    """The mean `percent` of the claims, and a `mark` that changes with it. Empty if a claim at work shows nothing.

    A claim that was given up counts as 0. One per cent of a large volume can take hours, so the mark also changes
    whenever rsync prints a new line.
    """
    skipped = dig(dvm, "status", "skippedVolumes", default=())
    claims = [claim for claim in _claims(dvm) if claim not in skipped]
    at_work = [*_running(dvm, records), *_by_claim(dvm, "runningLiveMigration").values()]
    waiting = _by_claim(dvm, "pendingPods", "pendingLiveMigration")
    if not claims or (not at_work and not waiting and _needs_client(dvm)):
        return {}
    if any(_percent(entry) is None and not entry.get("logMessage") for entry in at_work):
        return {}
    shares = sorted(_percent(entry) or 0 for entry in at_work)[: len(_unfinished(dvm))]
    signs = ("lastObservedProgressPercent", "lastObservedTransferRate", "logMessage")
    output = sorted(str([entry.get(sign) for sign in signs]) for entry in at_work)
    return {
        "percent": (100 * len(_copied(dvm).intersection(claims)) + sum(shares)) / len(claims),
        "mark": zlib.crc32("".join(output).encode()),
    }


def mtc_may_be_in_large_file(dvm: Json, records: list[Json], plan: list[Json]) -> bool:
    """Whether one file may keep an rsync busy for long. MTC's figures move only when a file ends.

    That is so before the first file has ended, and while the rest of a claim would take long at the last rate.
    """
    sizes = {
        f"{dig(volume, 'pvc', 'namespace')}/{dig(volume, 'pvc', 'name').partition(':')[0]}": volume.get("capacity", "0")
        for each in plan
        for volume in dig(each, "spec", "persistentVolumes", default=())
    }
    for entry in _running(dvm, records):
        if not (percent := _percent(entry)):
            return True
        if rate := _RATE.match(entry.get("lastObservedTransferRate") or ""):
            remaining = quantity(sizes.get(entry["claim"], "0")) * (1 - percent / 100)
            if remaining > _LONG_FILE * float(rate[1]) * _BYTES.get(rate[2], 1):
                return True
    return False


def mtc_velero_progress(migration: Json) -> Json:
    """What the running step of a MigMigration's pipeline says of Velero's work: `done` and `percent`, or nothing."""
    steps = [step for step in dig(migration, "status", "pipeline", default=()) if not step.get("completed")]
    lines = (line for step in steps for line in step.get("progress", ()))
    sums = {"objects": [0.0, 0.0], "bytes": [0.0, 0.0]}
    for match in filter(None, map(_AMOUNTS.search, lines)):
        done, done_unit, total, unit = match.groups("")
        amounts = sums["bytes" if unit in _BYTES else "objects"]
        amounts[0] += float(done) * _BYTES.get(done_unit.strip(), 1)
        amounts[1] += float(total) * _BYTES.get(unit, 1)
    so_far, in_all = sums["bytes"] if sums["bytes"][1] else sums["objects"]
    return {"done": sums["objects"][0] + sums["bytes"][0], "percent": 100 * so_far / in_all} if in_all else {}


def mtc_image_progress(images: Json) -> Json:
    """How many image streams of a DirectImageMigration are `done`, of what `total`."""
    done = sum(len(dig(images, "status", name, default=())) for name in ("successfulISs", "failedISs", "deletedISs"))
    total = done + len(dig(images, "status", "newISs", default=()))
    return {"done": done, "total": total} if total else {}


def mtc_failed_attempts(progresses: list[Json], dvm: Json | None = None) -> list[Json]:
    """The newest failed rsync attempt of each DirectVolumeMigrationProgress that has not succeeded since."""
    attempts, claims = [], _claims(dvm or {})
    for progress in progresses:
        spec, status = dig(progress, "spec", default={}), dig(progress, "status", default={})
        history = status.get("rsyncPodStatuses", [])
        # The fields at the top keep the first attempt's exit code.
        is_listed = any(each.get("podName") == status.get("podName") for each in history)
        failed = [each for each in (*history, *(() if is_listed else [status])) if each.get("phase") == "Failed"]
        if not failed or status.get("phase") == "Succeeded":
            continue
        log, code = failed[-1].get("logMessage", ""), failed[-1].get("exitCode")
        pod = dig(spec, "podRef", "name")
        attempts.append(
            {
                "namespace": spec.get("podNamespace", dig(spec, "podRef", "namespace")),
                "pod": failed[-1].get("podName", pod),
                "claim": dig(spec, "podSelector", _FOR_CLAIM, default=pod),
                "part": _claim_of(progress, claims),
                "evicted": code is None and bool(_EVICTED.search(log)),
                "message": log or ("" if code is None else f"rsync exited with code {code}"),
            }
        )
    return attempts


def mtc_claims(dvm: Json, records: list[Json], clients: list[Json]) -> list[Json]:
    """The `name`, `state`, `start`, `end` and `percent` of each claim that is to be copied."""
    skipped = dig(dvm, "status", "skippedVolumes", default=())
    claims = [claim for claim in _claims(dvm) if claim not in skipped]
    copied, unfinished, operations = _copied(dvm), set(_unfinished(dvm)), _by_claim(dvm, "rsyncOperations")
    moving, has_failed = _by_claim(dvm, "runningLiveMigration"), holds(dvm, "Failed")
    attempts = {_claim_of(each, claims): dig(each, "status", "rsyncPodStatuses", default=[]) for each in records}
    for pod in clients:
        for name in claim_names([pod]):
            claim = f"{pod['metadata']['namespace']}/{name}"
            attempts[claim] = [*attempts.get(claim, ()), pod["metadata"]]
    figures = {entry["claim"]: entry for entry in _running(dvm, records)} | moving
    parts = []
    for claim in claims:
        its = attempts.get(claim, ())
        if claim in unfinished and not has_failed:
            state = "running" if claim in moving or dig(operations, claim, "currentAttempt") else "queued"
        else:
            state = "done" if claim in copied else "failed"
        start = min(filter(None, (each.get("creationTimestamp") for each in its)), default="")
        ends = (later(dig(each, "creationTimestamp"), dig(each, "containerElapsedTime") or "0s") for each in its)
        end = max(ends, default="") if state in ("done", "failed") else ""
        percent = _percent(figures.get(claim, {})) if state == "running" else None
        part = {"name": claim, "state": state, "start": start, "end": end}
        parts.append(part | {"percent": "" if percent is None else percent})
    return parts


def _has_failed(client: Json) -> bool:
    statuses = dig(client, "status", "containerStatuses", default=())
    return any(dig(status, "state", "terminated", "exitCode") for status in statuses)


def _shows_a_failure(client: Json) -> bool:
    is_retry = dig(client, "metadata", "labels", "migration.openshift.io/rsync-attempt") not in ("", "1")
    return is_retry or _has_failed(client)


def mtc_is_outdated(attempt: Json, clients: list[Json]) -> bool:
    """Whether a recorded attempt has only an exit code, and another pod for its claim has failed with its own."""
    return attempt["message"].startswith("rsync exited with code") and any(
        _has_failed(pod)
        for pod in clients
        if (pod["metadata"]["namespace"], dig(pod, "metadata", "labels", _FOR_CLAIM))
        == (attempt["namespace"], attempt["claim"])
        if pod["metadata"]["name"] != attempt["pod"]
    )


def mtc_troubled_servers(dvm: Json, clients: list[Json]) -> list[str]:
    """The destination namespaces that a claim has yet to reach after a failed attempt. The status lags the pods."""
    failing = filter(_shows_a_failure, clients)
    failed = {f"{pod['metadata']['namespace']}/{name}" for pod in failing for name in claim_names([pod])}
    failed |= {claim for claim, each in _by_claim(dvm, "rsyncOperations").items() if _retried(each)}
    failed -= _copied(dvm)
    claims = dig(dvm, "spec", "persistentVolumeClaims", default=())
    return sorted({claim.get("targetNamespace") or claim["namespace"] for claim in claims if _key(claim) in failed})


def mtc_unconverted(volume_migrations: list[Json]) -> list[Json]:
    """The claims that were to be copied within their namespace and were not: `namespace`, `name` and `target`."""
    return [
        {"namespace": claim["namespace"], "name": claim["name"], "target": claim["targetName"]}
        for dvm in volume_migrations
        if holds(dvm, "Failed") or mtc_volumes(dvm)["givenUp"]
        if dig(dvm, "spec", "srcMigClusterRef", "name") == dig(dvm, "spec", "destMigClusterRef", "name")
        for copied in [_copied(dvm)]
        for claim in dig(dvm, "spec", "persistentVolumeClaims", default=())
        if claim.get("targetNamespace") in (None, "", claim["namespace"]) and _key(claim) not in copied
        if claim.get("targetName") not in (None, "", claim["name"])
    ]


FUNCTIONS: Functions = [
    mtc_volumes,
    mtc_volume_progress,
    mtc_may_be_in_large_file,
    mtc_velero_progress,
    mtc_image_progress,
    mtc_failed_attempts,
    mtc_claims,
    mtc_is_outdated,
    mtc_troubled_servers,
    mtc_unconverted,
]

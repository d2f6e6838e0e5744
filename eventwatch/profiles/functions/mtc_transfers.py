"""Functions on what the Migration Toolkit for Containers copies: how far it is, and which attempts have failed."""

import re
import zlib

from eventwatch.model.objects import Json
from eventwatch.profiles.functions.plain import Functions, dig

_EVICTED = re.compile("evict|node was low|node had cond|exceeds the", re.IGNORECASE)
_PERCENT = re.compile(r"\d{1,3}(?:\.\d+)?(?=%)")
_AMOUNTS = re.compile(r": ([\d.]{1,20}) (\w+ )?out of (?:estimated total of )?([\d.]{1,20}) (\w+)")
_BYTES = {"bytes": 1.0} | {f"{prefix}B": 1000.0**power for power, prefix in enumerate("kMGTPE", 1)}
_LIVE = ("pendingLiveMigration", "runningLiveMigration", "successfulLiveMigration", "failedLiveMigration")
_FEW_CLAIMS = 20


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


def _needs_client(dvm: Json) -> bool:
    """A claim that a running VM holds has an rsync operation too, which never begins: KubeVirt copies the disk."""
    operations, live = _by_claim(dvm, "rsyncOperations"), _by_claim(dvm, *_LIVE)
    may_be_live = dig(dvm, "spec", "liveMigrate", default=False)
    return any(c not in live and (dig(operations, c, "currentAttempt") or not may_be_live) for c in _unfinished(dvm))


def mtc_volumes(dvm: Json) -> Json:
    """What has become of a DirectVolumeMigration's claims."""
    operations, unfinished, live = _by_claim(dvm, "rsyncOperations"), _unfinished(dvm), _by_claim(dvm, *_LIVE)
    retried = any(each.get("failed") or each.get("currentAttempt", 0) > 1 for each in operations.values())
    return {
        "givenUp": [each for each in operations.values() if each.get("failed")],
        "failedVms": _vms(dvm, "failedLiveMigration"),
        "pendingVms": _vms(dvm, "pendingLiveMigration"),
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
    match = _PERCENT.match(entry.get("totalProgressPercentage") or entry.get("lastObservedProgressPercent", ""))
    return float(match[0]) if match else None


def mtc_volume_progress(dvm: Json, records: list[Json]) -> Json:
    """The mean `percent` of the claims, and a `mark` that changes with it. Empty if a claim at work shows nothing.

    One per cent of a large volume can take hours, so the mark also changes whenever rsync prints a new line.
    """
    claims, unfinished = _claims(dvm), _unfinished(dvm)
    listed = [*_by_claim(dvm, "runningPods").values()]
    recorded = [record["status"] for record in records if dig(record, "status", "phase") == "Running"]
    live = [*_by_claim(dvm, "runningLiveMigration").values()]
    at_work = [*(recorded if len(recorded) >= len(listed) else listed), *live]
    waiting = _by_claim(dvm, "pendingPods", "pendingLiveMigration")
    if not claims or (not at_work and not waiting and _needs_client(dvm)):
        return {}
    if any(_percent(entry) is None and not entry.get("logMessage") for entry in at_work):
        return {}
    shares = sorted(_percent(entry) or 0 for entry in at_work)[: len(unfinished)]
    signs = ("lastObservedProgressPercent", "lastObservedTransferRate", "logMessage")
    output = sorted(str([entry.get(sign) for sign in signs]) for entry in (*listed, *recorded, *live))
    return {
        "percent": (100 * (len(claims) - len(unfinished)) + sum(shares)) / len(claims),
        "mark": zlib.crc32("".join(output).encode()),
    }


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


FUNCTIONS: Functions = [mtc_volumes, mtc_volume_progress, mtc_velero_progress, mtc_image_progress, mtc_failed_attempts]

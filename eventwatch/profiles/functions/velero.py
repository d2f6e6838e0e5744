"""Functions on a Velero Backup or Restore: its data movers, its errors, and the pods that it restores."""

from fnmatch import fnmatchcase

from eventwatch.model.logs import quote_errors, same_error
from eventwatch.model.objects import Json
from eventwatch.model.text import in_prose
from eventwatch.profiles.functions.plain import Functions, dig
from eventwatch.profiles.functions.text import later, newest
from eventwatch.profiles.functions.velero_claims import velero_claims

_RESTORE_HELPERS = ("restore-wait", "restic-wait")
_HOOK_COMMAND = "post.hook.restore.velero.io/command"
_STATES = {"New": "queued", "Prepared": "queued", "Completed": "done", "Failed": "failed", "Canceled": "failed"}
_DOING = {"Accepted": "preparing", "InProgress": "copying", "Canceling": "canceling"}


def velero_source_snapshots(movers: list[Json]) -> list[str]:
    """The VolumeSnapshots that the DataUploads among them copy, each as namespace/name."""
    return [f"{dig(m, 'spec', 'sourceNamespace')}/{dig(m, 'spec', 'csiSnapshot', 'volumeSnapshot')}" for m in movers]


def velero_last_end(movers: list[Json]) -> str:
    """When the last of these movers ended, or ''."""
    return newest([dig(mover, "status", "completionTimestamp") for mover in movers])


def velero_failures(movers: list[Json], quote: bool) -> str:
    """A sentence to append that names the volumes not copied, or ''. With `quote`, the first message follows."""
    failed = {
        f"{mover['kind']} {mover['metadata']['name']}": mover
        for mover in movers
        if dig(mover, "status", "phase") in ("Failed", "Canceled")
    }
    if not failed:
        return ""
    messages = {name: dig(mover, "status", "message") for name, mover in failed.items()}
    said = next((f" {name}: {message}" for name, message in messages.items() if message and quote), "")
    # Such a mover has no finding of its own that could say more.
    if canceled := [name for name, mover in failed.items() if dig(mover, "spec", "cancel") and not messages[name]]:
        said = f" {canceled[0]} was canceled, by a user or by Velero at its timeout (itemOperationTimeout).{said}"
    volumes = list(dict.fromkeys(map(_volume_in_words, failed.values())))
    return f" {in_prose(volumes)} {'was' if len(volumes) == 1 else 'were'} not copied.{said}"


def _volume_in_words(mover: Json) -> str:
    claim, pod = next(iter(velero_claims(mover)), "/"), dig(mover, "spec", "pod", default={})
    if not claim.endswith("/"):
        return claim
    if pod:
        return f"Volume {dig(mover, 'spec', 'volume')} of Pod {dig(pod, 'namespace')}/{dig(pod, 'name')}"
    return f"The volume of {mover['kind']} {mover['metadata']['name']}"


def velero_volume(obj: Json) -> str:
    """What a data mover or VolumeSnapshot copies: namespace/claim, or else namespace/pod/volume."""
    meta, pod = obj["metadata"], dig(obj, "spec", "pod", default={})
    if obj["kind"] == "VolumeSnapshot":
        return f"{meta['namespace']}/{dig(obj, 'spec', 'source', 'persistentVolumeClaimName') or meta['name']}"
    if not (claim := next(iter(velero_claims(obj)), "/")).endswith("/"):
        return claim
    return f"{dig(pod, 'namespace')}/{dig(pod, 'name')}/{dig(obj, 'spec', 'volume')}" if pod else str(meta["name"])


def velero_parts(owner: Json, movers: list[Json], snapshots: list[Json]) -> list[Json]:
    """Each volume's `name`, `state`, `doing`, `step`, `start`, `end` and `percent`."""
    parts = {velero_volume(each): _of_snapshot(each, owner) for each in snapshots}
    # A claim that two pods mount can have two movers, and one that has not succeeded says more.
    ordered = sorted(movers, key=lambda mover: dig(mover, "status", "phase") != "Completed")
    parts |= {velero_volume(each): _of_mover(each) for each in ordered}
    return [{"name": name} | part for name, part in sorted(parts.items())]


def _of_mover(mover: Json) -> Json:
    status = dig(mover, "status", default={})
    step, total = status.get("phase") or "New", dig(status, "progress", "totalBytes", default=0)
    has_moved_data = total and step in ("InProgress", "Failed", "Canceled")
    return {
        "state": _STATES.get(step, "running"),
        "doing": _DOING.get(step, ""),
        "step": "" if step in ("Completed", "Failed") else step,
        "start": status.get("acceptedTimestamp") or dig(status, "startTimestamp"),
        "end": dig(status, "completionTimestamp"),
        "percent": 100 * dig(status, "progress", "bytesDone", default=0) / total if has_moved_data else "",
    }


def _of_snapshot(snapshot: Json, owner: Json) -> Json:
    if not dig(snapshot, "status", "readyToUse"):
        state = "failed" if dig(owner, "status", "phase").endswith("Failed") else "running"
    else:
        state = "queued" if dig(owner, "spec", "snapshotMoveData") else "done"
    start, end = dig(snapshot, "metadata", "creationTimestamp"), dig(snapshot, "status", "creationTime")
    end = end if state == "done" else ""
    return {"state": state, "doing": "snapshotting", "step": "Snapshot", "start": start, "end": end, "percent": ""}


def velero_awaits_restore(pod: Json) -> bool:
    """Whether the init container runs that holds a restored pod until its volumes are filled."""
    statuses = dig(pod, "status", "initContainerStatuses", default=[])
    return any(each.get("name") in _RESTORE_HELPERS and "running" in dig(each, "state") for each in statuses)


def velero_has_hook(spec: Json, pod: Json) -> bool:
    """Whether the Restore has a command to run in this pod once it has started."""
    labels, namespace = dig(pod, "metadata", "labels", default={}), dig(pod, "metadata", "namespace")
    return _HOOK_COMMAND in dig(pod, "metadata", "annotations", default={}) or any(
        any("exec" in hook for hook in rule.get("postHooks", ()))
        and velero_includes(rule.get("includedNamespaces") or ["*"], rule.get("excludedNamespaces", []), namespace)
        and dig(rule, "labelSelector", "matchLabels", default={}).items() <= labels.items()
        for rule in dig(spec, "hooks", "resources", default=[])
    )


def velero_includes(included: list[str], excluded: list[str], namespace: str) -> bool:
    """Whether these lists of globs select the namespace."""
    is_in, is_out = (any(fnmatchcase(namespace, each) for each in globs) for globs in (included, excluded))
    return is_in and not is_out


def velero_errors(log: list[Json]) -> str:
    """The errors in the server's log, each once. Of hooks' stderr, only that of a hook that has failed."""
    failures = [entry["time"] for entry in log if entry["message"].startswith("Error executing hook")]
    kept: list[Json] = []
    for entry in log:
        is_stderr = entry["message"].startswith("stderr: ")
        if is_stderr and not any(entry["since"] <= time <= later(entry["time"], "1s") for time in failures):
            continue
        if not any(same_error(entry["error"], other["error"]) for other in kept):
            kept.append(entry)
    return quote_errors([entry["message"].replace("stderr: ", "A hook wrote: ", 1) for entry in kept])


FUNCTIONS: Functions = [
    velero_source_snapshots,
    velero_last_end,
    velero_failures,
    velero_volume,
    velero_parts,
    velero_awaits_restore,
    velero_has_hook,
    velero_includes,
    velero_errors,
]

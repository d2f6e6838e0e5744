"""Functions on the data movers of a Velero Backup or Restore, and on the pods that it restores."""

from eventwatch.model.objects import Json
from eventwatch.profiles.functions.plain import Functions, dig
from eventwatch.profiles.functions.text import newest

_RESTORE_HELPERS = ("restore-wait", "restic-wait")


def velero_source_snapshots(movers: list[Json]) -> list[str]:
    """The VolumeSnapshots that the DataUploads among them copy, each as namespace/name."""
    return [f"{dig(m, 'spec', 'sourceNamespace')}/{dig(m, 'spec', 'csiSnapshot', 'volumeSnapshot')}" for m in movers]


def velero_last_end(movers: list[Json]) -> str:
    return newest([dig(mover, "status", "completionTimestamp") for mover in movers])


def velero_failures(movers: list[Json], quote: bool) -> str:
    """A sentence to append that counts those that have failed, or ''. With `quote`, the first one's message follows."""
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
    return f" {'1 volume was' if len(failed) == 1 else f'{len(failed)} volumes were'} not copied.{said}"


def velero_awaits_restore(pod: Json) -> bool:
    """Whether the init container runs that holds a restored pod until its volumes are filled."""
    statuses = dig(pod, "status", "initContainerStatuses", default=[])
    return any(each.get("name") in _RESTORE_HELPERS and "running" in dig(each, "state") for each in statuses)


FUNCTIONS: Functions = [velero_source_snapshots, velero_last_end, velero_failures, velero_awaits_restore]

"""VolumeSnapshot and VolumeSnapshotContent: why a snapshot is not made."""

from collections.abc import Iterator

from eventwatch.kinds import csi
from eventwatch.kinds.rules import (
    CLAIM,
    SNAPSHOT,
    SNAPSHOT_CLASS,
    SNAPSHOT_CONTENT,
    Bearing,
    Events,
    Need,
    Rules,
    WorkLimits,
    by_reason,
    named,
    shared_driver,
)
from eventwatch.kinds.storage import Claim, Content, Snapshot, SnapshotClass, driver_of, volume_of
from eventwatch.model.events import Occurrence
from eventwatch.model.evidence import Activity, Evidence, Fault, Health, Level, Misconfiguration, Wait
from eventwatch.model.text import listing
from eventwatch.model.times import parse_time
from eventwatch.model.view import Reader

_DEFAULT = "snapshot.storage.kubernetes.io/is-default-class"
_NAME_A_CLASS = "set volumeSnapshotClassName and delete any snapshot that was made without it"
_BEING_CREATED = "snapshot.storage.kubernetes.io/volumesnapshot-being-created"

# How an error opens, and the reason of the event that is posted with it.
_EVENT_REASONS = {
    "Failed to set default snapshot class": "SetDefaultSnapshotClassFailed",
    "Failed to get snapshot class": "GetSnapshotClassFailed",
    "Failed to create snapshot content": "SnapshotContentCreationFailed",
    "Failed to create snapshot": "SnapshotCreationFailed",
    "Failed to check and update snapshot content": "SnapshotContentCheckandUpdateFailed",
    "Snapshot status update failed": "SnapshotStatusUpdateFailed",
    "VolumeSnapshotContent is missing": "SnapshotContentMissing",
    "VolumeSnapshotContent is not bound": "SnapshotMisbound",
    "Snapshot failed to bind": "SnapshotBindFailed",
}
_BEFORE_BINDING = ("SetDefaultSnapshotClassFailed", "GetSnapshotClassFailed", "SnapshotContentCreationFailed")
_CALLS = ("SnapshotCreationFailed", "SnapshotContentCheckandUpdateFailed")


def health(snapshot: Snapshot | Content) -> Health:
    if not snapshot.status:
        return Health(Level.WAITING, "no status")
    if snapshot.status.ready_to_use:
        return Health(Level.HEALTHY, "ready to use")
    return Health(Level.WAITING, "error" if snapshot.status.error else "not ready to use")


def _content(snapshot: Snapshot) -> str:
    bound = snapshot.status.bound_volume_snapshot_content_name if snapshot.status else ""
    return bound or snapshot.spec.source.volume_snapshot_content_name


def needs(snapshot: Snapshot, health: Health) -> Iterator[Need]:
    if health.ok:
        return
    spec, content = snapshot.spec, _content(snapshot)
    if snapshot.metadata.deletion_timestamp:
        # All that it waits for is that its Content goes.
        yield from [Need(SNAPSHOT_CONTENT, "", content)] if content else []
        return
    if content:
        yield Need(SNAPSHOT_CONTENT, "", content, "Delete the snapshot, so that it is taken again.")
    if spec.volume_snapshot_class_name:
        remedy = "Create the class, or name one that exists and delete any snapshot that has the old name."
        yield Need(SNAPSHOT_CLASS, "", spec.volume_snapshot_class_name, remedy)
    if claim := spec.source.persistent_volume_claim_name:
        yield Need(CLAIM, snapshot.metadata.namespace, claim, "" if content else "Create it, or correct the name.")


def error(snapshot: Snapshot | Content, reader: Reader) -> Iterator[Evidence]:
    # Its Event is posted once and expires; this field stays.
    if snapshot.status and (found := snapshot.status.error) and not snapshot.status.ready_to_use:
        event_reason = next(
            (reason for opening, reason in _EVENT_REASONS.items() if found.message.startswith(opening)), ""
        )
        time = parse_time(found.time)
        message = found.message or "The snapshot has an error without a message."
        blamed = shared(snapshot, message, reader)
        yield Fault("SnapshotFailed", message, Wait.PATIENCE, time, time, equivalent_reason=event_reason, shared=blamed)


def unfit_class(snapshot: Snapshot, reader: Reader) -> Iterator[Evidence]:
    """The controller's own errors name neither the driver nor the classes."""
    if health(snapshot).ok:
        return
    claim = reader.get(Claim, CLAIM, snapshot.metadata.namespace, snapshot.spec.source.persistent_volume_claim_name)
    if not claim:
        return
    if (volume := volume_of(claim, reader)) and not volume.spec.csi:
        message = (
            f"{named(claim)} is bound to {named(volume)}, which is not a CSI volume and cannot have snapshots. "
            "Copy the data without a snapshot, or move it to a CSI volume."
        )
        yield Misconfiguration("VolumeNotCSI", message, dedup_key=named(claim))
    elif not (driver := driver_of(claim, reader)):
        return
    elif name := snapshot.spec.volume_snapshot_class_name:
        chosen = reader.get(SnapshotClass, SNAPSHOT_CLASS, "", name)
        if chosen and chosen.driver != driver:
            message = (
                f"{named(chosen)} is for driver {chosen.driver}, but {named(claim)} is held by {driver}. "
                "Name a class of that driver, and delete any snapshot that has this one."
            )
            yield Misconfiguration("SnapshotClassDriverMismatch", message, dedup_key=named(claim))
    elif not _content(snapshot):
        yield from _defaults(driver, claim, reader)


def _defaults(driver: str, claim: Claim, reader: Reader) -> Iterator[Evidence]:
    classes = [found for found in reader.all(SnapshotClass, SNAPSHOT_CLASS) if found.driver == driver]
    defaults = [found.metadata.name for found in classes if found.metadata.annotations.get(_DEFAULT) == "true"]
    if len(defaults) > 1:
        message = (
            f"Driver {driver} has {len(defaults)} default VolumeSnapshotClasses: {listing(defaults, 10)}. "
            f"Remove the annotation {_DEFAULT} from all but one, or {_NAME_A_CLASS}."
        )
        yield Misconfiguration(
            "SeveralDefaultSnapshotClasses", message, dedup_key=driver, shared=f"default of {driver}"
        )
    elif not defaults:
        names = listing([found.metadata.name for found in classes])
        remedy = f"Annotate one of its classes ({names})" if classes else "Create a class for it, annotated"
        message = (
            f"Driver {driver}, which holds {named(claim)}, has no default VolumeSnapshotClass. "
            f"{remedy} with {_DEFAULT}=true, or {_NAME_A_CLASS}."
        )
        yield Misconfiguration("NoDefaultSnapshotClass", message, dedup_key=driver, shared=f"default of {driver}")


def no_controller(snapshot: Snapshot, _: Reader) -> Iterator[Evidence]:
    # One without a uid is only planned.
    if snapshot.metadata.uid and not snapshot.status:
        message = f"{named(snapshot)} has no status. Check that the cluster's snapshot-controller is running."
        yield Misconfiguration("SnapshotControllerSilent", message, Wait.PATIENCE, shared="snapshot-controller")


def no_snapshotter(content: Content, _: Reader) -> Iterator[Evidence]:
    # The sidecar sets this annotation before it calls the driver, which may answer only when the snapshot is cut.
    if not content.status and _BEING_CREATED not in content.metadata.annotations:
        message = (
            f"{named(content)} has no status. Check that the csi-snapshotter sidecar of CSI driver "
            f"{content.spec.driver} is running."
        )
        driver = shared_driver(content.spec.driver)
        yield Misconfiguration("SnapshotterSilent", message, Wait.PATIENCE, shared=driver)


def shared(snapshot: Snapshot | Content, message: str, _: Reader) -> str:
    return shared_driver(snapshot.spec.driver) if isinstance(snapshot, Content) and csi.drivers_fault(message) else ""


def bearing(snapshot: Snapshot, event: Occurrence, _: Reader) -> Bearing:
    status = snapshot.status
    bound = bool(status and status.bound_volume_snapshot_content_name and not status.error)
    return Bearing.PASSED if bound and event.reason in _BEFORE_BINDING else by_reason(event)


def content_bearing(content: Content, event: Occurrence, _: Reader) -> Bearing:
    # The snapshot is cut and its error is cleared; uploading it can take hours more.
    status = content.status
    cut = bool(status and status.snapshot_handle and not status.error)
    return Bearing.PASSED if cut and event.warning and not content.metadata.deletion_timestamp else by_reason(event)


def activity(snapshot: Snapshot, _: Events, limits: WorkLimits, __: Reader) -> Activity | None:
    status = snapshot.status
    cut = parse_time(status.creation_time) if status and not status.error else None
    if cut and not snapshot.metadata.deletion_timestamp:
        return Activity("cut, and being uploaded", cut + limits.copy)
    return None


def content_activity(content: Content, events: Events, limits: WorkLimits, _: Reader) -> Activity | None:
    status, meta = content.status, content.metadata
    if meta.deletion_timestamp:
        return None
    created = parse_time(meta.creation_timestamp) or 0
    answers = [calls for calls in map(events.warning, _CALLS) if calls]
    failing = any(map(csi.keeps_failing, answers))
    if status and status.error:
        if failing or not csi.in_progress(status.error.message):
            return None
        began = min([created, *(calls.first for calls in answers)])
        answered = max(parse_time(status.error.time) or created, *map(events.observed, _CALLS))
        return Activity("being cut", min(answered + limits.repeat, began + limits.long))
    if status and status.snapshot_handle:
        return Activity("cut, and being uploaded", created + limits.copy)
    # The sidecar clears an error before it tries again, so a driver that has refused shows only in the events.
    refused = failing or any(not csi.in_progress(calls.newest.message) for calls in answers)
    return Activity("being cut", created + limits.short) if _BEING_CREATED in meta.annotations and not refused else None


RULES = [
    Rules(
        SNAPSHOT,
        Snapshot,
        health=health,
        needs=needs,
        sources=(error, unfit_class, no_controller),
        bearing=bearing,
        activity=activity,
    ),
    Rules(
        SNAPSHOT_CONTENT,
        Content,
        namespaced=False,
        health=health,
        sources=(error, no_snapshotter),
        bearing=content_bearing,
        activity=content_activity,
        shared=shared,
        details=lambda content: {"csiDriver": content.spec.driver, "volumeHandle": content.spec.source.volume_handle},
    ),
    Rules(SNAPSHOT_CLASS, SnapshotClass, namespaced=False),
]

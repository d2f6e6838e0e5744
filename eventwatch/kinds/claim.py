"""PersistentVolumeClaim and PersistentVolume: why a claim does not bind."""

import re
from collections.abc import Iterable, Iterator

from eventwatch.kinds import csi
from eventwatch.kinds.rules import (
    CLAIM,
    SNAPSHOT,
    SNAPSHOT_CONTENT,
    STORAGE_CLASS,
    VOLUME,
    Events,
    Need,
    Rules,
    WorkLimits,
    named,
    shared_driver,
)
from eventwatch.kinds.storage import Claim, Content, Snapshot, StorageClass, Volume, class_of, driver_of, smaller
from eventwatch.model.evidence import Activity, Evidence, Fault, Health, Level, Misconfiguration, Wait
from eventwatch.model.objects import Obj
from eventwatch.model.view import Reader

_SOURCES = {CLAIM.name: CLAIM, SNAPSHOT.name: SNAPSHOT}
# "Not bound" is left out: the provisioner also says that of a ready snapshot that it will never accept.
_SOURCE_NOT_READY = re.compile(r"snapshot \S+ is not Ready|must have a status of Bound")


def health(claim: Claim) -> Health:
    phase = claim.status.phase or "Pending"
    return Health({"Bound": Level.HEALTHY, "Lost": Level.FAILED}.get(phase, Level.WAITING), phase)


def needs(claim: Claim, health: Health) -> Iterator[Need]:
    spec = claim.spec
    sated = health.ok or claim.metadata.deletion_timestamp
    if spec.volume_name:
        yield Need(VOLUME, "", spec.volume_name, "" if sated else "Restore the volume, or recreate the claim.")
        return
    if sated:
        return
    if spec.storage_class_name:
        remedy = "Create the class, or name one that exists and delete the claim if it exists already."
        yield Need(STORAGE_CLASS, "", spec.storage_class_name, remedy)
    if (source := spec.data_source_ref or spec.data_source) and source.name and (kind := _SOURCES.get(source.kind)):
        namespace = source.namespace or claim.metadata.namespace
        yield Need(kind, namespace, source.name, "Create it, or correct the claim's dataSource.")


def waits_for_consumer(obj: Obj, needs: Iterable[Obj | None]) -> bool:
    """A claim of a class that binds late is provisioned only once its pod has a Node, so it holds nothing up."""
    if not isinstance(obj, Claim) or obj.spec.volume_name or obj.metadata.deletion_timestamp:
        return False
    binds_late = any(
        isinstance(need, StorageClass) and need.volume_binding_mode == "WaitForFirstConsumer" for need in needs
    )
    return binds_late and "volume.kubernetes.io/selected-node" not in obj.metadata.annotations


def _unprovisioned(claim: Claim) -> bool:
    return not claim.spec.volume_name and health(claim).level is Level.WAITING


def lost(claim: Claim, _: Reader) -> Iterator[Evidence]:
    if claim.status.phase == "Lost":
        message = f"{named(claim)} has lost its PersistentVolume {claim.spec.volume_name}."
        yield Fault("ClaimLost", message, Wait.PATIENCE)


def no_default_class(claim: Claim, reader: Reader) -> Iterator[Evidence]:
    if _unprovisioned(claim) and claim.spec.storage_class_name is None and not class_of(claim, reader):
        message = (
            f"{named(claim)} names no StorageClass, and the cluster has no default. Annotate one with "
            "storageclass.kubernetes.io/is-default-class=true, or name a class and delete the claim if it exists."
        )
        key = STORAGE_CLASS.name
        yield Misconfiguration("NoDefaultStorageClass", message, Wait.PATIENCE, dedup_key=key, shared=key)


def _source_of(claim: Claim, reader: Reader) -> Claim | Snapshot | None:
    """The claim or snapshot that it is filled from, if that exists."""
    if not (source := claim.spec.data_source_ref or claim.spec.data_source):
        return None
    namespace = source.namespace or claim.metadata.namespace
    if source.kind == CLAIM.name:
        return reader.get(Claim, CLAIM, namespace, source.name)
    return reader.get(Snapshot, SNAPSHOT, namespace, source.name) if source.kind == SNAPSHOT.name else None


def unfit_copy(claim: Claim, reader: Reader) -> Iterator[Evidence]:
    """A claim that is filled from another, or from a snapshot, needs the same driver and as much room."""
    source = _source_of(claim, reader) if _unprovisioned(claim) else None
    if isinstance(source, Claim):
        name, size, driver = named(source), source.size, driver_of(source, reader)
    elif source and source.status:
        content = reader.get(Content, SNAPSHOT_CONTENT, "", source.status.bound_volume_snapshot_content_name)
        name, size, driver = named(source), source.status.restore_size, content.spec.driver if content else ""
    else:
        return
    key = f"{CLAIM.name}/{claim.metadata.namespace}/{claim.metadata.name}"
    if smaller(claim.size, size):
        message = (
            f"{named(claim)} has a capacity of {claim.size}, less than the {size} of its source, {name}. "
            f"Raise it to at least {size}, and delete the claim if it exists already."
        )
        yield Misconfiguration("CopyTooSmall", message, dedup_key=key)
    storage_class = class_of(claim, reader)
    if driver and storage_class and storage_class.csi_driver not in ("", driver):
        message = (
            f"{named(claim)} has {named(storage_class)} of provisioner {storage_class.provisioner}, but its source, "
            f"{name}, is held by {driver}. Name a class of that driver, and delete the claim if it exists already."
        )
        yield Misconfiguration("CopyDriverMismatch", message, dedup_key=key)


def _source_is_ready(claim: Claim, reader: Reader) -> bool:
    if isinstance(source := _source_of(claim, reader), Claim):
        return health(source).ok
    return bool(source and source.status and source.status.ready_to_use)


def activity(claim: Claim, events: Events, limits: WorkLimits, reader: Reader) -> Activity | None:
    source = claim.spec.data_source_ref or claim.spec.data_source
    # A provisioner answers for a claim that a populator is to fill too, and then does nothing.
    if claim.metadata.deletion_timestamp or (source and source.kind not in _SOURCES):
        return None
    words = "being filled by its driver" if source else "being provisioned"
    answer, call = events.warning("ProvisioningFailed"), events.normal("Provisioning")
    if answer and csi.in_progress(answer.newest.message) and not csi.keeps_failing(answer):
        limit = limits.copy if source else limits.long
        return Activity(words, min(answer.newest.observed + limits.repeat, answer.streak_since + limit))
    if answer and _SOURCE_NOT_READY.search(answer.newest.message) and _source_is_ready(claim, reader):
        # Nothing wakes the provisioner, whose retries back off to five minutes.
        until = min(answer.newest.observed + limits.repeat, answer.streak_since + limits.copy + limits.repeat)
        return Activity("its source is ready for the provisioner's next try", until)
    # Each retry is announced, so a call that follows a failure is believed only until failures keep coming.
    if call and not (answer and (answer.keeps_coming or answer.newest.observed >= call.newest.observed)):
        return Activity(words, call.first + (limits.long if source else limits.short))
    return None


def shared(claim: Claim, message: str, reader: Reader) -> str:
    if csi.drivers_fault(message) or "external provisioner" in message:
        return shared_driver(driver_of(claim, reader))
    return ""


def volume_details(volume: Volume) -> dict[str, str]:
    source = volume.spec.csi
    return {"csiDriver": source.driver, "volumeHandle": source.volume_handle} if source else {}


def volume_health(volume: Volume) -> Health:
    phase = volume.status.phase or "Pending"
    return Health({"Failed": Level.FAILED, "Released": Level.WAITING}.get(phase, Level.HEALTHY), phase)


def volume_failed(volume: Volume, _: Reader) -> Iterator[Evidence]:
    if volume.status.phase == "Failed":
        message = volume.status.message or "The volume is Failed."
        yield Fault("VolumeFailed", message, Wait.PATIENCE, equivalent_reason="VolumeFailedDelete")


RULES = [
    Rules(
        CLAIM,
        Claim,
        health=health,
        needs=needs,
        sources=(lost, no_default_class, unfit_copy),
        activity=activity,
        shared=shared,
    ),
    Rules(VOLUME, Volume, namespaced=False, health=volume_health, sources=(volume_failed,), details=volume_details),
    Rules(STORAGE_CLASS, StorageClass, namespaced=False, details=lambda found: {"csiDriver": found.csi_driver}),
]

"""What is kept of claims, volumes, snapshots and their classes. Their checks read each other, so they share this."""

import re

from msgspec import field

from eventwatch.kinds.rules import CLAIM, SNAPSHOT, STORAGE_CLASS, VOLUME
from eventwatch.model.objects import Condition, Obj, Slim
from eventwatch.model.view import Reader

_SUFFIXES = {"": 1.0, "n": 1e-9, "u": 1e-6, "m": 1e-3, "k": 1e3, "Ki": 1024.0}
_SUFFIXES |= {letter: 1000.0**power for power, letter in enumerate("MGTPE", 2)}
_SUFFIXES |= {f"{letter}i": 1024.0**power for power, letter in enumerate("MGTPE", 2)}


def quantity(value: str | float) -> float:
    match = re.fullmatch(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)([a-zA-Z]*)", str(value))
    if not match or match[2] not in _SUFFIXES:
        raise ValueError(f"{value!r} is not a quantity")
    return float(match[1]) * _SUFFIXES[match[2]]


def smaller(size: str | float | None, other: str | float | None) -> bool:
    """False if either is unset or unreadable: a custom resource's schema lets through more than Kubernetes parses."""
    try:
        return bool(size and other and quantity(size) < quantity(other))
    except ValueError:
        return False


class DataSource(Slim):
    api_group: str | None = None
    kind: str = ""
    name: str = ""
    namespace: str = ""


class Resources(Slim):
    requests: dict[str, str | int] = {}


class ClaimSpec(Slim):
    access_modes: list[str] = []
    storage_class_name: str | None = None
    volume_name: str = ""
    volume_mode: str = ""
    resources: Resources = field(default_factory=Resources)
    data_source: DataSource | None = None
    data_source_ref: DataSource | None = None


class ClaimStatus(Slim):
    phase: str = ""
    capacity: dict[str, str] = {}
    conditions: list[Condition] = []
    allocated_resource_statuses: dict[str, str] = {}
    modify_volume_status: dict[str, str] = {}


class Claim(Obj):
    spec: ClaimSpec = field(default_factory=ClaimSpec)
    status: ClaimStatus = field(default_factory=ClaimStatus)

    @property
    def size(self) -> str | int | None:
        return self.spec.resources.requests.get("storage")

    @property
    def awaits_populator(self) -> bool:
        source = self.spec.data_source_ref
        return bool(source and source.kind not in (CLAIM.name, SNAPSHOT.name) and not self.spec.volume_name)


class Csi(Slim):
    driver: str = ""
    volume_handle: str = ""


class ClaimRef(Slim):
    namespace: str = ""
    name: str = ""


class VolumeSpec(Slim):
    claim_ref: ClaimRef | None = None
    storage_class_name: str = ""
    csi: Csi | None = None
    persistent_volume_reclaim_policy: str = ""


class VolumeStatus(Slim):
    phase: str = ""
    reason: str = ""
    message: str = ""


class Volume(Obj):
    spec: VolumeSpec = field(default_factory=VolumeSpec)
    status: VolumeStatus = field(default_factory=VolumeStatus)


class StorageClass(Obj):
    provisioner: str = ""
    volume_binding_mode: str = ""
    allow_volume_expansion: bool = False

    @property
    def default(self) -> bool:
        keys = ("storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")
        return any(self.metadata.annotations.get(key) == "true" for key in keys)

    @property
    def csi_driver(self) -> str:
        """Empty for an in-tree provisioner, whose volumes may be served by a driver of another name."""
        return "" if self.provisioner.startswith("kubernetes.io/") else self.provisioner


class SnapshotError(Slim):
    message: str = ""
    time: str | None = None


class SnapshotSource(Slim):
    persistent_volume_claim_name: str = ""
    volume_snapshot_content_name: str = ""


class SnapshotSpec(Slim):
    volume_snapshot_class_name: str = ""
    source: SnapshotSource = field(default_factory=SnapshotSource)


class SnapshotStatus(Slim):
    bound_volume_snapshot_content_name: str = ""
    creation_time: str | None = None
    ready_to_use: bool | None = None
    restore_size: str | int | None = None
    error: SnapshotError | None = None


class Snapshot(Obj):
    spec: SnapshotSpec = field(default_factory=SnapshotSpec)
    status: SnapshotStatus | None = None


class ContentSource(Slim):
    volume_handle: str = ""


class ContentSpec(Slim):
    driver: str = ""
    source: ContentSource = field(default_factory=ContentSource)
    volume_snapshot_class_name: str = ""


class ContentStatus(Slim):
    snapshot_handle: str = ""
    ready_to_use: bool | None = None
    error: SnapshotError | None = None


class Content(Obj):
    spec: ContentSpec = field(default_factory=ContentSpec)
    status: ContentStatus | None = None


class SnapshotClass(Obj):
    driver: str = ""


def class_of(claim: Claim, reader: Reader) -> StorageClass | None:
    if claim.spec.storage_class_name is not None:
        return reader.get(StorageClass, STORAGE_CLASS, "", claim.spec.storage_class_name)
    defaults = [found for found in reader.all(StorageClass, STORAGE_CLASS) if found.default]
    return max(defaults, key=lambda found: found.metadata.creation_timestamp or "", default=None)


def volume_of(claim: Claim, reader: Reader) -> Volume | None:
    return reader.get(Volume, VOLUME, "", claim.spec.volume_name)


def driver_of(claim: Claim, reader: Reader) -> str:
    """The CSI driver that holds, or will hold, the claim's volume. Empty if there is none, or no telling."""
    if claim.spec.volume_name:
        volume = volume_of(claim, reader)
        return volume.spec.csi.driver if volume and volume.spec.csi else ""
    storage_class = class_of(claim, reader)
    return storage_class.csi_driver if storage_class else ""

"""What kubectl and the collectors call a kind, worked out with no server to ask."""

from collections.abc import Iterable

from eventwatch.model.objects import Kind
from eventwatch.model.served import ServedKind

_SHORT = {
    "BackupStorageLocation": "bsl",
    "CassandraDatacenter": "cassdc cassdcs",
    "CronJob": "cj",
    "DaemonSet": "ds",
    "DataVolume": "dv dvs",
    "Deployment": "deploy",
    "DirectImageMigration": "dim",
    "DirectVolumeMigration": "dvm",
    "DirectVolumeMigrationProgress": "dvmp",
    "Event": "ev",
    "Namespace": "ns",
    "Node": "no",
    "PersistentVolume": "pv pvs",
    "PersistentVolumeClaim": "pvc pvcs",
    "Pod": "po",
    "ReplicaSet": "rs",
    "Service": "svc",
    "ServiceAccount": "sa",
    "StatefulSet": "sts",
    "StorageClass": "sc",
    "VirtualMachine": "vm vms",
    "VirtualMachineInstance": "vmi vmis",
    "VirtualMachineInstanceMigration": "vmim vmims",
    "VolumeSnapshot": "vs",
    "VolumeSnapshotClass": "vsclass vsclasses",
    "VolumeSnapshotContent": "vsc vscs",
}
_BUILT_IN_GROUPS = ("", "apps", "batch", "coordination.k8s.io", "discovery.k8s.io", "storage.k8s.io")


def group(kind: Kind) -> str:
    return kind.api_version.rpartition("/")[0]


def built_in(kind: Kind) -> bool:
    return group(kind) in _BUILT_IN_GROUPS


def plural(kind: Kind) -> str:
    word = kind.name.lower()
    if word == "endpoints":
        return word
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith(("s", "x", "ch", "sh")) else f"{word}s"


def resource(kind: Kind) -> str:
    """For `kubectl get`. Several operators have a kind named Backup, so a custom kind comes with its group."""
    return plural(kind) if built_in(kind) else f"{plural(kind)}.{group(kind)}"


def as_served(kind: Kind, *, namespaced: bool = True) -> ServedKind:
    return ServedKind(kind, plural(kind), namespaced, tuple(_SHORT.get(kind.name, "").split()))


class KindNames:
    def __init__(self, kinds: Iterable[Kind]) -> None:
        self._by_word: dict[str, list[Kind]] = {}
        for kind in kinds:
            for word in {kind.name.lower(), plural(kind), *_SHORT.get(kind.name, "").split()}:
                self._by_word.setdefault(word, []).append(kind)

    def meant_by(self, text: str) -> list[Kind]:
        """`text` is a kind, its plural or a short name, perhaps followed by .GROUP or .VERSION.GROUP."""
        word, _, suffix = text.lower().partition(".")
        return [
            kind
            for kind in self._by_word.get(word, ())
            if suffix in ("", group(kind), ".".join(reversed(kind.api_version.split("/"))))
        ]

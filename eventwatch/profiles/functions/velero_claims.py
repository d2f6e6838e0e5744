"""Which claims a Velero Backup takes, and what shows that it copied one.

`spec` is a Backup's spec or a Schedule's template. `claim` has its `pods`, `volume` and `namespace`.
"""

from fnmatch import fnmatchcase
from functools import lru_cache

from eventwatch.model.objects import Json
from eventwatch.model.selectors import selects
from eventwatch.profiles.functions.plain import Functions, dig
from eventwatch.profiles.functions.text import later

_EXCLUDE = "velero.io/exclude-from-backup"
_CLAIMS = ("persistentvolumeclaims", "persistentvolumeclaim", "pvc")
_VOLUMES = ("persistentvolumes", "persistentvolume", "pv")
_PODS = ("pods", "pod", "po")
_FILTERS = {
    scope: (f"included{scope}Resources", f"excluded{scope}Resources")
    for scope in ("", "NamespaceScoped", "ClusterScoped")
}
_SNAPSHOT_KEYS = ("snapshotVolumes", "snapshotMoveData")
_SNAPSHOT_COUNTS = (
    "volumeSnapshotsAttempted",
    "volumeSnapshotsCompleted",
    "csiVolumeSnapshotsAttempted",
    "csiVolumeSnapshotsCompleted",
)
_RESULTS = {"Completed": "copied", "Failed": "failed", "Canceled": "failed"}


def velero_namespaces(spec: Json) -> list[str]:
    """The namespaces or globs that a Backup includes."""
    return list(spec.get("includedNamespaces") or ["*"])


def velero_restored_namespaces(spec: Json, backups: list[Json]) -> list[str]:
    """Those that a Restore writes to."""
    names, mapping = velero_namespaces(spec), spec.get("namespaceMapping", {})
    if names == ["*"] and backups:
        names = velero_namespaces(dig(backups[0], "spec", default={}))
    return [mapping.get(name, name) for name in names]


def velero_skips(spec: Json, status: Json, claim: Json) -> str:
    """Why the claim's data is left out, or ''. A Schedule gives no `status`."""
    if _is_excluded(claim):
        return f"The claim has the label {_EXCLUDE}=true."
    if _is_excluded(claim.get("namespace", {})):
        return f"The namespace has the label {_EXCLUDE}=true."
    if not _includes(spec, _CLAIMS, "NamespaceScoped"):
        return "Its resource filters leave out persistentvolumeclaims."
    pods = _included_pods(spec, claim)
    # A pod that is backed up brings its claims with it.
    if not pods and not _selects(spec, claim):
        return "Its label selector matches neither the claim nor a pod that mounts it."
    if "resourcePolicy" in spec:
        return ""  # The policy can choose any method, and is in a ConfigMap, which eventwatch never reads.
    if by_files := _file_system_pods(spec, claim):
        if dig(claim, "spec", "volumeMode") == "Block":
            return "It is chosen for file system backup, which cannot read a block volume."
        if not any(pod in pods and pod["phase"] == "Running" for pod in by_files):
            return "It is chosen for file system backup, and no running pod in the backup mounts it."
        return ""
    if spec.get("snapshotVolumes") is False:
        return "It takes only the manifests: snapshotVolumes is false, and no pod has the volume in file system backup."
    # Velero would fall back on a snapshot, but one who asks for file system backup alone seldom has those set up.
    has_snapshots = any(spec.get(key) for key in _SNAPSHOT_KEYS) or any(status.get(key) for key in _SNAPSHOT_COUNTS)
    if _is_opt_out(spec) and claim.get("pods") == [] and not has_snapshots:
        return "It makes file system backups and no snapshots, and no pod mounts the claim."
    volume = claim.get("volume", {})
    if _is_excluded(volume):
        return f"Its PersistentVolume has the label {_EXCLUDE}=true."
    if volume and not _is_csi(claim) and not _includes_volumes(spec):
        return "Its resource filters leave out persistentvolumes."
    return ""


def velero_takes_csi_snapshot(spec: Json, claim: Json) -> bool:
    """Whether the claim is among those that a Backup's count of CSI snapshots stands for."""
    if spec.get("snapshotMoveData") or spec.get("snapshotVolumes") is False:
        return False
    return _is_csi(claim) and not _file_system_pods(spec, claim)


def velero_unverified(spec: Json, status: Json, claim: Json) -> str:
    """Why a successful Backup does not show that it copied this claim."""
    if "progress" in status and not status["progress"].get("totalItems"):
        return "It has no items."
    if status.get("volumeSnapshotsCompleted") and not _file_system_pods(spec, claim):
        return "It took snapshots at the provider, and the cluster does not show of which volumes."
    if policy := dig(spec, "resourcePolicy", "name"):
        return f"No data mover or snapshot names the claim. Check whether resource policy {policy} skips it."
    if _file_system_pods(spec, claim):
        return "It has no PodVolumeBackup for the claim. Velero skips hostPath volumes and pods that do not run."
    if spec.get("snapshotMoveData"):
        return "It has no DataUpload for the claim. Velero moves only the data of CSI volumes."
    if count := status.get("csiVolumeSnapshotsCompleted"):
        return f"Its count of CSI snapshots, {count}, does not show that this claim is among them."
    return "It counts no snapshot and no data mover. Check that Velero has EnableCSI or a snapshot location."


def velero_claims(mover: Json) -> list[str]:
    """The claim that a mover reads or fills, as namespace/name. A pod's volume that is no claim has no name."""
    spec = mover.get("spec", {})
    namespace = spec.get("sourceNamespace") or dig(spec, "targetVolume", "namespace") or dig(spec, "pod", "namespace")
    name = spec.get("sourcePVC") or dig(spec, "targetVolume", "pvc")
    return [f"{namespace}/{name or dig(mover, 'metadata', 'annotations', 'velero.io/pvc-name')}"] if namespace else []


def velero_copies(objects: list[Json]) -> list[Json]:
    """For `data.copies`, from DataUploads, PodVolumeBackups or VolumeSnapshots."""
    return [_snapshot_copy(obj) if obj["kind"] == "VolumeSnapshot" else _mover_copy(obj) for obj in objects]


def velero_only_movers_failed(status: Json, movers: list[Json]) -> bool:
    """Whether the failed movers account for all the errors that a Backup counts."""
    failed = {mover["metadata"]["name"] for mover in movers if _RESULTS.get(dig(mover, "status", "phase")) == "failed"}
    return 0 < len(failed) >= status.get("errors", 0)


def velero_expiry(backup: Json) -> str:
    """When the Backup expires, or ''."""
    ttl, start = dig(backup, "spec", "ttl"), dig(backup, "status", "startTimestamp")
    return dig(backup, "status", "expiration") or (later(start, ttl) if ttl not in ("", "0s") else "")


def _mover_copy(mover: Json) -> Json:
    status, pod = mover.get("status", {}), dig(mover, "spec", "pod", default={})
    result, message = _RESULTS.get(status.get("phase"), "running"), status.get("message", "")
    return {
        "claim": next(iter(velero_claims(mover)), ""),
        "claimUid": dig(mover, "metadata", "labels", "velero.io/pvc-uid"),
        "podVolume": f"{dig(pod, 'namespace')}/{dig(pod, 'name')}/{dig(mover, 'spec', 'volume')}" if pod else "",
        "result": "empty" if result == "copied" and "volume was empty" in message else result,
        "message": message,
        "uid": dig(mover, "metadata", "uid"),
    }


def _snapshot_copy(snapshot: Json) -> Json:
    claim = dig(snapshot, "spec", "source", "persistentVolumeClaimName")
    return {
        "claim": f"{snapshot['metadata']['namespace']}/{claim}",
        "result": "copied" if dig(snapshot, "status", "readyToUse") else "running",
        "message": dig(snapshot, "status", "error", "message"),
        "uid": dig(snapshot, "metadata", "uid"),
    }


def _is_excluded(obj: Json) -> bool:
    return bool(obj.get("metadata", {}).get("labels", {}).get(_EXCLUDE) == "true")


def _is_csi(claim: Json) -> bool:
    return "csi" in dig(claim, "volume", "spec", default={})


def _includes(spec: Json, spellings: tuple[str, ...], scope: str) -> bool:
    for included, excluded in (_FILTERS[""], _FILTERS[scope]):
        if spec.get(included) and not _names_resource(tuple(spec[included]), spellings):
            return False
        if spec.get(excluded) and _names_resource(tuple(spec[excluded]), spellings):
            return False
    return True


@lru_cache(256)
def _names_resource(patterns: tuple[str, ...], spellings: tuple[str, ...]) -> bool:
    """These resources are in the core group, so a pattern that names another group is not about them."""
    return any(fnmatchcase(name, pattern.lower()) for pattern in patterns for name in spellings)


def _includes_volumes(spec: Json) -> bool:
    """A claim brings its PersistentVolume with it, unless that is excluded outright."""
    excluded = {key: spec.get(key) for key in ("excludedResources", "excludedClusterScopedResources")}
    return spec.get("includeClusterResources") is not False and _includes(excluded, _VOLUMES, "ClusterScoped")


def _included_pods(spec: Json, claim: Json) -> list[Json]:
    pods = claim.get("pods", [])
    if not pods or not _includes(spec, _PODS, "NamespaceScoped"):
        return []
    return [pod for pod in pods if _selects(spec, pod) and not _is_excluded(pod)]


def _is_opt_out(spec: Json) -> bool:
    return bool(spec.get("defaultVolumesToFsBackup", spec.get("defaultVolumesToRestic")))


def _file_system_pods(spec: Json, claim: Json) -> list[Json]:
    """The pods that have the volume in file system backup. If there is any, Velero takes no snapshot."""
    opt_out = _is_opt_out(spec)
    key = "backup.velero.io/backup-volumes-excludes" if opt_out else "backup.velero.io/backup-volumes"
    return [
        pod
        for pod in claim.get("pods", [])
        if (pod["volume"] in dig(pod, "metadata", "annotations", key).split(",")) != opt_out
    ]


def _selects(spec: Json, obj: Json) -> bool:
    selectors = spec.get("orLabelSelectors") or [spec.get("labelSelector", {})]
    if selectors == [{}]:
        return True
    labels = dig(obj, "metadata", "labels", default={})
    return any(selects(selector, labels) for selector in selectors)


FUNCTIONS: Functions = [
    velero_namespaces,
    velero_restored_namespaces,
    velero_skips,
    velero_takes_csi_snapshot,
    velero_unverified,
    velero_claims,
    velero_copies,
    velero_only_movers_failed,
    velero_expiry,
]

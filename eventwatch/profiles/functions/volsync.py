"""Functions on VolSync's ReplicationSources and ReplicationDestinations."""

import re

from eventwatch.model.objects import Json
from eventwatch.profiles.functions.objects import healthy, phase_of
from eventwatch.profiles.functions.plain import Functions, dig
from eventwatch.profiles.functions.text import quantity

_MOVERS = ("external", "kopia", "rclone", "restic", "rsync", "rsyncTLS", "syncthing")
_REQUIRED = {"rclone": ("rcloneConfig", "rcloneConfigSection", "rcloneDestPath"), "restic": ("repository",)}
_OWN_CLAIM = {"kopia": "cache", "restic": "cache", "syncthing": "config"}
_RSYNC = ("rsync", "rsyncTLS")
_WITH_PORT = re.compile(r"([^:]+|\[.*\]):[0-9]+")
_SHORTFALLS = {
    "empty": re.compile("Directory is empty skipping backup"),
    "noSnapshot": re.compile("No eligible snapshots found|No data will be restored"),
    "errors": re.compile(r"source file could not be read|(?:Ignored|There were) [1-9]\d* error|ignoring error for"),
}
_CONFINE = "set runAsNonRoot, runAsUser and seccompProfile in spec.{}.moverSecurityContext"


def volsync_mover(owner: Json) -> Json:
    """The movers that are `set`. If that is just one that VolSync runs: its `name`, `spec` and the fields it `lacks`.

    Where no mover is `known`, another section of the spec is taken for a fork's. One that `listens` is a destination
    that waits for its source to connect.
    """
    spec = dig(owner, "spec", default={})
    known = [mover for mover in _MOVERS if mover in spec]
    others = [key for key, value in spec.items() if key != "trigger" and isinstance(value, dict)]
    movers = known or sorted(others, key=lambda key: "copyMethod" not in spec[key])[:1]
    name = movers[0] if len(movers) == 1 and movers != ["external"] else ""
    config = spec.get(name, {})
    return {
        "set": movers,
        "name": name,
        "known": name in _MOVERS,
        "listens": name in _RSYNC and owner.get("kind") == "ReplicationDestination",
        "spec": config,
        "lacks": [field for field in _REQUIRED.get(name, ()) if not config.get(field)],
        "lacksForVolume": [field for field in ("accessModes", "capacity") if config.get(field, []) == []],
    }


def volsync_volumes(owner: Json) -> Json:
    """The names of a source's `copy`, of the `data` claim that the mover mounts, and of the mover's `own` claim.

    `ownPurpose` is empty for a mover that has no claim of its own, and `ownNeeded` says that VolSync has to make one.
    `makesData` says that it has to make a destination's data claim. `held` lists the claim with the user's data.
    """
    mover, name = volsync_mover(owner), dig(owner, "metadata", "name")
    config, source = mover["spec"], owner["kind"] == "ReplicationSource"
    copy = f"volsync-{name}-src"
    if source:
        data = copy if config.get("copyMethod") in ("Snapshot", "Clone") else dig(owner, "spec", "sourcePVC")
    else:
        data = config.get("destinationPVC", f"volsync-{name}-{'dst' if mover['listens'] else 'dest'}")
    purpose = _OWN_CLAIM.get(mover["name"], "")
    side = "" if purpose == "config" else "src-" if source else "dst-"
    # Kopia keeps its cache in an emptyDir unless it is told what kind of claim to make.
    in_pod = mover["name"] == "kopia" and not (config.get("cacheStorageClassName") or config.get("cacheAccessModes"))
    return {
        "copy": copy,
        "data": data,
        "held": [dig(owner, "spec", "sourcePVC") if source else data],
        "makesData": not source and mover["known"] and "destinationPVC" not in config,
        "own": f"volsync-{side}{name}-{purpose}" if purpose else "",
        "ownPurpose": purpose,
        "ownNeeded": bool(purpose) and not in_pod,
        "ownClass": config.get(f"{purpose}StorageClassName", config.get("storageClassName", "")),
    }


def volsync_trigger(owner: Json) -> Json:
    """Whether a `manual` trigger is set, is still `pending`, or has been served and leaves the schedule `overridden`.

    `cron` and `next` are the schedule and VolSync's next time, or '' where they say nothing of when a sync is due:
    syncthing never finishes, and a listener's sync lasts until its source connects.
    """
    mover = volsync_mover(owner)
    manual, cron = dig(owner, "spec", "trigger", "manual"), dig(owner, "spec", "trigger", "schedule")
    external, pending = mover["set"] == ["external"], manual not in ("", dig(owner, "status", "lastManualSync"))
    return {
        "manual": bool(manual),
        "pending": pending,
        "overridden": bool(manual and cron) and not pending,
        "cron": "" if external or mover["name"] == "syncthing" or mover["listens"] else cron,
        "next": "" if external or manual else dig(owner, "status", "nextSyncTime"),
    }


def volsync_shortfall(log: str) -> str:
    """What the log of a mover that exited with 0 says that it left undone: `empty`, `noSnapshot`, `errors` or ''."""
    return next((name for name, pattern in _SHORTFALLS.items() if pattern.search(log)), "")


def volsync_copy_trigger(claims: list[Json]) -> Json:
    """Whether the source claim's annotations say that its copy trigger is `awaited`, and `since` when."""
    notes = dig(claims[0], "metadata", "annotations", default={}) if claims else {}
    waiting = notes.get("volsync.backube/latest-copy-status") == "WaitingForTrigger"
    return {
        "awaited": waiting and "volsync.backube/use-copy-trigger" in notes,
        "since": notes.get("volsync.backube/latest-copy-trigger-waiting-since", ""),
    }


def volsync_connection(owner: Json) -> Json:
    """How the mover finds its other side. `keys` is the field that names an rsync mover's Secret.

    With `awaitsAddress` or `awaitsKeys`, VolSync has yet to publish that in the status. `addressHasPort` and
    `peersClash` (a syncthing peer is listed twice, or is this instance) are mistakes in the spec.
    """
    mover = volsync_mover(owner)
    name, config, published = mover["name"], mover["spec"], dig(owner, "status", mover["name"], default={})
    keys = "sshKeys" if name == "rsync" else "keySecret"
    # With rsync, either side serves if it is given no address. With rsyncTLS only the destination does.
    serves = "address" not in config if name == "rsync" else mover["listens"]
    peers = [dig(peer, "ID") for peer in config.get("peers", ())]
    return {
        "keys": keys,
        "awaitsAddress": serves and "address" not in published,
        "awaitsKeys": name in _RSYNC and keys not in config and keys not in published,
        "addressHasPort": bool(_WITH_PORT.fullmatch(dig(config, "address"))),
        "peersClash": len(set(peers)) < len(peers) or dig(owner, "status", "syncthing", "ID", default=None) in peers,
    }


def volsync_is_next_image(snapshot: Json, owner: Json) -> bool:
    """Whether a destination's snapshot is the one that is to replace its latestImage, and not an earlier one."""
    metadata = snapshot["metadata"]
    discarded = "deletionTimestamp" in metadata or "volsync.backube/cleanup" in dig(metadata, "labels", default={})
    return not discarded and metadata["name"] != dig(owner, "status", "latestImage", "name")


def volsync_copy_spec(owner: Json, source_claims: list[Json]) -> Json:
    """The spec of the claim that VolSync will make as a copy of the source claim."""
    config = volsync_mover(owner)["spec"]
    inherited = dig(source_claims[0], "spec", default={}) if source_claims else {}
    return _only(inherited | config, "storageClassName") | {
        "resources": {"requests": {"storage": config["capacity"]} if "capacity" in config else {}},
        "dataSource": {"kind": "PersistentVolumeClaim", "name": dig(owner, "spec", "sourcePVC")},
    }


def volsync_snapshot_spec(owner: Json) -> Json:
    """The spec of the snapshot that VolSync will take: of the source claim, or of a destination's data."""
    source = owner["kind"] == "ReplicationSource"
    claim = dig(owner, "spec", "sourcePVC") if source else volsync_volumes(owner)["data"]
    chosen_class = _only(volsync_mover(owner)["spec"], "volumeSnapshotClassName")
    return {"source": {"persistentVolumeClaimName": claim}} | chosen_class


def _only(fields: Json, key: str) -> Json:
    """An absent class means the default one, and an empty one means none, so an absent key has to stay absent."""
    return {key: fields[key]} if key in fields else {}


def volsync_resizes(owner: Json, own_claims: list[Json], data_claims: list[Json]) -> list[Json]:
    """The bound claims of VolSync's making whose size differs from the mover's spec.

    Each has the claim's `name` and `class`, the size that it `has`, and the size that the spec's `field` `wants`.
    """
    config, volumes = volsync_mover(owner)["spec"], volsync_volumes(owner)
    sized = [(f"{volumes['ownPurpose']}Capacity", claim) for claim in own_claims if volumes["ownNeeded"]]
    sized += [("capacity", claim) for claim in data_claims if volumes["makesData"]]
    resizes = []
    for field, claim in sized:
        if field in config and healthy(claim):
            wants = config[field]
            has = dig(claim, "spec", "resources", "requests", "storage", default=wants)
            if quantity(has) != quantity(wants):
                about = {"name": claim["metadata"]["name"], "class": dig(claim, "spec", "storageClassName")}
                resizes.append(about | {"field": field, "wants": wants, "has": has})
    return resizes


def volsync_resize_obstacle(resize: Json, classes: list[Json]) -> str:
    """Why one of `volsync_resizes` cannot be done, or ''."""
    if quantity(resize["wants"]) < quantity(resize["has"]):
        return "cannot shrink"
    if not resize["class"]:
        return "no StorageClass to expand it"
    fixed = [each["metadata"]["name"] for each in classes if not each.get("allowVolumeExpansion")]
    return f"StorageClass {resize['class']} does not allow expansion" if resize["class"] in fixed else ""


def volsync_security_remedy(namespaces: list[Json], mover: str, config: Json) -> str:
    """What would get the mover past the namespace's restricted Pod Security level, or '' if it is not refused."""
    metadata = namespaces[0]["metadata"] if namespaces else {}
    annotations, context = metadata.get("annotations", {}), config.get("moverSecurityContext", {})
    if dig(metadata, "labels", "pod-security.kubernetes.io/enforce") != "restricted":
        return ""
    if mover == "rsync":
        return f"use rsyncTLS on both sides, since rsync runs as root, and {_CONFINE.format('rsyncTLS')}"
    if annotations.get("volsync.backube/privileged-movers", "").lower() == "true":
        return f"remove its annotation volsync.backube/privileged-movers and {_CONFINE.format(mover)}"
    confined = context.get("runAsNonRoot") and dig(context, "seccompProfile", "type") in ("RuntimeDefault", "Localhost")
    return "" if confined or "openshift.io/sa.scc.uid-range" in annotations else _CONFINE.format(mover)


def volsync_applications(pods: list[Json]) -> list[Json]:
    """The pods that have not ended and are not VolSync's own."""
    return [
        pod
        for pod in pods
        if phase_of(pod) not in ("Succeeded", "Failed")
        and dig(pod, "metadata", "labels", "app.kubernetes.io/created-by") != "volsync"
    ]


FUNCTIONS: Functions = [
    volsync_mover,
    volsync_volumes,
    volsync_trigger,
    volsync_shortfall,
    volsync_copy_trigger,
    volsync_connection,
    volsync_is_next_image,
    volsync_copy_spec,
    volsync_snapshot_spec,
    volsync_resizes,
    volsync_resize_obstacle,
    volsync_security_remedy,
    volsync_applications,
]

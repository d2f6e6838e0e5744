"""Functions on VolSync's ReplicationSources and ReplicationDestinations."""

from eventwatch.model.objects import Json
from eventwatch.profiles.functions.objects import healthy, phase_of
from eventwatch.profiles.functions.plain import Functions, dig
from eventwatch.profiles.functions.text import quantity

_MOVERS = ("external", "kopia", "rclone", "restic", "rsync", "rsyncTLS", "syncthing")
_REQUIRED = {"rclone": ("rcloneConfig", "rcloneConfigSection", "rcloneDestPath"), "restic": ("repository",)}
_OWN_CLAIM = {"kopia": "cache", "restic": "cache", "syncthing": "config"}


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
        "listens": name in ("rsync", "rsyncTLS") and owner.get("kind") == "ReplicationDestination",
        "spec": config,
        "lacks": [field for field in _REQUIRED.get(name, ()) if not config.get(field)],
        "lacksForVolume": [field for field in ("accessModes", "capacity") if config.get(field, []) == []],
    }


def volsync_volumes(owner: Json) -> Json:
    """The names of a source's `copy`, of the `data` claim that the mover mounts, and of the mover's `own` claim.

    `ownPurpose` is empty for a mover that has no claim of its own, and `ownNeeded` says that VolSync has to make one.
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
        "own": f"volsync-{side}{name}-{purpose}" if purpose else "",
        "ownPurpose": purpose,
        "ownNeeded": bool(purpose) and not in_pod,
        "ownClass": config.get(f"{purpose}StorageClassName", config.get("storageClassName", "")),
    }


def volsync_resizes(config: Json, field: str, claims: list[Json]) -> list[Json]:
    """The bound claims whose size is not the one in that field of the mover's spec."""
    resizes = []
    for claim in filter(healthy, claims if field in config else ()):
        wants = config[field]
        has = dig(claim, "spec", "resources", "requests", "storage", default=wants)
        if quantity(has) != quantity(wants):
            about = {"name": claim["metadata"]["name"], "class": dig(claim, "spec", "storageClassName")}
            shrinks = quantity(wants) < quantity(has)
            resizes.append(about | {"field": field, "wants": wants, "has": has, "shrinks": shrinks})
    return resizes


def volsync_refusal(namespaces: list[Json], mover: str, config: Json) -> str:
    """Why the restricted Pod Security level refuses the mover: `root`, `privileged`, `unconfined`, or '' if not."""
    metadata = namespaces[0]["metadata"] if namespaces else {}
    annotations, context = metadata.get("annotations", {}), config.get("moverSecurityContext", {})
    if dig(metadata, "labels", "pod-security.kubernetes.io/enforce") != "restricted":
        return ""
    if mover == "rsync":
        return "root"
    if annotations.get("volsync.backube/privileged-movers", "").lower() == "true":
        return "privileged"
    confined = context.get("runAsNonRoot") and dig(context, "seccompProfile", "type") in ("RuntimeDefault", "Localhost")
    return "" if confined or "openshift.io/sa.scc.uid-range" in annotations else "unconfined"


def volsync_applications(pods: list[Json]) -> list[Json]:
    """The pods that have not ended and are not VolSync's own."""
    return [
        pod
        for pod in pods
        if phase_of(pod) not in ("Succeeded", "Failed")
        and dig(pod, "metadata", "labels", "app.kubernetes.io/created-by") != "volsync"
    ]


FUNCTIONS: Functions = [volsync_mover, volsync_volumes, volsync_resizes, volsync_refusal, volsync_applications]

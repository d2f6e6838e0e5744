"""Functions on VolSync's ReplicationSources and ReplicationDestinations."""

from eventwatch.model.objects import Json
from eventwatch.profiles.functions.objects import healthy, phase_of
from eventwatch.profiles.functions.plain import Functions, dig
from eventwatch.profiles.functions.text import quantity

_MOVERS = ("external", "rclone", "restic", "rsync", "rsyncTLS", "syncthing")
_REQUIRED = {"rclone": ("rcloneConfig", "rcloneConfigSection", "rcloneDestPath"), "restic": ("repository",)}
_OWN_CLAIM = {"restic": "cache"}
_RETRIED = ("the object has been modified", "Deleting object so it can be recreated")


def volsync_mover(owner: Json) -> Json:
    """The movers that are `set`. If that is just one of VolSync's: its `name`, its `spec` and the fields it `lacks`."""
    spec = dig(owner, "spec", default={})
    movers = [mover for mover in _MOVERS if mover in spec]
    name = movers[0] if len(movers) == 1 and movers != ["external"] else ""
    config = spec.get(name, {})
    return {
        "set": movers,
        "name": name,
        "spec": config,
        "lacks": [field for field in _REQUIRED.get(name, ()) if not config.get(field)],
        "lacksForVolume": [field for field in ("accessModes", "capacity") if config.get(field, []) == []],
    }


def volsync_volumes(owner: Json) -> Json:
    """The names of a source's `copy`, of the `data` claim that the mover mounts, and of the mover's `own` claim."""
    mover, name = volsync_mover(owner), dig(owner, "metadata", "name")
    config, source = mover["spec"], owner["kind"] == "ReplicationSource"
    copy = f"volsync-{name}-src"
    if source:
        data = copy if config.get("copyMethod") in ("Snapshot", "Clone") else dig(owner, "spec", "sourcePVC")
    else:
        data = config.get("destinationPVC", f"volsync-{name}-{'dst' if mover['name'].startswith('rsync') else 'dest'}")
    purpose = _OWN_CLAIM.get(mover["name"], "config")
    side = "" if purpose == "config" else "src-" if source else "dst-"
    return {
        "copy": copy,
        "data": data,
        "own": f"volsync-{side}{name}-{purpose}",
        "ownPurpose": purpose,
        "ownClass": config.get(f"{purpose}StorageClassName", config.get("storageClassName", "")),
    }


def volsync_error(sync: Json, mover: str) -> str:
    """What the Synchronizing condition's error means, or '' if it has none.

    `retried`: the next reconcile puts it right. `noAddress`, `noDaemon`: syncthing may still be starting.
    `notFound`: what is applied together with the owner may come a moment after it. `lasting`: any other.
    """
    message = sync["message"]
    if sync["reason"] != "Error":
        return ""
    if any(words in message for words in _RETRIED) or message.endswith("already exists"):
        return "retried"
    if mover == "syncthing" and "could not get an address for the service" in message:
        return "noAddress"
    if mover == "syncthing" and message.startswith('Get "https://volsync-'):
        return "noDaemon"
    return "notFound" if message.endswith('" not found') else "lasting"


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


FUNCTIONS: Functions = [
    volsync_mover,
    volsync_volumes,
    volsync_error,
    volsync_resizes,
    volsync_refusal,
    volsync_applications,
]

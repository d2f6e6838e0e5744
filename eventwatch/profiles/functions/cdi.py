"""Functions on CDI's DataVolumes and their claims."""

from eventwatch.model.objects import Json
from eventwatch.profiles.functions.plain import Functions, dig

_POD_NAMES = ("cdi.kubevirt.io/storage.import.importPodName", "cdi.kubevirt.io/storage.uploadPodName")


def cdi_source(volume: Json, data_sources: list[Json]) -> Json:
    """Whether the DataVolume is a `clone`; and the `namespace` and name of the `pvc` or `snapshot` that it copies.

    `data_sources` has the DataSource that its sourceRef names, if that was found.
    """
    holder = data_sources[0] if data_sources else volume
    # A DataSource may point at another, and its status then has what that one names.
    source = dig(holder, "status", "source", default={}) or dig(holder, "spec", "source", default={})
    copied = source.get("pvc") or source.get("snapshot") or {}
    return {
        "clone": bool(copied or dig(volume, "spec", "sourceRef")),
        "namespace": copied.get("namespace") or dig(holder, "metadata", "namespace"),
        "pvc": dig(source, "pvc", "name"),
        "snapshot": dig(source, "snapshot", "name"),
    }


def cdi_pods(step: str, claims: list[Json]) -> list[Json]:
    """The `namespace` and `name` of the pod that writes to the first of these claims: the work claim, or the target."""
    if not claims:
        return []
    noted = (dig(claim, "metadata", "annotations", key) for claim in claims for key in _POD_NAMES)
    meta, prefix = claims[0]["metadata"], "cdi-upload" if step.startswith(("Upload", "Clone")) else "importer"
    return [{"namespace": meta["namespace"], "name": next(filter(None, noted), f"{prefix}-{meta['name']}")}]


FUNCTIONS: Functions = [cdi_source, cdi_pods]

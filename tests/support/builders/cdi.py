"""CDI's objects: DataVolume guests/disk, its claims and its importer."""

from tests.support.builders.kubernetes import manifest

API = "cdi.kubevirt.io/v1beta1"
VOLUME, TARGET = "DataVolume/guests/disk", "PersistentVolumeClaim/guests/disk"
PRIME = f"PersistentVolumeClaim/guests/prime-$uid({TARGET})"
GOLDEN = {"source": {"pvc": {"namespace": "images", "name": "fedora"}}}
BY_REFERENCE = {"sourceRef": {"kind": "DataSource", "namespace": "images", "name": "fedora"}}


def volume(phase, *conditions, key=VOLUME, spec=None, labels=None, **status):
    status |= {"phase": phase, "conditions": list(conditions)}
    return manifest(key, API, {"labels": labels or {}}, spec=spec or {}, status=status)


def data_source(ready, message=""):
    conditions = [{"type": "Ready", "status": str(ready), "message": message}]
    return manifest("DataSource/images/fedora", API, spec=GOLDEN, status={"conditions": conditions})


def golden_claim(name="fedora", phase="Bound"):
    """A claim in the namespace of the images."""
    where = {"name": name, "namespace": "images"}
    return manifest(TARGET, metadata=where, spec={"storageClassName": ""}, status={"phase": phase})


def not_running(reason, message):
    return {"type": "Running", "status": "False", "reason": reason, "message": message}


def populated(prime_phase):
    annotations = {"cdi.kubevirt.io/storage.usePopulator": "true"}
    spec = {"storageClassName": ""}
    return [
        manifest(TARGET, metadata={"annotations": annotations}, spec=spec, status={"phase": "Pending"}),
        manifest(TARGET, metadata={"name": f"prime-$uid({TARGET})"}, spec=spec, status={"phase": prime_phase}),
    ]


def importer(status):
    name = {"name": f"importer-prime-$uid({TARGET})"}
    return manifest("Pod/guests/importer", metadata=name, spec={"restartPolicy": "OnFailure"}, status=status)

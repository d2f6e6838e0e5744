"""CDI's objects: DataVolume guests/disk, its claims and its importer."""

from tests.support.builders.kubernetes import manifest

VOLUME, TARGET = "DataVolume/guests/disk", "PersistentVolumeClaim/guests/disk"
PRIME = f"PersistentVolumeClaim/guests/prime-$uid({TARGET})"


def volume(phase, *conditions):
    return manifest(VOLUME, "cdi.kubevirt.io/v1beta1", status={"phase": phase, "conditions": list(conditions)})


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

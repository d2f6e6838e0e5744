"""KubeVirt's objects: the live migration of guests/vm."""

from tests.support.builders.kubernetes import manifest

MOVE, INSTANCE, TARGET = (
    "VirtualMachineInstanceMigration/guests/move",
    "VirtualMachineInstance/guests/vm",
    "Pod/guests/new",
)


def move(phase, age=0, key=MOVE, **status):
    transitions = [{"phase": phase, "phaseTransitionTimestamp": f"$ago({age})"}]
    status |= {"phase": phase, "phaseTransitionTimestamps": transitions}
    return manifest(key, "kubevirt.io/v1", spec={"vmiName": "vm"}, status=status)


def instance(**state):
    return manifest(INSTANCE, "kubevirt.io/v1", status={"phase": "Running", "migrationState": state})


def target(status):
    return manifest(TARGET, metadata={"labels": {"kubevirt.io/migrationJobUID": f"$uid({MOVE})"}}, status=status)

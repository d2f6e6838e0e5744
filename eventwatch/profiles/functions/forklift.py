"""Functions on the list of VMs in a Forklift Migration's status."""

from eventwatch.model.objects import Json
from eventwatch.profiles.functions.plain import Functions, dig
from eventwatch.profiles.functions.text import newest


def forklift_steps(vms: list[Json]) -> list[Json]:
    """The `id` and `step` of each VM that is unfinished or has `failed`. A VM that has failed is Completed too."""
    return [
        {"id": dig(vm, "id"), "step": dig(vm, "error", "phase", default=dig(vm, "phase")), "failed": "error" in vm}
        for vm in vms
        if "error" in vm or vm.get("phase") != "Completed"
    ]


def forklift_last_move(migration: Json) -> str:
    """When the migration, or a step of one of its VMs, last started or completed."""
    steps = [step for vm in dig(migration, "status", "vms", default=[]) for step in vm.get("pipeline", ())]
    times = [step.get(key, "") for step in steps for key in ("started", "completed")]
    return newest([dig(migration, "status", "started"), *times])


FUNCTIONS: Functions = [forklift_steps, forklift_last_move]

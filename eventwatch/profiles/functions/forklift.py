"""Functions on the list of VMs in a Forklift Migration's status."""

from eventwatch.model.objects import Json
from eventwatch.profiles.functions.conditions import holds
from eventwatch.profiles.functions.plain import Functions, dig
from eventwatch.profiles.functions.text import newest

_POWER_OFF = ("StorePowerState", "PowerOffSource", "WaitForPowerOff")
_CUTOVER = (*_POWER_OFF, "RemovePenultimateSnapshot", "CreateFinalSnapshot", "AddFinalCheckpoint")
_SHORT = (
    *_CUTOVER,
    *("Started", "CreateInitialSnapshot", "StoreInitialSnapshotDeltas", "RemoveFinalSnapshot", "CreateVM"),
)
_COPYING = ("AllocateDisks", "CopyDisks", "Finalize")
_PRECOPY_CALLS = ("RemovePreviousSnapshot", "CreateSnapshot", "StoreSnapshotDeltas", "AddCheckpoint")
_PRECOPY = (*_PRECOPY_CALLS, "WaitForPreviousSnapshotRemoval", "WaitForSnapshot")
_DOING = dict.fromkeys((*_COPYING, "CopyDisksVirtV2V"), "copying") | {"ConvertGuest": "converting"}


def forklift_steps(migration: Json) -> list[Json]:
    """The `id`, `name`, `step`, `state` and `since` of each VM that is unfinished or has failed.

    The state is `failed`, `queued`, `paused`, `short`, `copying` (it shows its progress) or `lengthy` (it shows none).
    `since` is the VM's last recorded move, or '' if the step may have begun long after that. `due` is when a paused
    one is to go on, `held` whether Forklift says that the in-flight limit holds it, `begun` whether the pipeline has
    begun a hook, and `pending` what Forklift says that a disk waits for.
    """
    found = []
    for vm in _vms(migration):
        if "error" in vm or not (vm.get("phase") == "Completed" or holds({"status": vm}, "Canceled")):
            state, cutover = _state(vm), _cutover(migration, vm)
            due = filter(None, [cutover, dig(vm, "warm", "nextPrecopyAt")] if state == "paused" else [])
            found.append(
                {
                    "id": dig(vm, "id"),
                    "name": vm.get("name") or dig(vm, "id"),
                    "step": dig(vm, "error", "phase", default=dig(vm, "phase")),
                    "state": state,
                    "since": "" if _is_undated(vm) else _last_move(vm, cutover),
                    "due": min(due, default=""),
                    "held": holds({"status": vm}, "Pending"),
                    "begun": all("started" in each for each in _pipeline(vm) if each.get("name") == vm.get("phase")),
                    "pending": _pending_reason(vm),
                }
            )
    return found


def forklift_parts(migration: Json) -> list[Json]:
    """Every VM, with the keys that a profile's `parts` need. `limit` is how long it may stay at its step."""
    steps = {each["id"]: each for each in forklift_steps(migration)}
    # The first VM of the most active state names the operation's phase, which is timed already.
    states = [each["state"] for each in steps.values()]
    parts, names_phase = [], {"copying", "lengthy", "failed"}.isdisjoint(states)
    for vm in _vms(migration):
        part = {"id": dig(vm, "id"), "name": vm.get("name") or dig(vm, "id"), "step": dig(vm, "phase")}
        part |= {"start": dig(vm, "started"), "end": dig(vm, "completed"), "limit": "", "since": "", "advice": ""}
        part |= {"doing": "", "percent": ""}
        if not (at := steps.get(part["id"])):
            was = next((each for each in ("Canceled", "Failed") if holds({"status": vm}, each)), "done")
            parts.append(part | {"state": was.lower()})
            continue
        state = at["state"]
        part |= {"step": at["step"], "state": state if state in ("queued", "paused", "failed") else "running"}
        part |= {"advice": forklift_advice(at), "doing": _DOING.get(at["step"], "")}
        part["percent"] = _copied_percent(vm) if state == "copying" else ""
        if state == "short":
            # Other steps may follow a wait whose end has no date.
            part |= {
                "limit": "" if names_phase else "stall",
                "since": at["since"] if at["step"] == "WaitForPowerOff" else "",
            }
            names_phase = False
        elif state == "lengthy":
            # Taking a snapshot copies nothing, unlike removing one.
            takes_snapshot = at["step"].startswith("WaitFor") and at["step"].endswith("Snapshot")
            part |= {"limit": "1h" if takes_snapshot else "12h", "since": at["since"]}
        elif at["due"] and not {"copying", "lengthy", "short"}.isdisjoint(states):
            advice = f"The next precopy or the cutover was due at {at['due']}. {part['advice']}"
            part |= {"limit": "stall", "since": at["due"], "advice": advice}
        parts.append(part)
    return parts


def _vms(migration: Json) -> list[Json]:
    return list(dig(migration, "status", "vms", default=[]))


def _pipeline(vm: Json) -> list[Json]:
    return list(vm.get("pipeline", ()))


def _copied_percent(vm: Json) -> float | str:
    """Of the copy that is under way, which counts in megabytes. Any other step counts as one."""
    unfinished = (step for step in _pipeline(vm) if not step.get("completed") and step.get("phase") != "Completed")
    copies = (step["progress"] for step in unfinished if dig(step, "progress", "total", default=0) > 1)
    return next((100 * (each.get("completed") or 0) / each["total"] for each in copies), "")


def _pending_reason(vm: Json) -> str:
    steps = (step for step in _pipeline(vm) if not step.get("completed"))
    parts = (part for step in steps for part in (step, *step.get("tasks", ())))
    return next((part["reason"] for part in parts if part.get("phase") == "Pending" and part.get("reason")), "")


def _is_undated(vm: Json) -> bool:
    """The step follows a wait of any length within one step of the pipeline, and nothing records when that ended."""
    return vm.get("phase") == "CreateDataVolumes" or (vm.get("phase") in _PRECOPY and not vm.get("warm"))


def _state(vm: Json) -> str:
    step = vm.get("phase") or "Started"
    if "error" in vm:
        return "failed"
    if step == "Started" and not vm.get("started"):
        return "queued"
    if step == "CopyingPaused":
        return "paused"
    # Forklift learns of virt-v2v's progress only where its controller can reach the pod.
    copies = (each for each in _pipeline(vm) if each.get("name") == "DiskTransferV2v")
    if step in _COPYING or (step == "CopyDisksVirtV2V" and any(dig(each, "progress", "completed") for each in copies)):
        return "copying"
    return "short" if step in _SHORT or (step in _PRECOPY_CALLS and not _is_undated(vm)) else "lengthy"


def _cutover(migration: Json, vm: Json) -> str:
    own = (each for each in dig(migration, "spec", "vmCutover", default=[]) if each.get("id") == vm.get("id"))
    return str(dig(next(own, migration.get("spec")), "cutover"))


def _last_move(vm: Json, cutover: str) -> str:
    """All precopies are one step of the pipeline, so a warm migration is dated by its own records too."""
    times = [dig(each, key) for each in (vm, *_pipeline(vm)) for key in ("started", "completed")]
    times += [dig(each, key) for each in dig(vm, "warm", "precopies", default=[]) for key in ("start", "end")]
    if vm.get("phase") in _PRECOPY:
        times.append(dig(vm, "warm", "nextPrecopyAt"))
    elif vm.get("phase") in _CUTOVER and "warm" in vm:
        times.append(cutover)
    return newest(times)


def forklift_last_move(migration: Json) -> str:
    """When the migration, or a step of one of its VMs, last started or completed."""
    moves = (_last_move(vm, _cutover(migration, vm)) for vm in _vms(migration))
    return newest([dig(migration, "status", "started"), *moves])


def forklift_progress(migration: Json, key: str) -> int:
    """The sum of `completed` or `total` over all steps. Copies count in megabytes, and any other step as one."""
    steps = (step for vm in _vms(migration) for step in _pipeline(vm))
    return sum(dig(step, "progress", key, default=0) for step in steps)


def forklift_in_flight(migration: Json) -> bool:
    """Whether one of its VMs has begun and has not ended."""
    return any(vm.get("phase") != "Completed" and _state(vm) not in ("queued", "failed") for vm in _vms(migration))


def forklift_any_migrated(migration: Json) -> bool:
    """Whether any of its VMs has been migrated."""
    ended = (vm for vm in _vms(migration) if vm.get("phase") == "Completed" and "error" not in vm)
    return any(not holds({"status": vm}, "Canceled") and not holds({"status": vm}, "Failed") for vm in ended)


def forklift_vm_name(migration: Json | list[Json], objects: Json | list[Json]) -> str:
    """The name of the VM that an object, or one of a list, is labelled with, or ''."""
    ids = [dig(obj, "metadata", "labels", "vmID") for obj in (objects if isinstance(objects, list) else [objects])]
    vms = (vm for each in (migration if isinstance(migration, list) else [migration]) for vm in _vms(each))
    return next((vm.get("name") or vm["id"] for vm in vms if vm.get("id") in ids), "")


def forklift_lacking(steps: list[Json], objects: list[Json]) -> list[Json]:
    """Those of `forklift_steps` with whose VM none of the objects is labelled."""
    ids = {dig(obj, "metadata", "labels", "vmID") for obj in objects}
    return [step for step in steps if step["id"] not in ids]


def forklift_advice(vm: Json) -> str:
    """What to do about one of `forklift_steps` that stands still."""
    if vm["step"] == "WaitForPowerOff":
        return f"VM {vm['name']} has not shut down, and Forklift asks it only once. Power it off at the source."
    return f"VM {vm['name']} is at this step. Read the log of Forklift's controller, and check the source's tasks."


FUNCTIONS: Functions = [
    forklift_steps,
    forklift_parts,
    forklift_lacking,
    forklift_advice,
    forklift_last_move,
    forklift_progress,
    forklift_in_flight,
    forklift_any_migrated,
    forklift_vm_name,
]

"""A Forklift wave of any size, as a dump. Ten VMs move at a time; every 13th fails, and one will not power off."""

from eventwatch.model.objects import Kind
from eventwatch.model.times import format_time, parse_time
from tests.dump.samples import MADE, stored

START = parse_time(MADE)
MIGRATION, PLAN = (Kind("forklift.konveyor.io/v1beta1", name) for name in ("Migration", "Plan"))
FAILURE = "Guest conversion failed. See pod logs for details."
_AT_A_TIME = 10
_TURN = 3000


def _vm(number, now, name):
    start = START + number // _AT_A_TIME * _TURN + number % _AT_A_TIME * 20
    vm = {"id": f"vm-{number}", "name": f"{name}-{number:02}", "phase": "Started", "pipeline": []}
    if start > now:
        return vm
    vm["started"] = format_time(start)
    if number == 21:
        return vm | {"phase": "WaitForPowerOff", "pipeline": [{"name": "Initialize", "started": vm["started"]}]}
    copy = 1200 + number * 397 % 1100
    for step, phase, seconds in (
        ("Initialize", "CreateDataVolumes", 90),
        ("DiskTransfer", "CopyDisks", copy),
        ("ImageConversion", "ConvertGuest", 420),
    ):
        vm["pipeline"].append({"name": step, "started": format_time(start)})
        if (start := start + seconds) > now:
            return vm | {"phase": phase}
        vm["pipeline"][-1]["completed"] = format_time(start)
    error = {"error": {"phase": "ConvertGuest", "reasons": [FAILURE]}} if number % 13 == 5 else {}
    return vm | {"phase": "Completed", "completed": format_time(start), **error}


def wave(size, name="app"):
    """The objects, and the time at which three quarters of the VMs have had their turn."""
    now = START + (size * 3 // 4 // _AT_A_TIME - 1) * _TURN + 1800
    status = {"started": MADE, "vms": [_vm(number, now, name) for number in range(size)]}
    plan = stored(PLAN, "wave", "mtv", spec={"targetNamespace": "vms"})
    return [plan, stored(MIGRATION, "wave-1", "mtv", spec={"plan": {"name": "wave"}}, status=status)], now

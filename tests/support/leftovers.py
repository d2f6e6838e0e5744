"""Tells whether a command left processes behind, by following its descendants while it runs."""

import subprocess


def descendants(pid: int) -> dict[int, str]:
    """The programs below `pid`, by process id."""
    table = _process_table()
    found: dict[int, str] = {}
    parents = {pid}
    while children := {child: name for child, (parent, name) in table.items() if parent in parents}:
        found |= children
        parents = set(children)
    return found


def survivors(processes: dict[int, str]) -> list[str]:
    table = _process_table()
    return [name for pid, name in processes.items() if pid in table]


def _process_table() -> dict[int, tuple[int, str]]:
    listing = subprocess.run(["ps", "-Ao", "pid=,ppid=,stat=,comm="], capture_output=True, text=True, check=True)
    rows = (row.split(maxsplit=3) for row in listing.stdout.splitlines())
    # A zombie has ended; in a container without an init, nobody reaps it.
    return {int(pid): (int(parent), name) for pid, parent, state, name in rows if not state.startswith("Z")}

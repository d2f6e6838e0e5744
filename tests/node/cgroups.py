"""The sandbox's cgroups: in each cgroup v1 hierarchy, a child of the caller's own, so that its limits still apply."""

import contextlib
import os
import signal
from pathlib import Path

from eventwatch.demo.processes import poll

ROOT = Path("/sys/fs/cgroup")


def hierarchies() -> dict[str, str]:
    """This process's cgroup, by the controllers of its hierarchy, such as `cpu,cpuacct` or `name=systemd`."""
    rows = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {controllers: cgroup for _, controllers, cgroup in rows if controllers}


def mount_point(controllers: str) -> Path:
    return ROOT / controllers.removeprefix("name=")


def children(name: str) -> list[Path]:
    return [mount_point(controllers) / own.lstrip("/") / name for controllers, own in hierarchies().items()]


def create(cgroups: list[Path]) -> None:
    for cgroup in cgroups:
        cgroup.mkdir()
        # A new cpuset is empty, and takes no process until it has these.
        for name in ("cpuset.cpus", "cpuset.mems"):
            if (cgroup / name).exists():
                (cgroup / name).write_text((cgroup.parent / name).read_text())


def remove(cgroups: list[Path]) -> None:
    """Kills the processes in them, then removes them with all that lies below."""

    def attempt() -> bool:
        for top in cgroups:
            for folder, _, _ in os.walk(top, topdown=False):
                # A cgroup is busy until its processes have ended.
                with contextlib.suppress(OSError):
                    _remove_one(Path(folder))
        return not any(cgroup.exists() for cgroup in cgroups)

    poll(attempt, 60)


def _remove_one(cgroup: Path) -> None:
    for pid in (cgroup / "cgroup.procs").read_text().split():
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)
    # runc freezes a container while it updates it, and a frozen process does not die.
    if (state := cgroup / "freezer.state").exists():
        state.write_text("THAWED")
    cgroup.rmdir()

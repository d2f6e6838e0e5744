"""Keeps the machine's kernel settings from the kubelet.

No namespace covers the settings in `KUBELET_WANTS`, and a kubelet writes each that it finds at another value. So the
sandbox makes /proc/sys read-only and binds a plain file with the wanted value over each of them.
"""

import os
from pathlib import Path

from tests.deploy.tools import run

ROOT = Path("/proc/sys")
KUBELET_WANTS = {
    "vm.overcommit_memory": "1",
    "vm.panic_on_oom": "0",
    "kernel.panic": "10",
    "kernel.panic_on_oops": "1",
    "kernel.keys.root_maxkeys": "1000000",
    "kernel.keys.root_maxbytes": "25000000",
}


class Refusal(Exception):
    """The test node will not start here."""


def path_of(setting: str) -> Path:
    return ROOT / setting.replace(".", "/")


def read_settings() -> dict[str, str]:
    return {setting: path_of(setting).read_text().strip() for setting in KUBELET_WANTS}


def shield(folder: Path) -> None:
    """Only for the sandbox's mount namespace. `folder` gets the plain files."""
    run("mount", "--bind", "-o", "ro", ROOT, ROOT)
    # These belong to the network namespace, and the CNI plugin writes some.
    run("mount", "--bind", ROOT / "net", ROOT / "net")
    run("mount", "-o", "remount,bind,rw", ROOT / "net")
    folder.mkdir()
    for setting, value in KUBELET_WANTS.items():
        (folder / setting).write_text(f"{value}\n")
        run("mount", "--bind", folder / setting, path_of(setting))


def require_shield() -> None:
    exposed = [setting for setting in KUBELET_WANTS if _file_system(path_of(setting)) == "proc"]
    if not os.statvfs(ROOT).f_flag & os.ST_RDONLY:
        exposed.append(f"the rest of {ROOT}")
    if exposed:
        raise Refusal(f"a kubelet could change this machine's kernel settings. Not shielded: {', '.join(exposed)}")


def _file_system(path: Path) -> str:
    return run("stat", "--file-system", "--format=%T", path).strip()

"""The first program in a sandbox: it lays out the mounts and the network, and then becomes the sandbox's command.

python -m tests.node.inside FOLDER OUTER_NAMESPACES COMMAND...
"""

import os
import socket
import sys
from pathlib import Path

from tests.deploy.tools import run
from tests.node import cgroups, kernel, programs

HOST_NAME = "node-1"
BRIDGE = "pods0"
# Reserved for documentation (RFC 5737), so that no address in a recording is anyone's.
SUBNET = "192.0.2.0/24"
ADDRESS = "192.0.2.1"
# The same on every machine, since paths show in the kubelet's messages.
PROGRAMS = Path("/run/programs")
RESULTS = Path("/var/lib/results")
TEMPORARY = Path("/var/lib/tmp")


def namespaces() -> list[str]:
    return [str(Path("/proc/self/ns", kind).readlink()) for kind in ("net", "mnt", "pid", "uts", "ipc", "cgroup")]


def _mount_kernel_file_systems() -> None:
    run("mount", "-t", "proc", "proc", "/proc")
    # Mounts that were merely covered would stay in the mount table, where the kubelet looks for its cgroups.
    run("umount", "--lazy", "/sys")
    run("mount", "-t", "sysfs", "-o", "ro", "sysfs", "/sys")
    run("mount", "-t", "tmpfs", "tmpfs", cgroups.ROOT)
    for controllers in cgroups.hierarchies():
        cgroups.mount_point(controllers).mkdir()
        run("mount", "-t", "cgroup", "-o", controllers, "cgroup", cgroups.mount_point(controllers))


def _mount_folders(folder: Path) -> None:
    for shared in ("/run", "/dev/shm"):
        run("mount", "-t", "tmpfs", "tmpfs", shared)
    PROGRAMS.mkdir()
    run("mount", "--bind", "-o", "ro", programs.FOLDER, PROGRAMS)
    for name in ("var/log", "var/lib"):
        (folder / name).mkdir(parents=True)
        run("mount", "--bind", folder / name, f"/{name}")
    RESULTS.mkdir()
    TEMPORARY.mkdir()
    # With `bind`, this changes only this namespace's view of the file system.
    run("mount", "-o", "remount,bind,ro", "/")


def _make_network() -> None:
    socket.sethostname(HOST_NAME)
    run("ip", "link", "set", "lo", "up")
    # A fixed hardware address: a bridge otherwise takes a pod's, and loses it with the pod.
    run("ip", "link", "add", BRIDGE, "address", "02:00:00:00:00:01", "type", "bridge")
    run("ip", "address", "add", f"{ADDRESS}/24", "dev", BRIDGE)
    run("ip", "link", "set", BRIDGE, "up")


def main(folder: str, outer_namespaces: str, *command: str) -> None:
    outer = outer_namespaces.split(",")
    if len(outer) != len(namespaces()) or set(outer) & set(namespaces()):
        sys.exit("refused: this would change the machine's own mounts and network. Use tests.node.sandbox.Sandbox")
    _mount_kernel_file_systems()
    _mount_folders(Path(folder))
    kernel.shield(Path("/run/kernel-settings"))
    # The kubelet needs shared mounts. `unshare` has made them private first, so they are shared with nothing outside.
    run("mount", "--make-rshared", "/")
    _make_network()
    os.execvpe(command[0], command, os.environ | {"TMPDIR": str(TEMPORARY)})


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The node's programs. The kubelet comes with the control plane; the rest are Debian's, unpacked and not installed."""

from tests.deploy.tools import TOOLS, apt_get, run

PACKAGES = ("containerd", "runc", "containernetworking-plugins", "busybox-static", "docker-registry")
FOLDER = TOOLS / "node"


def unpack() -> None:
    marker = FOLDER / ".unpacked"
    if marker.exists():
        return
    FOLDER.mkdir(parents=True, exist_ok=True)
    apt_get("download", *PACKAGES, cwd=FOLDER)
    for package in FOLDER.glob("*.deb"):
        run("dpkg-deb", "--extract", package, FOLDER)
        package.unlink()
    marker.touch()

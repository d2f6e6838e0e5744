"""Building the Dockerfile and starting it as a pod, with no container engine and no image registry."""

import json
import os
import shlex
import shutil
import ssl
import tempfile
from pathlib import Path

from tests.deploy import tools
from tests.deploy.pod import Pod

SUITE = "bookworm"
ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


def base_system() -> Path:
    """A minimal Debian with Python, kept between runs."""
    root = tools.TOOLS / SUITE
    if not (root / ".installed").exists():
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir(parents=True)
        packages = "--include=python3,python3-venv,ca-certificates"
        # In a mount namespace of its own, so that an interrupted run leaves no /proc mounted inside the clone.
        tools.run("unshare", "--mount", tools.debian_program("debootstrap"), "--variant=minbase", packages, SUITE, root)
        for package in root.glob("var/cache/apt/archives/*.deb"):
            package.unlink()
        # As in the official Python images, so that the bytecode which the test finds is the Dockerfile's doing.
        for bytecode in list(root.glob("usr/lib/python3*/**/*.pyc")):
            bytecode.unlink()
        (root / ".installed").touch()
    return root


class Image:
    def __init__(self, folder: Path) -> None:
        assert os.geteuid() == 0, "debootstrap and chroot need root"
        self._folder = folder
        base = self._buildah("from", "scratch")
        self._buildah("add", base, base_system(), "/")
        # pip has to trust what this machine trusts, such as a proxy's authority.
        if trusted := ssl.get_default_verify_paths().cafile:
            self._buildah("add", base, Path(trusted).resolve(), "/etc/ssl/certs/ca-certificates.crt")
        base_id = self._buildah("commit", "--rm", "--quiet", base)
        self._buildah("build", "--pull-never", f"--build-arg=BASE={base_id}", "--tag=eventwatch", tools.ROOT)
        self.config = json.loads(self._buildah("inspect", "--type=image", "eventwatch"))["OCIv1"]["config"]
        self.root = Path(self._buildah("mount", self._buildah("from", "--pull-never", "eventwatch")))

    def command(self, pod: Pod, *, user: str = "") -> list[str]:
        """The entry point as the kubelet would start it: read-only, with the pod's volumes and account."""
        account = Path(tempfile.mkdtemp(prefix="account-", dir=self._folder))
        account.chmod(0o755)
        (account / "token").write_text(pod.token)
        (account / "namespace").write_text(pod.namespace)
        (account / "ca.crt").write_bytes(pod.plane.authority.certificate.read_bytes())

        steps = [["mount", "--bind", self.root, self.root], ["mount", "-o", "remount,bind,ro", self.root]]
        for path, source in (pod.mounts | {ACCOUNT: account, "/dev": Path("/dev"), "/proc": Path("/proc")}).items():
            # /var/run is an absolute link, which would lead out of the image.
            target = self.root / path.replace("/var/run/", "/run/").lstrip("/")
            target.mkdir(parents=True, exist_ok=True)
            steps.append(["mount", "--rbind", source, target])
        variables = [
            *self.config["Env"],
            "KUBERNETES_SERVICE_HOST=127.0.0.1",
            f"KUBERNETES_SERVICE_PORT={pod.plane.port}",
        ]
        chroot = [shutil.which("chroot"), f"--userspec={user or self.config['User']}", self.root]
        steps.append(["exec", "env", "-i", *variables, *chroot, *self.config["Entrypoint"]])
        script = " && ".join(shlex.join(map(str, step)) for step in steps)
        return ["unshare", "--mount", "sh", "-c", f'{script} "$@"', "sh"]

    def _buildah(self, *arguments: str | Path) -> str:
        storage = [f"--root={self._folder}/storage", f"--runroot={self._folder}/run", "--storage-driver=vfs"]
        environment = os.environ | {"BUILDAH_ISOLATION": "chroot"}
        return tools.run(tools.debian_program("buildah"), *storage, *arguments, env=environment).strip()

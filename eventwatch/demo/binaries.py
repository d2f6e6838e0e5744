"""Installs etcd and the Kubernetes servers once per user, so that the demo needs neither Docker nor root."""

import asyncio
import fcntl
import importlib.util
import os
import platform
import shutil
import sys
from pathlib import Path

from eventwatch.model.errors import UserError

CHANNEL = "conda-forge"
KUBERNETES_VERSION = "1.34.3"
PACKAGES = (f"kubernetes-server={KUBERNETES_VERSION}", f"kubernetes-client={KUBERNETES_VERSION}", "etcd")
PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
ALTERNATIVE = "play the demo on a cluster such as kind: eventwatch demo --context NAME"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "eventwatch"


def install() -> Path:
    """The folder that holds `PROGRAMS`, installing them first if this user does not have them yet."""
    _require_extra()
    prefix = cache_folder() / f"kubernetes-{KUBERNETES_VERSION}"
    if not _is_complete(prefix):
        try:
            _install_once(prefix)
        except OSError as error:
            raise UserError(
                f"cannot install the control plane in {prefix}: {error.strerror or error}. "
                f"Set XDG_CACHE_HOME to a writable folder with 1 GB free, or {ALTERNATIVE}"
            ) from None
    return prefix / "bin"


def _require_extra() -> None:
    if not all(importlib.util.find_spec(module) for module in ("rattler", "cryptography")):
        raise UserError(
            "a local control plane needs eventwatch's `demo` extra. "
            f"Install it from a clone with pip install '.[demo]', or {ALTERNATIVE}"
        )


def _is_complete(prefix: Path) -> bool:
    return (prefix / ".complete").exists() and all((prefix / "bin" / name).exists() for name in PROGRAMS)


def _install_once(prefix: Path) -> None:
    prefix.parent.mkdir(parents=True, exist_ok=True)
    # The kernel releases this lock when the process ends, so a killed install does not block the next.
    with (prefix.parent / "install.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for another process that is installing the control plane", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        if _is_complete(prefix):
            return
        # Packages embed their prefix, so it cannot be built aside and renamed. The marker is written last.
        shutil.rmtree(prefix, ignore_errors=True)
        print(f"Installing etcd and Kubernetes {KUBERNETES_VERSION} in {prefix} (once; 160 MB)", file=sys.stderr)
        asyncio.run(_download(prefix))
        (prefix / ".complete").touch()


async def _download(prefix: Path) -> None:
    import rattler
    from rattler import exceptions

    downloads = prefix.parent / "downloads"
    try:
        records = await rattler.solve(
            [CHANNEL],
            PACKAGES,
            gateway=rattler.Gateway(cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, target_prefix=prefix, cache_dir=downloads, show_progress=True)
    except exceptions.SolverError:
        raise UserError(
            f"{CHANNEL} has no Kubernetes {KUBERNETES_VERSION} servers for {platform.system()} {platform.machine()}. "
            f"Instead, {ALTERNATIVE}"
        ) from None
    except (exceptions.GatewayError, exceptions.InstallerError) as error:
        cause = " ".join(str(error).split())
        raise UserError(
            f"cannot download the control plane from {CHANNEL}: {cause}. Try again, or {ALTERNATIVE}"
        ) from None
    shutil.rmtree(downloads, ignore_errors=True)

"""The programs that check deploy/, installed on first use into build/tools so that a fresh machine needs only Python.

`python -m tests.deploy.tools helm` prints a program's path, for the Makefile.
"""

import asyncio
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import rattler

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
TOOLS = ROOT / "build" / "tools"


def run(*command: str | Path, **options) -> str:
    """The command's output. A failure carries what the command said, which CalledProcessError would hide."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def conda_package(spec: str, folder: Path = TOOLS) -> Path:
    prefix = folder / spec.replace("=", "-")
    installed = prefix / ".installed"

    async def install() -> None:
        records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, target_prefix=prefix, show_progress=False)

    if not installed.exists():
        # On a thread of its own, because the caller may be a test with a running loop.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, install()).result()
        installed.touch()
    return prefix


def apt_get(*arguments: str, cwd: Path | None = None) -> None:
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        raise RuntimeError(f"Install {arguments[-1]} and put it on PATH, or run this as root on Debian")
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    # One unreachable repository fails the update, yet leaves the others' lists usable.
    subprocess.run(["apt-get", "update", "-qq"], capture_output=True, check=False)
    run("apt-get", "-qq", "-y", "-o", "DPkg::Lock::Timeout=120", *arguments, env=environment, cwd=cwd)


def debian_program(name: str) -> Path:
    if not shutil.which(name):
        apt_get("install", "--no-install-recommends", name)
    return Path(shutil.which(name))


def helm() -> Path:
    # Pinned, since install.yaml must equal what it renders to the byte.
    return conda_package("kubernetes-helm=4.2.0") / "bin" / "helm"


def unpacked_program(name: str, package: str) -> Path:
    """From a Debian package that is unpacked, because installing it would start a server."""
    if found := shutil.which(name):
        return Path(found)
    prefix = TOOLS / package
    program = prefix / "usr" / "bin" / name
    if not program.exists():
        prefix.mkdir(parents=True, exist_ok=True)
        apt_get("download", package, cwd=prefix)
        for archive in prefix.glob("*.deb"):
            run("dpkg-deb", "--extract", archive, prefix)
    return program


def promtool() -> Path:
    """Debian's, because conda-forge's predates `keep_firing_for`."""
    return unpacked_program("promtool", "prometheus")


def alertmanager() -> Path:
    if found := shutil.which("alertmanager"):
        return Path(found)
    program = unpacked_program("prometheus-alertmanager", "prometheus-alertmanager")
    # Debian's build reads its default templates from this folder, and has no flag for another.
    templates = Path("/usr/share/prometheus/alertmanager")
    if not (templates / "default.tmpl").exists():
        templates.mkdir(parents=True, exist_ok=True)
        for file in (program.parents[1] / templates.relative_to("/usr")).glob("*.tmpl"):
            shutil.copy(file, templates)
    return program


def amtool() -> Path:
    return unpacked_program("amtool", "prometheus-alertmanager")


def logql_parser() -> Path:
    """A folder from which Node.js can import Grafana's LogQL grammar."""
    prefix = TOOLS / "logql"
    if not (prefix / "node_modules" / "@grafana" / "lezer-logql").exists():
        prefix.mkdir(parents=True, exist_ok=True)
        packages = ["@grafana/lezer-logql@0.3.0", "@lezer/lr@1"]
        run("npm", "install", "--prefix", prefix, "--no-package-lock", "--no-audit", "--ignore-scripts", *packages)
    return prefix


if __name__ == "__main__":
    print({"helm": helm, "promtool": promtool}[sys.argv[1]]())

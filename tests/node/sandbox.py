"""Runs a command in namespaces and cgroups of its own, where a kubelet cannot change the machine.

with Sandbox(sys.executable, "-m", "tests.node.play") as sandbox:
    sandbox.wait(seconds)       fails, with what the command printed, unless it exits with 0
    sandbox.results             what it wrote in `inside.RESULTS`

Leaving the block removes everything, and fails if something remains or a kernel setting has changed.
`python -m tests.node.sandbox` only says what this machine lacks, if anything.
"""

import contextlib
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Self

from eventwatch.demo import binaries
from tests.deploy.tools import ROOT
from tests.node import cgroups, inside, kernel, programs
from tests.node.kernel import Refusal
from tests.support.daemon import clean_environment

UNSHARE = ("unshare", "--net", "--mount", "--pid", "--uts", "--ipc", "--cgroup", "--fork", "--propagation=private")
# Joins the cgroups before `--`, then becomes the command after it.
JOIN = ("sh", "-ec", 'while [ "$1" != -- ]; do echo $$ > "$1/cgroup.procs"; shift; done; shift; exec "$@"', "sh")
# A PID namespace's first process has to reap orphans, which a waiting shell does.
INIT = ("sh", "-c", '"$@"; exit $?', "sh")


def require_machine() -> None:
    if sys.platform != "linux" or os.geteuid() != 0:
        raise Refusal("the test node needs root, on Linux")
    if "memory" not in cgroups.hierarchies():
        raise Refusal("the test node needs cgroup v1, and this machine's memory controller is not on it")
    if missing := [name for name in ("unshare", "mount", "ip", "apt-get") if not shutil.which(name)]:
        raise Refusal(f"the test node needs Debian with util-linux and iproute2. Not on PATH: {', '.join(missing)}")


class Sandbox:
    def __init__(self, *command: str | Path) -> None:
        require_machine()
        self._command = command
        name = f"eventwatch-node-{secrets.token_hex(4)}"
        self.folder = Path(tempfile.gettempdir()) / name
        self.cgroups = cgroups.children(name)
        self.results = self.folder / inside.RESULTS.relative_to("/")

    def __enter__(self) -> Self:
        binaries.install()
        programs.unpack()
        with contextlib.ExitStack() as stack:
            stack.callback(self._check_machine, kernel.read_settings())
            # Started before anything is made. Its own session keeps Ctrl-C from it.
            janitor = subprocess.Popen(
                [sys.executable, "-m", "tests.node.janitor", self.folder, *self.cgroups],
                cwd=ROOT,
                stdin=subprocess.PIPE,
                start_new_session=True,
            )
            stack.callback(janitor.communicate)
            self.folder.mkdir(mode=0o700)
            cgroups.create(self.cgroups)
            self._start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        self.process.wait()

    def wait(self, seconds: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        code = self.process.returncode
        ending = f"still runs after {seconds} s" if code is None else f"exited with {code}"
        assert code == 0, f"the sandbox {ending}:\n{self.output()}"

    def output(self) -> str:
        return (self.folder / "output").read_text(errors="replace")

    def _start(self) -> None:
        prepare = (sys.executable, "-m", "tests.node.inside", self.folder, ",".join(inside.namespaces()))
        with (self.folder / "output").open("wb") as output:
            self.process = subprocess.Popen(
                [*JOIN, *self.cgroups, "--", *UNSHARE, *INIT, *prepare, *self._command],
                cwd=ROOT,
                env=clean_environment(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def _check_machine(self, before: dict[str, str]) -> None:
        after = kernel.read_settings()
        assert after == before, f"the machine's kernel settings were {before}, and are now {after}"
        # A cgroup can be removed only when it is empty, and namespaces and their mounts end with their processes.
        left = [str(path) for path in (self.folder, *self.cgroups) if path.exists()]
        assert not left, f"the sandbox left behind: {', '.join(left)}"


if __name__ == "__main__":
    try:
        require_machine()
    except Refusal as refusal:
        sys.exit(f"make node-test: {refusal}")

"""Runs eventwatch itself as a user would, so that the demo shows only the real program's output."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from typing import Self

from eventwatch.demo.api import Json
from eventwatch.demo.errors import DemoError
from eventwatch.demo.processes import ProcessGroup, poll

ANSWER_SECONDS = 120


class Launcher:
    """`cluster_flags` say where the cluster is. With `direct`, it is reached without the user's proxy."""

    def __init__(self, cluster_flags: Sequence[str], *, direct: bool) -> None:
        self._cluster_flags = cluster_flags
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("EVENTWATCH_") and not (direct and name.lower().endswith("_proxy"))
        }

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            # The client library copies certificates and keys to temporary files, which a killed process leaves behind.
            self._environment["TMPDIR"] = stack.enter_context(tempfile.TemporaryDirectory(prefix="eventwatch-"))
            self._group = stack.enter_context(ProcessGroup())
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def start(self, *args: str, **variables: str) -> subprocess.Popen[bytes]:
        return self._group.start(
            [sys.executable, "-m", "eventwatch", *args, *self._cluster_flags],
            env=self._environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def ask(self, args: Sequence[str], *, width: int, colour: bool) -> str:
        appearance = {"COLUMNS": str(width)} | ({"FORCE_COLOR": "1"} if colour else {})
        process = self.start(*args, **appearance)
        try:
            answer, complaint = process.communicate(timeout=ANSWER_SECONDS)
        except subprocess.TimeoutExpired:
            raise DemoError(f"`eventwatch {args[0]}` gave no answer in {ANSWER_SECONDS} s") from None
        # Exit code 1 is "there are findings", but a crash has it too.
        if process.returncode != 1 or not answer:
            said = (complaint or answer).decode(errors="replace").strip()
            raise DemoError(f"`eventwatch {args[0]}` gave no finding (exit code {process.returncode}): {said}")
        return answer.decode(errors="replace")


class DaemonOutput:
    """Collects the lines of a running `eventwatch run`."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process
        self._printed: list[bytes] = []
        self._diagnostics: list[bytes] = []
        self._readers = [
            threading.Thread(target=kept.extend, args=(stream,), daemon=True)
            for kept, stream in ((self._printed, process.stdout), (self._diagnostics, process.stderr))
        ]
        for reader in self._readers:
            reader.start()

    def lines(self, **wanted: object) -> list[Json]:
        every = map(json.loads, list(self._printed))
        return [line for line in every if wanted.items() <= line.items()]

    def wait_for(self, **wanted: object) -> Json:
        poll(lambda: self.lines(**wanted) or not any(reader.is_alive() for reader in self._readers), ANSWER_SECONDS)
        if found := self.lines(**wanted):
            return found[0]
        code = self._process.poll()
        ending = f"within {ANSWER_SECONDS} s" if code is None else f"and ended with exit code {code}"
        keys = ", ".join(f"{key}={value}" for key, value in wanted.items())
        clues = [line["eventMessage"] for line in self.lines(evidenceType="blind")]
        clues += [line.decode(errors="replace").strip() for line in self._diagnostics[-3:]]
        raise DemoError("\n".join([f"`eventwatch run` printed no line with {keys} {ending}", *clues]))

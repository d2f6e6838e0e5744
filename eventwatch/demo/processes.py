"""Starts child processes that end when this one does, finds free ports, and polls for a condition."""

import contextlib
import random
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from eventwatch.model.errors import UserError

T = TypeVar("T")


class ProcessGroup:
    """Starts children in a process group of their own, which is killed on exit.

    The group's leader is a shell that reads a pipe from this process and kills the group when the pipe closes. That
    also works after SIGKILL, when no handler runs. Ctrl-C reaches only this process, which stops them in order.
    """

    def __enter__(self) -> Self:
        self._children: list[subprocess.Popen[bytes]] = []
        self._leader = subprocess.Popen(
            ["/bin/sh", "-c", "read _; kill -KILL 0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        return self

    def __exit__(self, *_: object) -> None:
        # SIGKILL, because after SIGTERM an API server lives on for a minute while any watch is open.
        for child in self._children:
            child.kill()
        self._leader.communicate()
        for child in self._children:
            child.wait()

    def start(self, argv: Sequence[str | Path], **options: Any) -> subprocess.Popen[bytes]:
        """`options` are those of `subprocess.Popen`."""
        child = subprocess.Popen(argv, stdin=subprocess.DEVNULL, process_group=self._leader.pid, **options)
        self._children.append(child)
        return child


def free_ports(count: int) -> list[int]:
    """Ports below the ephemeral range, so that no outgoing connection takes one before its server has started."""
    ports: list[int] = []
    for port in random.SystemRandom().sample(range(20_000, 32_000), 200):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports.append(port)
        if len(ports) == count:
            return ports
    raise UserError("cannot listen on any port of 127.0.0.1")


def poll(probe: Callable[[], T], seconds: float) -> T:
    """The first true answer of `probe`, or its last one when the time is up."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (answer := probe()) and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 1.2, 0.15)
    return answer

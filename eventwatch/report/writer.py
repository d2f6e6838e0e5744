"""Writes to a pipe from a thread of its own, so that a reader who stops reading cannot stop the loop."""

import os
import select
import threading
from collections import deque
from collections.abc import Callable

BACKLOG = 1 << 20
"""The bytes that may wait for a reader before `congested` asks the writer to pause."""


class LineWriter:
    def __init__(self, descriptor: int, on_broken: Callable[[OSError], object] = lambda _: None) -> None:
        self.lines = 0
        self._descriptor = descriptor
        self._on_broken = on_broken
        self._waiting: deque[bytes] = deque()
        self._size = 0
        self._changed = threading.Condition()
        threading.Thread(target=self._run, daemon=True, name=f"writer-{descriptor}").start()

    @property
    def backlog(self) -> int:
        return self._size

    @property
    def congested(self) -> bool:
        return self._size > BACKLOG

    def write(self, line: bytes) -> None:
        with self._changed:
            self._waiting.append(line)
            self._size += len(line)
            self._changed.notify_all()

    def flush(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._size, seconds)

    def _run(self) -> None:
        try:
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: self._waiting, 1)
                if self._waiting:
                    self._write(self._waiting.popleft())
                elif self._reader_left():
                    # A healthy cluster gives nothing to write, and so nothing to fail on.
                    raise BrokenPipeError
        except OSError as error:
            self._on_broken(error)

    def _reader_left(self) -> bool:
        if not hasattr(select, "poll"):  # Windows has none; there the next write tells.
            return False
        hang_up = select.poll()
        hang_up.register(self._descriptor, 0)
        return any(events & (select.POLLERR | select.POLLHUP) for _, events in hang_up.poll(0))

    def _write(self, line: bytes) -> None:
        rest = line
        while rest:
            try:
                rest = rest[os.write(self._descriptor, rest) :]
            except BlockingIOError:
                select.select([], [self._descriptor], [])
        with self._changed:
            self.lines += 1
            self._size -= len(line)
            self._changed.notify_all()

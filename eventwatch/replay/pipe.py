"""Writes a recording to a pipe, whose reader must not be able to hold off `--for` or a signal."""

import errno
import os
import time

from eventwatch.model.errors import UserError
from eventwatch.recording.writer import RecordingWriter
from eventwatch.report.writer import LineWriter

_CHUNK = 1 << 14
_BACKLOG = 64 << 20
"""The bytes that may wait for the reader, besides the state at the start."""
_PATIENCE = 3.0
"""At the end, how long the reader may take nothing before it is given up on."""


class PipedRecordingWriter(RecordingWriter):
    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._error: OSError | None = None
        self._pipe = LineWriter(self._file, self._broke)
        self._chunks = 0
        self._allowed = 0

    def _broke(self, error: OSError) -> None:
        self._error = error if error.errno else OSError(errno.EPIPE, os.strerror(errno.EPIPE))

    def flush(self, now: float) -> None:
        if self._error:
            raise self._failed(self._error)
        super().flush(now)

    def end(self, now: float) -> None:
        super().end(now)
        taken, deadline = self._pipe.lines, time.monotonic() + _PATIENCE
        while self._pipe.lines < self._chunks:
            if self._error:
                raise self._failed(self._error)
            if self._pipe.lines > taken:
                taken, deadline = self._pipe.lines, time.monotonic() + _PATIENCE
            elif time.monotonic() > deadline:
                raise self._failed(OSError(errno.EAGAIN, f"nothing has read from it for {_PATIENCE:g} s"))
            self._pipe.flush(0.1)

    def _write(self, data: bytes) -> None:
        self._allowed = self._allowed or len(data) + _BACKLOG
        if self._pipe.backlog > self._allowed:
            raise OSError(errno.EAGAIN, f"its reader is more than {_BACKLOG >> 20} MiB behind")
        for start in range(0, len(data), _CHUNK):
            self._chunks += 1
            self._pipe.write(data[start : start + _CHUNK])

    def _failed(self, error: OSError) -> UserError:
        outcome = "The recording is cut short" if self._pipe.lines else "Nothing was recorded"
        return UserError(f"cannot write to {self.name}: {error.strerror}. {outcome}")


def open_writer(path: str, *, replace: bool) -> RecordingWriter:
    target = 1 if path == "-" else path
    is_pipe = os.path.exists(target) and not os.path.isfile(target)  # noqa: PTH110, PTH113
    return PipedRecordingWriter(path) if is_pipe else RecordingWriter(path, replace=replace)

"""Writes a recording in batches of whole lines. If a write fails, the file is cut back to a batch and ended there."""

import contextlib
import os
import sys
import zlib
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from eventwatch.model.errors import UserError
from eventwatch.model.times import format_time
from eventwatch.recording.format import Line

_GZIP = 31
"""zlib's `wbits` for a gzip header and trailer."""


def stamp(time: float) -> str:
    return format_time(time, "milliseconds")


def _encode(line: Line) -> bytes:
    return msgspec.json.encode(line) + b"\n"


class _Checkpoint(NamedTuple):
    size: int
    lines: int
    time: float
    ending: bytes
    """The bytes that make a whole file of all up to here."""


class RecordingWriter:
    """`-` is stdout; a name that ends in .gz is gzipped. The file takes its name only once the first batch is whole."""

    def __init__(self, path: str, *, replace: bool = False) -> None:
        self.name = "stdout" if path == "-" else path
        self.size = self.lines = 0
        self._path = Path(path)
        self._replace = replace
        self._draft: Path | None = None
        self._packer: Any = zlib.compressobj(wbits=_GZIP) if path.endswith(".gz") else None
        self._batch: list[bytes] = []
        # The space of the newest batches is what an END line can still be written to on a full disk.
        self._checkpoints: deque[_Checkpoint] = deque(maxlen=8)
        try:
            self._file = os.dup(sys.stdout.fileno()) if path == "-" else self._open()
        except OSError as error:
            raise UserError(f"cannot write to {self.name}: {error.strerror}") from None

    def _open(self) -> int:
        flags = os.O_WRONLY | getattr(os, "O_BINARY", 0)
        if self._path.exists() and not self._path.is_file():
            return os.open(self._path, flags)
        self._refuse_to_overwrite()
        self._draft = self._path.with_name(f".{self._path.name}.{os.getpid()}")
        return os.open(self._draft, flags | os.O_CREAT | os.O_EXCL, 0o600)

    def _refuse_to_overwrite(self) -> None:
        if self._path.exists() and not self._replace:
            raise UserError(f"{self.name} exists already: give another name, or --force to replace it")

    def add(self, line: Line) -> None:
        self._batch.append(_encode(line))

    def flush(self, now: float) -> None:
        """Raises a UserError if that fails, after which nothing more can be written."""
        if not self._batch:
            return
        batch, self._batch = self._batch, []
        data = b"".join(batch)
        if self._packer:
            data = self._packer.compress(data) + self._packer.flush(zlib.Z_SYNC_FLUSH)
        try:
            self._write(data)
            if self._draft:
                self._refuse_to_overwrite()
                self._draft.replace(self._path)
                self._draft = None
        except OSError as error:
            raise self._failed(error) from None
        self.size += len(data)
        self.lines += len(batch)
        self._checkpoints.append(_Checkpoint(self.size, self.lines, now, self._ending(now)))

    def end(self, now: float) -> None:
        self.flush(now)
        try:
            self._write(ending := self._ending(now))
        except OSError as error:
            raise self._failed(error) from None
        self.size += len(ending)
        self.lines += 1

    def close(self) -> None:
        os.close(self._file)
        if self._draft:
            self._draft.unlink(missing_ok=True)

    def _ending(self, now: float) -> bytes:
        line = _encode(Line(stamp(now), "END"))
        if not self._packer:
            return line
        packer = self._packer.copy()
        return bytes(packer.compress(line) + packer.flush())

    def _write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(self._file, rest) :]

    def _failed(self, error: OSError) -> UserError:
        message = f"cannot write to {self.name}: {error.strerror}"
        for point in reversed(self._checkpoints):
            with contextlib.suppress(OSError):
                os.lseek(self._file, point.size, os.SEEK_SET)
                self._write(point.ending)
                os.ftruncate(self._file, point.size + len(point.ending))
                return UserError(f"{message}. The recording is whole, and ends at {format_time(point.time)}")
        return UserError(f"{message}. {'The recording is cut short' if self._checkpoints else 'Nothing was recorded'}")

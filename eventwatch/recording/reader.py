"""Reads a recording line by line, gzipped or not, and tells a cut file from a damaged or foreign one."""

import codecs
import contextlib
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import msgspec

from eventwatch.model.errors import UserError
from eventwatch.model.text import cut
from eventwatch.model.times import parse_time
from eventwatch.recording.format import MAX_LINE, VERSION, Line, decode_line

_UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class NotARecording(UserError):
    pass


class Entry(NamedTuple):
    time: float
    line: Line
    number: int


class _Opening(msgspec.Struct):
    """All that a later version is sure to share with this one."""

    type: str
    recording: Any


class RecordingReader:
    """Iterates over the entries after START. Their times never go back."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self.name = name
        self.cut_short = False
        """Known once all has been read: the file stops before its END line."""
        buffered = stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(cast("Any", stream))
        self._stream = gzip.GzipFile(fileobj=buffered) if buffered.peek(1)[:1] == b"\x1f" else buffered
        self._number = 0
        self.start = self._read_start()

    def damaged(self, number: int, why: object) -> UserError:
        return UserError(f"{self.name}:{number}: the recording is damaged: {cut(str(why), 300)}")

    def _read(self) -> bytes:
        """The next line that is not blank, or nothing at the end."""
        while True:
            self._number += 1
            try:
                raw = self._stream.readline(MAX_LINE + 1)
            except EOFError:
                return b""
            except (gzip.BadGzipFile, zlib.error) as error:
                raise self.damaged(self._number, error) from None
            except OSError as error:
                raise UserError(f"cannot read {self.name}: {error.strerror}") from None
            if len(raw) > MAX_LINE:
                raise UserError(f"{self.name}:{self._number}: a recording's line is at most {MAX_LINE >> 20} MiB long")
            if not raw.isspace():
                return raw

    def _read_start(self) -> Entry:
        foreign = f"{self.name} is not a recording: "
        try:
            raw = self._read().removeprefix(codecs.BOM_UTF8)
            opening = msgspec.json.decode(raw, type=_Opening) if raw else None
        except (*_UNDECODABLE, UserError):
            raise NotARecording(foreign + "it does not open with a START line") from None
        if not opening:
            raise NotARecording(foreign + "it is empty, or ends within its first line")
        if opening.type != "START" or type(opening.recording) is not int or opening.recording < 1:
            raise NotARecording(foreign + "it does not open with a START line")
        if opening.recording > VERSION:
            raise UserError(
                f"{self.name} is a recording of version {opening.recording}, and this eventwatch reads version "
                f"{VERSION}. Replay it with a later release"
            )
        try:
            return self._entry(raw, 0)
        except _UNDECODABLE as error:
            raise self.damaged(self._number, error) from None

    def _entry(self, raw: bytes, earliest: float) -> Entry:
        line = decode_line(raw)
        if (time := parse_time(line.time)) is None:
            raise self.damaged(self._number, f"{line.time!r} is not a time")
        return Entry(max(time, earliest), line, self._number)

    def __iter__(self) -> Iterator[Entry]:
        entry = self.start
        while raw := self._read():
            if entry.line.type == "END":
                raise self.damaged(self._number, "it goes on after its END line; replay each recording on its own")
            try:
                entry = self._entry(raw, entry.time)
            except _UNDECODABLE as error:
                number = self._number
                if isinstance(error, msgspec.ValidationError) or self._read():
                    raise self.damaged(number, error) from None
                break  # Only the last line is torn.
            yield entry
        self.cut_short = entry.line.type != "END"


@contextlib.contextmanager
def open_recording(path: str) -> Iterator[RecordingReader]:
    """`-` is stdin."""
    if path == "-":
        yield RecordingReader(sys.stdin.buffer, "stdin")
        return
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    with file:
        yield RecordingReader(file, path)

"""Opens what `--from` names: one recording, or the parts of a dump."""

import contextlib
import io
import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from eventwatch.dump.files import Given, rejoined
from eventwatch.dump.load import load as load_dump
from eventwatch.model.errors import UserError
from eventwatch.model.objects import Kind
from eventwatch.model.text import printable
from eventwatch.model.times import format_time
from eventwatch.profiles.catalog import Catalog
from eventwatch.recording.player import Play
from eventwatch.recording.player import load as load_recording
from eventwatch.recording.reader import NotARecording, RecordingReader
from eventwatch.store.memory import MemorySource
from eventwatch.store.versions import KindMatcher

_HEAD = 1 << 20
"""Enough to hold a recording's first line."""
_QUIET_SECONDS = 0.5


class Files(NamedTuple):
    source: MemorySource
    recorded: bool
    served: frozenset[Kind] = frozenset()
    """The kinds that the files show to be installed, whether or not a profile reads them."""
    passed_over: Sequence[str] = ()
    """Sentences on what was not read and may have been an operation."""
    serves_no_other: bool = False
    """A recording of a whole cluster: a kind that is not among `served` was not installed."""


def note(sentence: str) -> None:
    print(printable(sentence), file=sys.stderr)


def read(
    paths: Sequence[str],
    at: float | None,
    catalog: Catalog,
    also: Callable[[str], bool] = lambda _: False,
    play: Play = lambda *_: None,
) -> Files:
    """The clusters in those files, with a clock that stands at `at` or at their newest time.

    Of a dump, the kinds that no profile reads are kept only if `also` is true of their name.
    """
    with contextlib.ExitStack() as stack:
        dump_parts = []
        for path in dict.fromkeys(paths):
            opened = _opened(path, stack)
            if isinstance(opened, Given):
                dump_parts.append(opened)
            elif len(paths) > 1:
                raise UserError(f"{opened.name} is a recording, which cannot be joined with other files")
            else:
                return _recorded(opened, at, catalog, play)
        with _progress() as progress:
            dump = load_dump(dump_parts, catalog, at, progress, also=also)
    for sentence in dump.skipped:
        note(sentence)
    if at is not None and at < math.floor(dump.newest):
        note(f"The files show the cluster as of {format_time(dump.newest)}, after --at, so waits seem too short.")
    return Files(dump.source, False, dump.served, dump.passed_over)


def _opened(path: str, stack: contextlib.ExitStack) -> Given | RecordingReader:
    name = "stdin" if path == "-" else path
    if path == "-" and (not sys.stdin or sys.stdin.isatty()):
        raise UserError("--from - reads stdin, and nothing is piped to it")
    if not path:
        raise UserError("--from needs a path, or - for stdin")
    try:
        if path != "-" and Path(path).is_dir():
            return Given(path)
        stream: IO[bytes] = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))  # noqa: SIM115
        head = stream.read(_HEAD)
    except OSError as error:
        raise UserError(f"cannot read {name}: {error.strerror}") from None
    try:
        RecordingReader(io.BytesIO(head), name)
    except NotARecording:
        if path != "-" and stream.seekable():
            stream.close()  # A shell's glob can name more files than may be open at once.
            return Given(path)
        return Given(name, rejoined(head, stream))
    return RecordingReader(rejoined(head, stream), name)


def _recorded(reader: RecordingReader, at: float | None, catalog: Catalog, play: Play) -> Files:
    if at is not None and at < math.floor(reader.start.time):
        raise UserError(f"--at {format_time(at)} is before {reader.name} begins, at {format_time(reader.start.time)}")
    kinds = KindMatcher(catalog.kinds, catalog.by_kind)
    player = load_recording(reader, math.inf if at is None else at, catalog.ignored_annotations, kinds, play)
    passed_over = player.passed_over()
    if reader.cut_short:
        note(f"{reader.name} was cut short; it was read as far as it goes.")
        passed_over.append("The recording was cut short, and the part that is lost may have held other operations.")
    return Files(player.source, True, frozenset(player.served), passed_over, reader.start.line.covers is None)


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    """One line on a terminal, rewritten in place and rubbed out at the end."""
    due = time.monotonic() + _QUIET_SECONDS if sys.stderr.isatty() else math.inf
    shown = ""

    def show(files: int, size: int) -> None:
        nonlocal due, shown
        if time.monotonic() >= due:
            due, shown = time.monotonic() + 0.1, f"Reading: {files:,} files, {size / 1e6:,.0f} MB"
            print(f"\r{shown}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if shown:
            print(f"\r{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)

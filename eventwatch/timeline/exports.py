"""Finds the daemon's lines in a file, as `kubectl logs`, Loki, Grafana, Elasticsearch and Kibana give them.

No format is told by its name. A line is any mapping with the daemon's keys, however deep it is wrapped, and any
text that holds one as JSON.
"""

import contextlib
import csv
import io
import json
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from eventwatch.dump.files import File, Given, Limits, Walk
from eventwatch.model.errors import UserError
from eventwatch.model.objects import Json
from eventwatch.model.text import listing
from eventwatch.model.times import parse_time

_DEEPEST = 12
_LAST_MILLISECOND = 253402300799_000
_LOKI_LIMITS = (30, 100, 1000, 5000)
"""The defaults of logcli, Loki's API and Grafana, and Loki's own maximum."""
_decode = json.JSONDecoder().raw_decode


class Export(NamedTuple):
    lines: list[Json]
    """Oldest first, and each once."""
    limits: list[str]
    """Sentences on what the files may lack."""


def read_lines(paths: Sequence[str]) -> Export:
    """Files, folders and archives; `-` is stdin."""
    finder, damaged = _Finder(), dict[str, str]()

    def take(file: File) -> None:
        data = walk.whole(file)
        finder.in_file(data.decode(json.detect_encoding(data), errors="replace"))

    walk = Walk(Limits(), take, damaged.__setitem__)
    for path in paths:
        if path == "-" and sys.stdin.isatty():
            raise UserError("--lines - reads stdin, and nothing is piped to it")
        walk.through(Given("stdin", sys.stdin.buffer) if path == "-" else Given(path))
    limits = [*finder.limits, *(f"{path} could not be read to its end: {cause}" for path, cause in damaged.items())]
    if not finder.lines:
        wanted = "--lines takes what `eventwatch run --format json` prints, as it is or exported from a log store"
        raise UserError("\n".join([f"there are no lines of eventwatch in {listing(list(paths))}; {wanted}", *limits]))
    if finder.torn:
        limits.append(
            f"{finder.torn} of the lines could not be read, as when they are cut off or lack `ts` and `time`."
        )
    if len(finder.lines) in _LOKI_LIMITS:
        limits.append(f"There are exactly {len(finder.lines):,} lines. If that was the query's limit, raise it.")
    # Of one millisecond's lines, a store may give the last first.
    order = {None: 0, "resolved": 1}
    lines = sorted(finder.lines.values(), key=lambda line: (line["ts"], order.get(line.get("findingState"), 2)))
    return Export(lines, limits)


def _number(value: object) -> float | None:
    """A CSV file has only text, and Kibana groups digits."""
    with contextlib.suppress(ValueError, OverflowError):
        if 0 <= (number := float(str(value).replace(",", ""))) <= _LAST_MILLISECOND:
            return number
    return None


class _Finder:
    def __init__(self) -> None:
        self.lines: dict[tuple[str, ...], Json] = {}
        self.limits: list[str] = []
        self.torn = 0

    def in_file(self, text: str) -> None:
        with contextlib.suppress(ValueError, RecursionError):
            self._in_value(json.loads(text), 0)
            return
        header = text.partition("\n")[0]
        if "{" not in header and ('""ts""' in text or "ownerName" in header):
            try:
                for row in csv.DictReader(io.StringIO(text, newline=""), delimiter=max(",;\t", key=header.count)):
                    self._in_value({key: cell for key, cell in row.items() if key and cell not in ("", "-")}, 0)
            except csv.Error:
                self.torn += 1
        else:
            self._in_text(text, 0)

    def _in_text(self, text: str, depth: int) -> None:
        """JSON values amid anything: timestamps, a pod's name, logcli's labels."""
        start = text.find("{")
        while start >= 0:
            end = start + 1
            if text[end : end + 80].lstrip().startswith('"'):
                # A failure costs time in proportion to its offset, so one line is tried on its own.
                stop = text.find("\n", start)
                whole = stop < 0 or text[end:stop].isspace() or stop == end
                piece = text[start:] if whole else text[start:stop]
                try:
                    value, length = _decode(piece)
                except (ValueError, RecursionError):
                    self.torn += '"ts"' in piece or "ownerName" in piece
                    end = start + len(piece)
                else:
                    self._in_value(value, depth + 1)
                    end = start + length
            start = text.find("{", end)

    def _in_value(self, value: Any, depth: int) -> None:
        if depth > _DEEPEST:
            return
        if isinstance(value, str) and ("ownerName" in value or "findingId" in value):
            self._in_text(value, depth)
        elif isinstance(value, list):
            for each in value:
                self._in_value(each, depth + 1)
        elif isinstance(value, dict):
            if "msg" in value and ("ownerName" in value or "findingId" in value):
                self._add(value)
                return
            self._note_page(value)
            for key, each in value.items():
                # Labels repeat some of a line's keys.
                if key not in ("labels", "stream") and not (key == "fields" and value.keys() & {"_source", "line"}):
                    self._in_value(each, depth + 1)

    def _add(self, found: Json) -> None:
        # Elasticsearch's `fields` has each value in a list.
        values = {key: each[0] if isinstance(each, list) and each else each for key, each in found.items()}
        line = {key: each for key, each in values.items() if isinstance(each, str | int | float)}
        stated = parse_time(str(line.get("time") or line.get("@timestamp", "")))
        if not (ts := _number(line.get("ts")) or (stated and stated * 1000)):
            self.torn += 1
            return
        line.pop("since", None)
        line |= {"ts": ts, "waitingSeconds": min(_number(line.get("waitingSeconds")) or 0, ts / 1000 - 1)}
        keys = ("ts", "logger", "ownerNamespace", "ownerName", "findingId", "findingState", "phase")
        self.lines[tuple(str(line.get(key)) for key in keys)] = line

    def _note_page(self, value: Json) -> None:
        total, hits = value.get("total"), value.get("hits")
        total = total.get("value") if isinstance(total, dict) else total
        if isinstance(hits, list) and isinstance(total, int) and total > len(hits):
            self.limits.append(f"An export has {len(hits):,} of the search's {total:,} hits. Raise its `size`.")

"""The log formats that a profile can name. A reader keeps the few telling pieces of a log and drops the rest."""

import json
import re
from typing import Any

import msgspec

from eventwatch.model.objects import Json
from eventwatch.model.text import CUT, clean, substance
from eventwatch.model.times import format_time, parse_time
from eventwatch.profiles.quoting import last_lines, latest_errors, matching_errors, quote, split_log, standing_errors

_MOST_ENTRIES = 200
_FULL_EXCERPT = 1000  # VolSync keeps 1,024 bytes, and white space may have been trimmed from them.
_LINE_START = re.compile(r"(?:ERROR|Error|FATAL|Fatal|fatal|panic|rsync)\b[: ]|[EF]\d{4} |\d{4}[-/]\d\d[-/]\d\d")


class TextReader(msgspec.Struct, frozen=True):
    """The errors that the tool did not get past, the first one first; failing those, the last lines.

    `errors` is a profile's own pattern for them, and `after` the number of lines that belong to each of its matches.
    """

    errors: str = ""
    after: int = 0
    fall_back: bool = True
    or_last_lines: bool = True
    """False if the container's status says why it ended, as when it was killed."""
    ignore: str = ""

    def __call__(self, text: str) -> list[Json]:
        lines = [line for line in split_log(text) if not (self.ignore and re.search(self.ignore, line[:2000]))]
        picked = matching_errors(lines, self.errors, self.after) if self.errors else []
        if not picked and self.fall_back:
            picked = standing_errors(lines, killed=not self.or_last_lines)
            picked = picked or (last_lines(lines) if self.or_last_lines else [])
        elif not self.errors:
            # An operator does other work after an error, so a later success says nothing about it.
            picked = latest_errors(lines)
        return [{"message": quote(lines, picked)}] if picked else []


def quote_status_log(text: str) -> str:
    """What TextReader would quote of the end of a log that an operator has put in a status.

    An operator keeps a number of bytes, so the first line of a long excerpt may have lost its start. If that line
    tells of an error that no other line repeats, it is quoted last and marked.
    """
    lines = split_log(text)
    # The status has no exit code, and a mover's script that fails by itself ends with an error.
    errors = standing_errors(lines, killed=True)
    picked = errors or last_lines(lines)
    if len(lines) < 2 or len(text.encode(errors="replace")) < _FULL_EXCERPT:
        return quote(lines, picked)
    said = [substance(line) for line in lines]
    if sum(said.count(said[index]) > 1 for index in picked) > 1:
        # The excerpt may begin in the middle of one of several tries, so the last try gives the order.
        picked = sorted(picked)
    if 0 not in picked or _LINE_START.match(lines[0]):
        return quote(lines, picked)
    rest = lines[0].partition(" ")[2]
    is_news = errors and not any(line.endswith(substance(rest)) for line in said[1:])
    lines[0] = CUT.lstrip() + rest
    return quote(lines, picked[1:] + ([0] if is_news else []))


class ZapReader(msgspec.Struct, frozen=True):
    """The errors that match, from zap's console or JSON encoder. Only the fields that are asked for are kept."""

    match: tuple[tuple[str, str], ...]
    fields: tuple[tuple[str, tuple[str, ...]], ...]
    since: float

    def __call__(self, text: str) -> list[Json]:
        entries = []
        # Debug lines outnumber errors by far, and are not worth parsing.
        quoted = [f'"{value}"' for _, value in self.match]
        lines = [line for line in text.split("\n") if all(value in line for value in quoted)]
        for number, line in enumerate(lines, 1):
            if "\tERROR\t" not in line and '"error"' not in line:
                continue
            record = _parse_zap(line)
            stamp = record.get("ts")
            time = float(stamp) if isinstance(stamp, int | float) and 0 < stamp < 1e11 else parse_time(str(stamp))
            if str(record.get("level")).lower() != "error" or not time or time < self.since:
                continue
            if all(_text_at(record, key) == value for key, value in self.match):
                picked = {
                    name: next(filter(None, (_text_at(record, path) for path in paths)), "")
                    for name, paths in (("message", ("msg",)), *self.fields)
                }
                # Lines that follow an error show that the operator has got over it.
                when = {"time": format_time(time), "later": len(lines) - number}
                entries.append({name: clean(value) for name, value in picked.items()} | when)
        # The first errors are the ones that an operator loses, and the last say how things stand.
        half = _MOST_ENTRIES // 2
        return entries if len(entries) <= _MOST_ENTRIES else entries[:half] + entries[-half:]


def _parse_zap(line: str) -> Json:
    head, brace, rest = line.partition("\t{") if not line.startswith("{") else ("", "{", line[1:])
    try:
        record = json.loads("{" + rest) if brace else {}
    except (ValueError, RecursionError):
        return {}
    columns = head.split("\t")
    return record | {"ts": columns[0], "level": columns[1], "msg": columns[-1]} if len(columns) > 2 else record


def _text_at(record: Any, path: str) -> str:
    """Only text: an object at that path may be a whole pod, environment and all."""
    for key in path.split("."):
        record = record.get(key) if isinstance(record, dict) else None
    return record.encode(errors="replace").decode() if isinstance(record, str) else ""

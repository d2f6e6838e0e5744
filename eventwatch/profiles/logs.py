"""The log formats that a profile can name. A reader keeps the few telling pieces of a log and drops the rest."""

import json
import re
from dataclasses import dataclass
from typing import Any

from eventwatch.model.objects import Json
from eventwatch.model.text import clean, cut, mask, substance
from eventwatch.model.times import format_time, parse_time

_ERRORS = (
    r"(?i)\b(?:error|fatal|fail(?:ed|ure)?|panic|denied|cannot|can't|unable|refused|timed out|no space|not found)\b"
    r"(?!s?[=:] ?0\b)|\w(?:Error|Exception)\b"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_MOST_LINES = 6
_MOST_ENTRIES = 200


@dataclass(frozen=True)
class TextReader:
    """The last error lines, each with `after` lines that follow it; failing those, the last lines."""

    errors: str = ""
    after: int = 0
    fall_back: bool = True

    def __call__(self, text: str) -> list[Json]:
        # A private key spans lines, so it has to go before lines are picked.
        text = re.sub(r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----.*?(?=-----END|\Z)", lambda m: mask(m[0]), text)
        lines = [line for line in _COLOUR.sub("", text).splitlines() if line.strip()]
        excerpts: dict[str, list[str]] = {}
        for pattern in filter(None, (self.errors, _ERRORS if self.fall_back or not self.errors else "")):
            search = re.compile(pattern).search
            for index in reversed(range(len(lines))):
                if len(excerpts) < _MOST_LINES and search(lines[index][:2000]):
                    following = self.after if pattern == self.errors else 0
                    excerpts.setdefault(substance(lines[index][:2000]), lines[index : index + 1 + following])
            if excerpts:
                break
        picked = [line for excerpt in reversed(excerpts.values()) for line in excerpt]
        if not picked and self.fall_back:
            picked = lines[-_MOST_LINES:]
        message = "\n".join(cut(clean(line), 600) for line in dict.fromkeys(picked))
        return [{"message": message}] if message else []


@dataclass(frozen=True)
class ZapReader:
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

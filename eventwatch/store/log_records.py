"""Parses one line of a log: JSON, zap's console format, logrus and other key=value formats, or plain text."""

import contextlib
import re
from typing import Any, Literal, NamedTuple

import msgspec

from eventwatch.model.times import parse_time

Level = Literal["debug", "info", "error", ""]
"""A warning counts as info. A line of plain text may have no level."""

_LEVELS: dict[str, Level] = {
    **dict.fromkeys(("trace", "debug"), "debug"),
    **dict.fromkeys(("error", "err", "fatal", "panic", "critical", "severe"), "error"),
}
_PAIR = re.compile(r' ([^\s="]++)=("[^"\\]*+(?:\\.[^"\\]*+)*+"|\S*+)')
_ZAP_HEAD = re.compile(r"(\d\S{8,40})\t(?:\x1b\[\d+m)?([A-Za-z]+)\S*\t")
_PLAIN_LEVEL = re.compile(
    r"(?P<klog>[IWEF])\d{4} \d|[\d.: ]{0,30}LOG(?P<syslog>\d)\["
    r"|.{0,60}?\b(?P<word>TRACE|DEBUG|INFO|NOTICE|LOG|WARN|WARNING|ERROR|FATAL|PANIC|CRITICAL|SEVERE)\b"
    r"|(?P<opening>[Ee]rror|[Ff]atal|panic):"
)
_decode = msgspec.json.Decoder(dict[str, Any]).decode
_decode_text = msgspec.json.Decoder(str).decode


class Record(NamedTuple):
    values: dict[str, Any]
    structured: bool = True
    quoted: bool = False
    """The values are as key=value formats write them. Few are read, so they are unquoted only then."""

    def text(self, path: str) -> str:
        """Empty for an object or a list, which may be a whole pod with its environment."""
        value = self.values.get(path)
        if value is None and "." in path:
            value = self.values
            for key in path.split("."):
                value = value.get(key) if isinstance(value, dict) else None
        if not isinstance(value, str):
            return str(value).lower() if isinstance(value, int | float) else ""
        if not (self.quoted and value.startswith('"')):
            return value
        try:
            return _decode_text(value)
        except (msgspec.DecodeError, UnicodeError):
            return value.strip('"')  # Go has escapes that JSON lacks.

    def first(self, *paths: str) -> str:
        for path in paths:
            if text := self.text(path):
                return text
        return ""

    @property
    def message(self) -> str:
        return self.first("msg", "message")

    @property
    def error(self) -> str:
        return self.first("error", "err")

    @property
    def level(self) -> Level:
        name = self.first("level", "severity").lower()
        return _LEVELS.get(name) or ("debug" if name.startswith("level(-") else "info" if name else "")

    @property
    def time(self) -> float | None:
        stamp = self.first("ts", "time", "timestamp")
        if stamp[4:5] == "-":
            # Without an offset it is in the container's own time zone, which is not known.
            return parse_time(stamp) if stamp[-1] == "Z" or "+" in stamp or "-" in stamp[10:] else None
        with contextlib.suppress(ValueError):
            if 1e9 < (number := float(stamp)) < 1e13:
                return number / 1000 if number > 1e11 else number
        return None


def parse(line: str) -> Record:
    if line.startswith("{"):
        if values := _json(line):
            return Record(values)
    elif line.startswith(("time=", "level=", "ts=")):
        return Record(dict(_PAIR.findall(f" {line}")), quoted=True)
    elif head := _ZAP_HEAD.match(line):
        columns, brace, rest = line[head.end() :].rpartition("\t{")
        values = _json("{" + rest) if brace else {}
        # A message may itself be JSON, in the column where the keys would be.
        if not values or (columns and " " not in columns and '"message"' in rest and "msg" not in values):
            columns = f"{columns}\t{values.get('message') or '{' + rest}" if brace else rest
        *before, message = columns.split("\t")
        # A wrapper may pass on its tool's output under a key that is also called msg.
        message += f": {values['msg']}" if isinstance(values.get("msg"), str) and values["msg"] not in message else ""
        return Record(values | {"ts": head[1], "level": head[2], "msg": message, "logger": "".join(before[:1])})
    return Record({"msg": line, "level": _plain_level(line)}, structured=False)


def _json(text: str) -> dict[str, Any]:
    try:
        return _decode(text)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return {}


def _plain_level(line: str) -> str:
    if not (found := _PLAIN_LEVEL.match(line)):
        return ""
    if found["klog"]:
        return "error" if found["klog"] in "EF" else "info"
    if found["syslog"]:
        return "error" if found["syslog"] <= "3" else "debug" if found["syslog"] == "7" else "info"
    return found["word"] or found["opening"]

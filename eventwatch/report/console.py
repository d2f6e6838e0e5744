"""`--format console`: a finding's line, or one of eventwatch's own messages, as rows of text for a person."""

import os
import re
from datetime import UTC, datetime

from rich.cells import cell_len

from eventwatch.model.objects import Json
from eventwatch.model.text import names_all, printable
from eventwatch.model.times import format_duration

_COLOURS = {"warn": "33", "error": "31", "info": "32"}
_PAINT = re.compile(r"\x1b\[\d+m")
_INDENT = " " * 4


def width_of(descriptor: int) -> int:
    """`COLUMNS`, or the terminal's width as it is now. 0 for a file or a pipe, whose rows are not wrapped."""
    if (columns := os.environ.get("COLUMNS", "")).isdecimal():
        return int(columns)
    return os.get_terminal_size(descriptor).columns if os.isatty(descriptor) else 0


def finding_rows(raw: Json, *, colour: bool, width: int) -> bytes:
    def paint(code: str, text: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if colour else text

    line = _printable(raw)
    head = _named(line, "owner") or f"cluster {line['objectCluster']}"
    phase = f" in {line['phase']} for {format_duration(line['waitingSeconds'])}" if "phase" in line else ""
    progress = f", {line['progressPercent']}% done" if isinstance(line.get("progressPercent"), int) else ""
    state = paint(_COLOURS[line["level"]], f"{line.get('findingState', 'phase').upper():8}")
    if "eventReason" not in line:
        details = [line.get("phaseDescription", "")]
    else:
        side = f" ({line['clusterRole']} cluster {line['objectCluster']})" if "clusterRole" in line else ""
        about = f" on {_named(line, 'object')}{side}" if _named(line, "object") not in ("", head) else ""
        part = str(line.get("part", ""))
        about += f" for {part}" if part and not names_all(f"{about} {line['eventMessage']}", [part]) else ""
        count = f" x{line['eventCount']}" if line.get("eventCount", 1) > 1 else ""
        symptom = paint("2", " (symptom)") if line["rootCause"] is False else ""
        ending = f": {line['resolution']}" if "resolution" in line else ""
        details = [f"{paint('1', line['eventReason'])}{count}{about}{symptom}{ending}"]
        if not ending:
            details.append(line["eventMessage"])
            details += [f"Earlier: {line['eventEarlierMessage']}"] if "eventEarlierMessage" in line else []
    return _rows(f"{paint('2', _clock(line))} {state} {paint('1', head)}{phase}{progress}", details, width)


def message_rows(raw: Json, width: int) -> bytes:
    line = _printable(raw)
    details = [f"{key}: {value}" for key, value in line.items() if key not in ("level", "ts", "time", "logger", "msg")]
    return _rows(f"{_clock(line)} {line['level'].upper():8} eventwatch: {line['msg']}", details, width)


def _printable(line: Json) -> Json:
    return {key: printable(value) if isinstance(value, str) else value for key, value in line.items()}


def _clock(line: Json) -> str:
    return f"{datetime.fromtimestamp(line['ts'] / 1000, UTC).astimezone():%Y-%m-%d %H:%M:%S}"


def _named(line: Json, prefix: str) -> str:
    path = "/".join(filter(None, [line.get(f"{prefix}Namespace"), line.get(f"{prefix}Name")]))
    return f"{line[f'{prefix}Kind']} {path}" if path else ""


def _rows(head: str, details: list[str], width: int) -> bytes:
    """Only the first row starts at the margin, so that no text from the cluster can pass for a line of its own."""
    first, *rest = "\n".join([head, *filter(None, details)]).split("\n")
    rows = [_wrapped(row, width) for row in (first, *(_INDENT + row for row in rest))]
    return "\n".join([*rows, ""]).encode(errors="replace")


def _wrapped(row: str, width: int) -> str:
    """Breaks only at spaces. A word that is wider than the screen stays whole, so that it can be copied."""
    if not width:
        return row
    pieces: list[str] = []
    column = 0
    for space, word in re.findall(r"( *)([^ ]+)", row.rstrip(" ")):
        size = cell_len(_PAINT.sub("", word))
        if pieces and column + len(space) + size > width:
            pieces.append(f"\n{_INDENT}{word}")
            column = len(_INDENT) + size
        else:
            pieces.append(space + word)
            column += len(space) + size
    return "".join(pieces)

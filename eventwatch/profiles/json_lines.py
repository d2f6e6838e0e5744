"""Rewrites a line of a JSON log for quoting."""

import json
from typing import Any

_SAID = ("msg", "error", "err", "stderr")
_BOILERPLATE = frozenset({"level", "ts", "time", "caller", "stacktrace", "errorVerbose", "logging_pod", "pipe", *_SAID})


def in_words(line: str) -> str:
    """The message and the error, then the other keys, with no stack trace. Any other line is left as it is."""
    try:
        record = json.loads(line) if line.startswith("{") else None
    except (ValueError, RecursionError):
        return line
    if not (isinstance(record, dict) and isinstance(record.get("msg"), str) and "level" in record):
        return line
    # A wrapper puts its tool's own record under a key.
    wrapped = {key: value["message"] for key, value in record.items() if isinstance(value, dict) and "message" in value}
    said = (_text(each) for each in (*map(record.get, _SAID), *wrapped.values()) if each)
    rest = {key: value for key, value in record.items() if key not in _BOILERPLATE and key not in wrapped}
    return " ".join(filter(None, [": ".join(dict.fromkeys(said)), _text(rest) if rest else ""]))


def _text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

"""Masks the text that a recording keeps. It hides all that a finding would, and JSON stays JSON."""

import json
import re
from bisect import bisect_right
from typing import Any

from eventwatch.model.masking import MASK, credentials, mask, mask_after
from eventwatch.model.masking.shapes import PRIVATE_KEY
from eventwatch.model.text import without_colours

_ENVIRONMENT = re.compile(r"(?:env|\w*Env)(?:s|Vars?|ironment(?:Variables)?)?$|httpHeaders$")
_CREDENTIAL = re.compile(
    r"(?i)(?:pass(?:word|wd|phrase)|token|(?:access|account|api|private|secret|user)[_-]?key|client[_-]?secret"
    r"|userData(?:Base64)?|playbook)$"
)
_JSON_VALUE = re.compile(r'"(?:\\.|[^"\\])*+"|[\w.+-]++')
_ESCAPE = re.compile(r"\\u....|\\.")
_DEEPEST = 100


def is_credential_field(key: str) -> bool:
    """By itself, `key` or `secret` is no such field: it names a toleration or a Secret."""
    return bool(_CREDENTIAL.search(key))


def scrub_text(text: str, room: int = _DEEPEST) -> str:
    """JSON at the end of the text stays JSON, so that a structured log or an annotation can still be parsed."""
    masked = mask(text)
    if room <= 0 or _json_at_end(text) is None:
        return masked
    if (record := _json_at_end(masked)) is None:
        masked = _mask_within_values(text)
        record = _json_at_end(masked)
    scrubbed = _scrub_json(record, room - 1)
    return masked if scrubbed == record else masked.partition('{"')[0] + json.dumps(scrubbed)


def _json_at_end(text: str) -> Any:
    start = text.find('{"')
    try:
        return json.loads(text[start:]) if start >= 0 else None
    except (ValueError, RecursionError):
        return None


def _mask_within_values(text: str) -> str:
    """Hides what `mask` does, but for the quotes, commas and brackets of the JSON."""
    spans, (head, brace, rest) = credentials(text), text.partition('{"')
    spans = [(start - len(head), end - len(head)) for start, end in spans]
    text = brace + rest

    def masked(value: re.Match[str]) -> str:
        first = bisect_right(spans, value.start(), key=lambda span: span[1])
        if first == len(spans) or spans[first][0] >= value.end():
            return value[0]
        if not value[0].startswith('"'):
            return f'"{MASK}"'
        last = bisect_right(spans, value.end() - 1, key=lambda span: span[0]) - 1
        start, end = max(spans[first][0], value.start() + 1), min(spans[last][1], value.end() - 1)
        for escape in _ESCAPE.finditer(text, value.start(), value.end()):
            start = escape.start() if escape.start() < start < escape.end() else start
            end = escape.end() if escape.start() < end < escape.end() else end
        return text[value.start() : start] + MASK + text[end : value.end()]

    return mask(head) + _JSON_VALUE.sub(masked, text)


def _scrub_json(value: Any, room: int, key: str = "") -> Any:
    """A profile quotes single fields of a structured line, so each is also masked as it reads once it is unescaped."""
    if isinstance(value, str):
        return MASK if value and is_credential_field(key) else scrub_text(value, room)
    if not isinstance(value, list | dict):
        return value
    if room <= 0:
        return type(value)()
    if _ENVIRONMENT.match(key):
        return _names_only(value)
    if isinstance(value, list):
        return [_scrub_json(item, room - 1, key) for item in value]
    if isinstance(value.get("metadata"), dict) and isinstance(value.get("spec"), dict):
        value = value | {part: _outline(value[part]) for part in ("metadata", "spec")}
    return {name: _scrub_json(item, room - 1, name) for name, item in value.items()}


def _outline(part: dict[str, Any]) -> dict[str, Any]:
    """An operator may log a whole pod, with its commands and annotations. Only its plain fields are ever quoted."""
    return {key: item for key, item in part.items() if key == "labels" or not isinstance(item, list | dict)}


def _names_only(variables: list[Any] | dict[str, Any]) -> Any:
    if isinstance(variables, dict):
        return dict.fromkeys(variables, MASK)
    return [
        {"name": entry.get("name")} if isinstance(entry, dict) else str(entry).partition("=")[0] for entry in variables
    ]


class LogScrubber:
    """Masks one log a line at a time. A private key spans lines, and a value's name may stand on the line before."""

    def __init__(self) -> None:
        self._in_key = False
        self._previous = ""

    def __call__(self, line: str) -> str:
        plain = without_colours(line)
        if self._in_key:
            _, end, rest = plain.partition("-----END")
            if not end:
                return MASK
            plain = line = end + rest
        self._in_key = any(key.end() == len(plain) for key in PRIVATE_KEY.finditer(plain))
        scrubbed = scrub_text(plain)
        if _json_at_end(scrubbed) is None:
            scrubbed = mask_after(self._previous, scrubbed)
        if plain.strip():
            self._previous = "" if self._in_key else plain
        return line if scrubbed == plain else scrubbed

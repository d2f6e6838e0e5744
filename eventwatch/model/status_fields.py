"""Finds the fields of a custom resource's status by their names: its phase, its error and its times."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from eventwatch.model.objects import Json
from eventwatch.model.times import parse_time
from eventwatch.model.vocabulary import words_of

_STATE_KEYS = ("phase", "state", "status", "result")
_START_KEYS = ("start", "started")
_END_KEYS = ("completion", "completed", "end", "ended", "finish", "finished", "stop", "stopped")
_FUTURE_KEYS = frozenset(["next", "expiration", "expires", "expiry", "deadline", "until", "after", "renewal"])


class Field(NamedTuple):
    path: tuple[str, ...] = ()
    """Below `status`."""
    text: str = ""


def fields_in(status: Json) -> Iterator[tuple[tuple[str, ...], tuple[str, ...], Any]]:
    """The path, the words of the key, and the value: the top level first, then one level down."""
    for key, value in status.items():
        yield (key,), words_of(key), value
    for key, inner in status.items():
        # `lastUpdate` and the like are about an earlier run.
        if isinstance(inner, dict) and words_of(key)[:1] not in (("last",), ("previous",)):
            yield from (((key, name), words_of(name), value) for name, value in inner.items())


def phase_field(status: Json) -> Field:
    """`phase`, `state` or `status`; else a key that ends in one of those, or such a key one level down."""
    found = [
        ((len(path), len(words), _STATE_KEYS.index(words[-1])), Field(path, value))
        for path, words, value in fields_in(status)
        if isinstance(value, str) and value and words and words[-1] in _STATE_KEYS
        if len(words) == 1 or (len(path) == 1 and words[0] not in ("last", "previous", "desired", "target"))
    ]
    return min(found)[1] if found else Field()


def error_field(status: Json) -> Field:
    for path, words, value in fields_in(status):
        named = words[-1:] in (("error",), ("errors",), ("failure",)) or words[:1] in (("error",), ("failure",))
        if named and words[0] not in ("last", "previous") and words[-1] not in ("time", "code", "count", "policy"):
            first = value[0] if isinstance(value, list) and value else value
            text = first.get("message") if isinstance(first, dict) else first
            if isinstance(text, str) and text.strip():
                inner = ("message",) if isinstance(value, dict) else ()
                return Field((*path, *inner), text)
    return Field()


def times_in(status: Json) -> Iterator[tuple[tuple[str, ...], Field]]:
    for path, words, value in fields_in(status):
        if isinstance(value, str) and value[10:11] == "T" and _FUTURE_KEYS.isdisjoint(words) and parse_time(value):
            yield words, Field(path, value)


def start_field(status: Json) -> Field:
    return next((field for words, field in times_in(status) if words[:1] and words[0] in _START_KEYS), Field())


def end_field(status: Json) -> Field:
    return next((field for words, field in times_in(status) if words[:1] and words[0] in _END_KEYS), Field())


def next_field(status: Json) -> Field:
    """When a schedule says that its next run is due."""
    found = (
        Field(path, value)
        for path, _, value in fields_in(status)
        if words_of(path[0])[:1] == ("next",) and isinstance(value, str) and value[10:11] == "T" and parse_time(value)
    )
    return next(found, Field())

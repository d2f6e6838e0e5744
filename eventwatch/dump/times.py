"""Finds when a dump was taken: the newest time at which something in it happened."""

import re

from eventwatch.model.times import parse_time

# Not every time is in the past: deletionTimestamp, nextSyncTime and expiration are not.
_HAPPENED = re.compile(
    rb'"(?:time|(?:creation|start|completion|first|accepted)Timestamp|(?:start|completion|event|renew|creation)Time'
    rb'|last[A-Za-z]*|(?:started|finished)At|started|completed|phaseTransitionTimestamp)": ?"(\d{4}-[^"]{15,31})"'
)
_GO_TIME = re.compile(rb"^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)(?:\.\d+)? ([+-]\d{4}) ", re.MULTILINE)
STAMP_FILES = ("timestamp", "collected.timestamp")
_SKEW = 24 * 3600


def latest_possible(wall_clock: float) -> float:
    """A later time is a writer's mistake, and would make everything else seem to have waited for years."""
    return wall_clock + _SKEW


def newest_in_object(raw: bytes, latest: float) -> float:
    return _newest([parse_time(text.decode(errors="replace")) for text in set(_HAPPENED.findall(raw))], latest)


def newest_in_stamp_file(data: bytes, latest: float) -> float:
    """must-gather writes Go's own form, a line for each start and end; crust-gather writes one JSON string."""
    texts = [b"".join(parts) for parts in _GO_TIME.findall(data)] or [data.strip().strip(b'"')]
    return _newest([parse_time(text.decode(errors="replace")) for text in texts], latest)


def _newest(times: list[float | None], latest: float) -> float:
    return max((time for time in times if time and time <= latest), default=0)

"""Functions on text, quantities and times."""

import hashlib
import json
import re

from eventwatch.kinds import storage
from eventwatch.model.objects import Json
from eventwatch.model.times import format_time, parse_duration, parse_time
from eventwatch.profiles.functions.plain import Functions
from eventwatch.profiles.logs import quote_status_log


def from_json(text: str) -> Json:
    """Anyone can edit an annotation, so text that is no JSON object gives an empty one."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return {key: item for key, item in value.items() if item is not None} if isinstance(value, dict) else {}


def capture(text: str, pattern: str) -> str:
    match = re.search(pattern, text)
    return (match[min(1, match.re.groups)] or "") if match else ""


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def quantity(amount: str | int | float) -> float:
    return storage.quantity(amount)


def newest(times: list[str]) -> str:
    """The latest of some times as Kubernetes writes them, or '' for none."""
    return max(times, default="")


def later(time: str, duration: str) -> str:
    """The time that is a duration after this one, or '' if this is none. The duration may be negative."""
    seconds = parse_time(time)
    sign = -1 if duration.startswith("-") else 1
    return format_time(seconds + sign * parse_duration(duration.removeprefix("-"))) if seconds else ""


FUNCTIONS: Functions = [from_json, capture, sha256, quantity, newest, later, quote_status_log]

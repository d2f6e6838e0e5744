"""Following container logs: what a diagnosis asks for, and the little that is kept to answer it."""

from typing import NamedTuple

from eventwatch.model.objects import Cluster, Ref

_MOST_QUOTED = 3
_SAME_ENDING = 60


class LogRule(NamedTuple):
    """How a profile reads a log. It is the same for all of the profile's owners."""

    keys: tuple[str, ...] = ()
    """The keys that tie a line to an operation. With none, every line is the operation's."""
    part: tuple[str, ...] = ()
    errors: str = ""
    ignore: str = ""
    superseded_by: str = ""
    final: bool = False
    quote: tuple[str, ...] = ()
    fields: tuple[tuple[str, tuple[str, ...]], ...] = ()


class LogSource(NamedTuple):
    """One run of one container."""

    pod: Ref
    uid: str
    container: str
    restart: int = 0
    previous: bool = False
    running: bool = True


class FollowQuery(NamedTuple):
    cluster: Cluster
    holder: str
    """What is read is kept for as long as a query with this holder is asked, whatever becomes of the pods."""
    rule: LogRule
    values: tuple[tuple[str, ...], ...]
    """The values of the rule's keys. A line must have one of these sets."""
    sources: tuple[LogSource, ...]
    since: float
    optional: bool = False
    """A missing right is not reported as blindness."""
    has_failed: bool = False
    """The operation's last lines are needed now, and not when a stream that has ended is next opened."""


class LogEntry(NamedTuple):
    """A line, masked, with its repeats."""

    message: str
    """The line's own message and its error, with the keys that the profile quotes."""
    error: str
    """The value of its key `error`, or else its own message."""
    first: float
    """When the present run of repeats began."""
    last: float
    source: LogSource
    part: str = ""
    fields: tuple[tuple[str, str], ...] = ()
    superseded_at: float | None = None
    """From this time on the work has got past the error, unless it is logged again. It may lie in the future."""


class LogSummary(NamedTuple):
    errors: tuple[LogEntry, ...] = ()
    """In the order in which they first came."""
    last_line: LogEntry | None = None


def same_error(one: str, other: str) -> bool:
    """Each caller wraps an error in its own words and logs it again, and leaves its end as it is."""
    return one[-_SAME_ENDING:] in other or other[-_SAME_ENDING:] in one


def quote_errors(messages: list[str]) -> str:
    """The first few, each on a line of its own."""
    if len(messages) <= _MOST_QUOTED + 1:
        return "\n".join(messages)
    return "\n".join([*messages[:_MOST_QUOTED], f"There are {len(messages) - _MOST_QUOTED} more errors."])

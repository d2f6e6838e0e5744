"""What all the work on one cluster shares, and how a failure is told to the user."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from eventwatch.cluster.api.client import Client, Failure, NoCredentials, Refused
from eventwatch.cluster.api.discovery import Discovery
from eventwatch.cluster.api.timing import Timing

Cause = Literal["Forbidden", "Unauthorized", "ClusterUnreachable"]
_HURDLES: tuple[Cause, ...] = ("ClusterUnreachable", "Unauthorized", "Forbidden")
"""In the order in which a request meets them."""
_LISTS_AT_ONCE = 16


class NotServed(Failure):
    """A kind whose objects were known is served no more."""


class OutOfFiles(Failure):
    pass


class Trouble(NamedTuple):
    """Why something cannot be read. Times are monotonic."""

    cause: Cause
    detail: str
    """For Forbidden, the missing right."""
    since: float
    confirmed: float
    hidden: "tuple[Trouble, ...]" = ()
    """Earlier troubles that may still hold: while a server is down, a missing right cannot be checked."""
    has_advice: bool = False
    """The detail says what to do, and that is not to check the network."""

    @staticmethod
    def of(failure: Failure, right: str, began: float, now: float, before: "Trouble | None") -> "Trouble":
        status = failure.status if isinstance(failure, Refused) else 0
        cause: Cause = "ClusterUnreachable"
        if status == 403:
            cause = "Forbidden"
        elif status == 401 or isinstance(failure, NoCredentials):
            cause = "Unauthorized"
        earlier = (before._replace(hidden=()), *before.hidden) if before else ()
        since = next((trouble.since for trouble in earlier if trouble.cause == cause), began)
        hidden = tuple(trouble for trouble in earlier if _HURDLES.index(trouble.cause) > _HURDLES.index(cause))
        has_advice = isinstance(failure, NotServed | OutOfFiles)
        return Trouble(cause, right if status == 403 else str(failure), since, now, hidden, has_advice)

    def lasted(self, timing: Timing, now: float) -> bool:
        """A restarting server refuses everybody for a moment, so a refusal counts only if it is given again."""
        if self.cause == "ClusterUnreachable":
            return now - self.since >= timing.unreachable
        return self.confirmed - self.since >= timing.forbidden


@dataclass
class Tally:
    events: int = 0
    relists: Counter[str] = field(default_factory=Counter)
    recoveries: int = 0
    continued_lists: int = 0
    """Pages that have arrived and were not the last of their list."""


@dataclass
class Link:
    client: Client
    timing: Timing
    tally: Tally
    spawn: Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]
    follow: bool = True
    """Watch after listing. A command that looks once needs neither the watch nor the right to it."""

    def __post_init__(self) -> None:
        self.discovery = Discovery(self.client)
        self.list_turns = asyncio.Semaphore(_LISTS_AT_ONCE)
        self.cut_off: set[Callable[[], None]] = set()
        """Callbacks of the watches that could not reach the server, called when any request succeeds."""

    def note(self, before: Trouble | None, after: Trouble | None) -> Trouble | None:
        """Counts a hurdle that has been cleared, and returns `after`."""
        if before and (not after or _HURDLES.index(after.cause) > _HURDLES.index(before.cause)):
            self.tally.recoveries += 1
        return after

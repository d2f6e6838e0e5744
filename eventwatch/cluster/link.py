"""What all the work on one cluster shares, and how a failure is told to the user."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from eventwatch.cluster.client import Client, Failure, NoCredentials, Refused
from eventwatch.cluster.discovery import Discovery
from eventwatch.cluster.timing import Timing

Cause = Literal["Forbidden", "Unauthorized", "ClusterUnreachable", "ClusterNotConfigured"]


class Trouble(NamedTuple):
    """Why something cannot be read. Times are monotonic."""

    cause: Cause
    detail: str
    """For Forbidden, the missing right."""
    since: float
    confirmed: float

    @staticmethod
    def of(failure: Failure, right: str, began: float, now: float, before: "Trouble | None") -> "Trouble":
        status = failure.status if isinstance(failure, Refused) else 0
        cause: Cause = "ClusterUnreachable"
        if status == 403:
            cause = "Forbidden"
        elif status == 401 or isinstance(failure, NoCredentials):
            cause = "Unauthorized"
        since = before.since if before and before.cause == cause else began
        return Trouble(cause, right if status == 403 else str(failure), since, now)


@dataclass
class Tally:
    events: int = 0
    relists: Counter[str] = field(default_factory=Counter)
    recoveries: int = 0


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

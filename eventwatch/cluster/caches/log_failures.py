"""What follows when a log cannot be read, whether it is read once or followed."""

import time

from eventwatch.cluster.api.client import Failure, Unreachable
from eventwatch.cluster.api.link import Link, Trouble
from eventwatch.model.view import Unknown


def after_failure(
    link: Link, failure: Failure, namespace: str, began: float, before: Trouble | None, *, optional: bool
) -> tuple[Trouble | None, Unknown, float]:
    """The trouble to report, the answer meanwhile, and the pause before the next try."""
    trouble = Trouble.of(failure, f"get pods/log in namespace {namespace}", began, time.monotonic(), before)
    # While the server is down the log counts as loading, so that a failure's report waits for it.
    answer = Unknown.LOADING if link.follow and isinstance(failure, Unreachable) else Unknown.UNREADABLE
    if optional and trouble.cause == "Forbidden":
        return None, answer, link.timing.optional_retry
    return link.note(before, trouble), answer, link.timing.retry

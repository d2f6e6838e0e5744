"""The words that operators use for states, conditions and kinds. They match whole: `Installed` is not `Stalled`."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


FAILED = _set("failed failure fail error errored aborted rejected faulted fatal unsuccessful timeout timedout crashed")
TROUBLED = _set(
    "failing errors degraded stalled stuck invalid unhealthy unavailable unreachable unrecoverable unschedulable "
    "blocked backoff lost broken"
)
OBSTACLE = _set(
    "missing denied forbidden refused unauthorized insufficient exceeded exhausted expired conflict mismatch "
    "unsupported unable cannot err bad"
)
"""In the reason of a condition that is False, these say that something is wrong, and not just unfinished."""
CANCELED = _set("canceled cancelled")
SUCCEEDED = _set("succeeded success successful successfully completed complete done finished passed")
READY = _set("ready healthy available bound deployed established synced provisioned")
PAUSED = _set("paused suspended hibernated")
WAITING = _set("pending waiting wait new queued initializing starting created accepted requested submitted deleting")
RUNNING = _set("running progress progressing started active working")
NEGATION = _set("not no non without")

MOVES_DATA = _set(
    "backup restore recovery migration replication export import clone copy transfer archive dump snapshot "
    "upload download"
)
RUN_SUFFIXES = _set("job run request task operation action session")
"""They follow the word that says what a kind does: `BackupJob`."""
SCHEDULES = _set("scheduled cron recurring")

ERROR_IN_TEXT = re.compile(
    r"\b(?:error|failed|failure|cannot|can't|could not|unable to|denied|forbidden|refused|not found|does not exist"
    r"|invalid|timed out|no such|no space|is full|exhausted|exceeded|unreachable|read-only)\b",
    re.IGNORECASE,
)


@lru_cache(1024)
def words_of(text: str) -> tuple[str, ...]:
    """`PartiallyFailed`, `PARTIALLY_FAILED` and `partially failed` give the same words."""
    joined = text[:200].replace("BackOff", "Backoff").replace("TimedOut", "Timeout").replace("TIMED_OUT", "Timeout")
    return tuple(word.lower() for word in _WORD.findall(joined))


def is_schedule(kind_name: str) -> bool:
    """Whether the name of a kind says that it makes runs again and again: BackupSchedule, ScheduledBackup."""
    return not (SCHEDULES | {"schedule"}).isdisjoint(words_of(kind_name))


def moves_data(kind_name: str) -> bool:
    """Whether the name of a kind says that each object is one run that moves data: Backup, but not BackupTarget."""
    words = words_of(kind_name)
    if len(words) > 1 and words[-1] in RUN_SUFFIXES:
        words = words[:-1]
    return bool(words) and words[-1] in MOVES_DATA and SCHEDULES.isdisjoint(words)

"""A custom resource in the tree of awaited objects, judged by the conventions."""

import re
from collections.abc import Iterator

from eventwatch.model.conventions import NO_MESSAGE, Verdict, verdict_of
from eventwatch.model.evidence import Evidence, Fault, Health, Level, Rank, Wait
from eventwatch.model.objects import Custom
from eventwatch.model.text import clean, cut
from eventwatch.model.times import parse_time

# One that runs is not WORKING, which would excuse whatever waits below it.
_LEVELS = {
    "failed": Level.FAILED,
    "partial": Level.FAILED,
    "error": Level.WAITING,
    "waiting": Level.WAITING,
    "succeeded": Level.DONE,
    "ready": Level.HEALTHY,
}


def health(obj: Custom) -> Health:
    verdict = verdict_of(obj.plain())
    words = "exists" if verdict.reason == "Unknown" else verdict.reason
    if verdict.state == "waiting" and verdict.message:
        # This is how a stall comes to quote the operator.
        words += f": {cut(clean(verdict.message), 400)}"
    return Health(_LEVELS.get(verdict.state, Level.UNKNOWN), words, parse_time(verdict.since))


def reported_error(obj: Custom) -> Iterator[Evidence]:
    verdict = verdict_of(obj.plain())
    if verdict.state in ("failed", "partial", "error"):
        says_why = not verdict.message.startswith(NO_MESSAGE)
        yield Fault(
            _reason(verdict),
            verdict.message,
            Wait.PATIENCE if verdict.state == "error" else 0,
            parse_time(verdict.since),
            rank=Rank.OPERATOR if says_why else Rank.SUMMARY,
        )


def _reason(verdict: Verdict) -> str:
    """A phase may be a sentence, and a reason is one word."""
    words = re.findall("[A-Za-z0-9]+", verdict.reason[:100])
    return "".join(word.capitalize() if word.isupper() else word[0].upper() + word[1:] for word in words) or "Failed"

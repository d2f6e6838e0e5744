"""Which of the things that have happened to an operator's pods explain a stall or a failure."""

import math
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from eventwatch.diagnosis.identity import identify, make_finding
from eventwatch.diagnosis.observation import PlacedEvidence
from eventwatch.diagnosis.tracking.context import TrackContext
from eventwatch.diagnosis.tracking.deadlines import FROZEN
from eventwatch.diagnosis.tracking.lifecycle import Holds, Origin
from eventwatch.model.evidence import Finding
from eventwatch.model.timeouts import BEFORE_STALL, LAG, SETTLE, WARNING_LIFE


def down(context: TrackContext) -> dict[str, Holds]:
    """An operator with no running pod is a fact, which needs no stall to count. Any rollout has one for a moment."""
    operator, found = context.observation.operator, {}
    since = {item.place.dedup_key: item.evidence.since for item in reversed(operator.down)}
    undated = context.now if context.history.caches_synced else context.timing.phase_since or context.began
    # An idle owner's run is late by that much already.
    patience = context.timing.patience if context.observation.state == "active" else 0
    stops = [
        item
        for item in operator.stops
        if item.place.dedup_key in since and _time(item) >= (since[item.place.dedup_key] or 0) - BEFORE_STALL
    ]
    for finding in _findings(context, stops, operator.down):
        before = context.history.findings.get(finding.id)
        began = min(since[finding.place.dedup_key] or undated, before.since if before else context.now)
        due_at = math.inf if context.observation.loading else began + max(patience, SETTLE)
        found[finding.id] = Holds(finding, began, due_at, Origin.OPERATOR)
    return found


def causes_of_stall(context: TrackContext, stalls: Sequence[Finding]) -> dict[str, Holds]:
    since = min(stall.evidence.since or context.began for stall in stalls)
    # Progress that has never been seen to move may have stopped long before eventwatch started.
    undated = not context.moved_at and any(stall.evidence.reason == FROZEN for stall in stalls)
    earliest, latest = context.began if undated else since - BEFORE_STALL, since + context.settings.limits.long
    operator, recently = context.observation.operator, max(since, context.now - WARNING_LIFE)
    stops = [item for item in operator.stops if earliest <= _time(item) <= latest or _time(item) > recently]
    findings = _findings(context, stops, operator.down)
    return {each.id: Holds(each, each.evidence.since or context.now, 0, Origin.OPERATOR) for each in findings}


def causes_of_failure(context: TrackContext) -> dict[str, Finding]:
    operator, end = context.observation.operator, context.observation.end or context.now
    stops = [item for item in operator.stops if context.began <= _time(item) <= end + LAG]
    # That it is down now is no reason why something failed before that.
    down = [item for item in operator.down if 0 < (item.evidence.since or 0) <= end]
    return {finding.id: finding for finding in _findings(context, stops, down)}


def _time(stop: PlacedEvidence) -> float:
    return stop.evidence.observed or 0


def _findings(context: TrackContext, stops: list[PlacedEvidence], down: Sequence[PlacedEvidence]) -> Iterator[Finding]:
    """One for each operator. The last time that it was stopped says why, and that it is down now is added."""
    by_key = {item.place.dedup_key: item for item in reversed(down)}
    for item in sorted(stops, key=_time):
        is_down = any(other.place.dedup_key == item.place.dedup_key for other in down)
        hint = f"{'It is not running now.' if is_down else ''} {item.evidence.hint}".strip()
        by_key[item.place.dedup_key] = item._replace(evidence=replace(item.evidence, hint=hint))
    for evidence, place, _ in by_key.values():
        # No run is in the id: a dead operator also keeps the next run from beginning.
        id_ = identify(context.observation.owner.uid, None, evidence, place)
        # The steps by which its pod starts are no news.
        yield make_finding(id_, evidence, place, evidence.reason if evidence.vague else evidence.message)

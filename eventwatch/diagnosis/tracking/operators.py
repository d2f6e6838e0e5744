"""Which of the things that have happened to an operator's pods explain a stall or a failure."""

from collections.abc import Iterator

from msgspec.structs import replace

from eventwatch.diagnosis.identity import identify
from eventwatch.diagnosis.observation import PlacedEvidence
from eventwatch.diagnosis.settings import LAG, WARNING_LIFE
from eventwatch.diagnosis.tracking.merging import grouped, merged
from eventwatch.diagnosis.tracking.moment import Moment
from eventwatch.model.evidence import Finding

_EARLIER = 60
"""An operator may die just before the first thing that it fails to do."""


def operator_findings(moment: Moment, stalled_since: float | None, *, or_earlier: bool = False) -> list[Finding]:
    """`stalled_since` is None for a failure. With `or_earlier`, the stall may have begun at any time in the run."""
    observation = moment.observation
    # No run is in the id: a dead operator also keeps the next run from beginning.
    in_time = _in_time(moment, stalled_since, or_earlier)
    groups = grouped(in_time, lambda *item: identify(observation.owner.uid, None, *item))
    return [merged(id_, [_one(group)]) for id_, group in groups.items()]


def _in_time(moment: Moment, stalled_since: float | None, or_earlier: bool) -> Iterator[PlacedEvidence]:
    end = moment.observation.end or moment.now
    for item in moment.observation.operator:
        time, down_since = item.evidence.observed, item.evidence.since or 0
        if time is None:
            # It is down now, which is no reason why something failed before that.
            fits = stalled_since is not None or 0 < down_since <= end
        elif stalled_since is None:
            fits = moment.began <= time <= end + LAG
        else:
            earliest = moment.began if or_earlier else stalled_since - _EARLIER
            at_the_time = earliest <= time <= stalled_since + moment.settings.limits.long
            fits = at_the_time or (time >= stalled_since and not moment.timers.reached(time + WARNING_LIFE))
        if fits:
            yield item


def _one(group: list[PlacedEvidence]) -> PlacedEvidence:
    """The last time that it was stopped says why. That it is down now is added."""
    stops = [item for item in group if item.evidence.observed is not None]
    speaker = max(stops, key=lambda item: item.evidence.observed or 0, default=group[0])
    hint = "It is not running now." if stops and len(stops) < len(group) else ""
    return speaker._replace(evidence=replace(speaker.evidence, wait=0, hint=hint))

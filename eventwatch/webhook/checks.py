"""Runs the checks on an object that is being admitted, from caches and against the clock."""

import time

from eventwatch.cluster.blindness import blindness
from eventwatch.cluster.clusters import Clusters
from eventwatch.cluster.one_shot import OneShotSource
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Diagnosis
from eventwatch.kinds.rules import named
from eventwatch.model.evidence import Evidence, is_hopeless
from eventwatch.model.objects import Obj
from eventwatch.report.diagnostics import log

BUDGET = 0.7
"""What has not loaded by then goes unchecked, and the answer still leaves within a second."""
_WATCH_LAG = 0.15


async def failed_checks(owner: Obj, clusters: Clusters, settings: Settings) -> list[Evidence]:
    """What can never work comes first."""
    if not (profile := settings.profile_for(owner)):
        return []
    deadline = time.monotonic() + BUDGET

    # No check reads events, and theirs is the busiest watch.
    source = OneShotSource(clusters, read_events=False)
    monitor = source.monitor(settings)
    admitted = monitor.follow(owner, profile, exists=False)
    try:
        await source.settle(monitor, deadline=deadline)
        # One `kubectl apply` often makes the claim just before its source, and the watch has yet to tell.
        caught_up = min(deadline, time.monotonic() + _WATCH_LAG)
        while _may_pass(admitted.diagnosis) and await source.changes_within(caught_up - time.monotonic()):
            await source.settle(monitor, deadline=deadline)
        if admitted.bug:
            raise admitted.bug
        diagnosis = admitted.diagnosis
        assert diagnosis
        if not diagnosis.complete:
            why = [finding.evidence.message for finding in blindness(clusters, at_once=True)]
            why += [f"No answer in time for {what}." for what in sorted(source.late)]
            log.warning(
                "Not every check could run", owner=named(owner), errorMessage=" ".join([*why, *diagnosis.errors])
            )
    finally:
        source.release()
    return sorted((check.evidence for check in diagnosis.checks), key=lambda check: not is_hopeless(check))


def _may_pass(diagnosis: Diagnosis | None) -> bool:
    return any(not is_hopeless(check.evidence) for check in (diagnosis.checks if diagnosis else ()))

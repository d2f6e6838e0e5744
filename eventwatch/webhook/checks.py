"""Runs the checks on an object that is being admitted, from caches and against the clock."""

import time
from collections.abc import Sequence

from eventwatch.cluster.blindness import blindness
from eventwatch.cluster.clusters import Clusters
from eventwatch.cluster.look import Look
from eventwatch.diagnosis.diagnose import diagnose
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Diagnosis, Memory
from eventwatch.kinds.rules import named
from eventwatch.model.events import EventSummary
from eventwatch.model.evidence import Evidence
from eventwatch.model.objects import Obj, Ref
from eventwatch.model.view import View
from eventwatch.report.diagnostics import log

BUDGET = 0.7
"""What has not loaded by then goes unchecked, and the answer still leaves within a second."""
_WATCH_LAG = 0.15


class _Configuration(Look):
    def events(self, ref: Ref, uid: str) -> Sequence[EventSummary]:
        """No check reads events, and theirs is the busiest watch."""
        return ()


async def failed_checks(owner: Obj, clusters: Clusters, settings: Settings) -> list[Evidence]:
    """What can never work comes first."""
    if not (profile := settings.profile_for(owner)):
        return []
    deadline = time.monotonic() + BUDGET

    def ask(view: View) -> Diagnosis:
        return diagnose(owner, profile, view, Memory(), time.time(), settings)

    look = _Configuration(clusters)
    try:
        diagnosis = await look.until_loaded(ask, deadline=deadline)
        # One `kubectl apply` often makes the claim just before its source, and the watch has yet to tell.
        caught_up = min(deadline, time.monotonic() + _WATCH_LAG)
        while _may_pass(diagnosis) and await look.changes_within(caught_up - time.monotonic()):
            diagnosis = await look.until_loaded(ask, deadline=deadline)
        if not diagnosis.complete:
            why = [finding.evidence.message for finding in blindness(clusters, at_once=True)]
            why += [f"No answer in time for {what}." for what in sorted(look.late)]
            log.warning(
                "Not every check could run", owner=named(owner), errorMessage=" ".join([*why, *diagnosis.errors])
            )
    finally:
        look.release()
    return sorted((check.evidence for check in diagnosis.checks), key=lambda check: not check.hopeless)


def _may_pass(diagnosis: Diagnosis) -> bool:
    return any(not check.evidence.hopeless for check in diagnosis.checks)

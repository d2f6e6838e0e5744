"""A namespace means its data too: what a list shows of the owners that lie outside it and hold its claims."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from eventwatch.diagnosis.monitor import MonitoredOwner
from eventwatch.diagnosis.observation import Recurrence
from eventwatch.diagnosis.state import OperationState, says_runs_are_overdue
from eventwatch.explain.explanation import Explanation
from eventwatch.model.evidence import DATA_NAMESPACE, Finding


def lies_outside(owner: MonitoredOwner, namespaces: Sequence[str]) -> bool:
    return "" not in namespaces and owner.obj.metadata.namespace not in ("", *namespaces)


def last_runs(owners: Sequence[MonitoredOwner], namespaces: Sequence[str]) -> Iterator[str]:
    """The uid of each outside schedule's newest ended run. Its failure stands, however old it is."""
    for owner in owners:
        past = owner.diagnosis and owner.diagnosis.recurrence
        if past and not past.paused and lies_outside(owner, namespaces):
            yield from [run.uid for run in past.runs if run.outcome not in (None, "canceled")][:1]


def narrowed(explanation: Explanation, namespaces: Sequence[str], now: float) -> Explanation:
    """Without what is about the data of other namespaces."""

    def is_foreign(namespace: str | None) -> bool:
        return namespace not in (None, *namespaces)

    nested = {
        uid: below
        for uid, below in explanation.nested.items()
        if not is_foreign(below.diagnosis.operation.tags.get(DATA_NAMESPACE))
    }
    past, is_active = explanation.diagnosis.recurrence, explanation.diagnosis.state is OperationState.ACTIVE
    others = (below for uid, below in explanation.nested.items() if uid not in nested)
    foreign_causes = {finding.cause_id for below in others for _, finding in below.causes()}

    def is_kept(finding: Finding) -> bool:
        if past and past.runs and _repeats_last_run(finding, past, now):
            return False
        if is_active and not finding.root_cause and finding.cause_id in foreign_causes:
            return False
        return not is_foreign(dict(finding.place.details).get(DATA_NAMESPACE))

    return replace(explanation, findings=list(filter(is_kept, explanation.findings)), nested=nested)


def _repeats_last_run(finding: Finding, past: Recurrence, now: float) -> bool:
    """That run is listed itself if it has failed for this namespace, and with this namespace's cause."""
    if says_runs_are_overdue(finding):
        due = past.timetable and past.timetable.after(past.runs[0].start)
        return bool(due and due > now and past.last_outcome == "partial")
    return finding.evidence.reason == "LastRunFailed"

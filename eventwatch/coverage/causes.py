"""Picks from a run's diagnosis the cause that bears on one claim."""

from collections.abc import Iterator

from eventwatch.coverage.model import ClaimRun, Protector
from eventwatch.diagnosis.monitor import Monitor
from eventwatch.diagnosis.observation import walk
from eventwatch.diagnosis.state import says_runs_are_overdue
from eventwatch.explain.explanation import Explanation, explanation_of
from eventwatch.explain.words import message_of
from eventwatch.model.evidence import Finding

_OF_THE_SCHEDULE = ("Overdue", "LastRunFailed")


class Causes:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._by_run: dict[str, dict[str, Finding]] = {}

    def of_run(self, entry: ClaimRun) -> tuple[str, str]:
        """The cause that is about this claim, and the one that is about the run as a whole. Either may be empty."""
        uid = entry.run.obj.metadata.uid
        if uid not in self._by_run:
            self._by_run[uid] = dict(reversed(list(self._attributed(entry))))
        found = self._by_run[uid]
        own = next((found[worker] for worker in entry.workers if worker and worker in found), None)
        return message_of(own) if own else "", message_of(found[""]) if "" in found else ""

    def of_schedule(self, protector: Protector) -> str:
        """Why it makes no runs, if it is overdue or invalid."""
        explanation = self._explanation(protector.obj.metadata.uid)
        runs_on_time = bool(protector.recurrence and protector.recurrence.timetable)
        for finding in explanation.findings if explanation else ():
            reason, about_it = finding.evidence.reason, finding.place.ref == protector.ref
            keeps_it_idle = finding.evidence.type == "check" or not (runs_on_time or reason in _OF_THE_SCHEDULE)
            if says_runs_are_overdue(finding) or (about_it and keeps_it_idle):
                return message_of(finding)
        return ""

    def _explanation(self, uid: str) -> Explanation | None:
        owner = self._monitor.owners.get(uid)
        return explanation_of(owner, checks=False) if owner else None

    def _attributed(self, entry: ClaimRun) -> Iterator[tuple[str, Finding]]:
        """Each finding, the likeliest cause first, with the worker that it is about, or '' for the whole run."""
        run = entry.run
        if not (explanation := self._explanation(run.obj.metadata.uid)):
            return
        workers: dict[str, list[str]] = {}
        for node in explanation.diagnosis.tree:
            if (worker := node.place.uid) and worker in run.workers:
                below = explanation.nested[worker].family() if worker in explanation.nested else ()
                for uid in (*(each.place.uid for each in walk([node])), *(e.diagnosis.operation.uid for e in below)):
                    workers.setdefault(uid, []).append(worker)
        for its, finding in explanation.causes():
            if about := workers.get(its.diagnosis.operation.uid) or workers.get(finding.place.uid):
                yield from ((worker, finding) for worker in about)
            elif finding.evidence.reason in _OF_THE_SCHEDULE:
                continue
            elif run.outcome or ((finding.root_cause or not workers) and not finding.place.skipped):
                yield "", finding

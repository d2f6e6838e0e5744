"""What has been said about one subject, so that only changes are said again."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

import msgspec

from eventwatch.diagnosis.crowds import first_few
from eventwatch.diagnosis.state import Diagnosis, Operation, OperationState
from eventwatch.model.evidence import Finding, Resolution
from eventwatch.model.text import substance

FindingState = Literal["open", "ongoing", "resolved", "failed"]
_MOST_REMEMBERED = 64


class Change(msgspec.Struct, frozen=True):
    """One line to print. Without a finding it is a change of phase; without an operation, blindness."""

    operation: Operation | None
    finding: Finding | None = None
    state: FindingState | None = None
    resolution: Resolution | None = None


class _Entry(msgspec.Struct):
    finding: Finding
    printed_at: float
    said: list[int] = []
    longest: int = 0
    message: str = ""
    """The one that was printed last."""

    def has_news(self) -> bool:
        earlier = self.finding.evidence.earlier
        # An event that arrives out of order is news only if it may be the telling one.
        late = len(earlier) > self.longest and hash(substance(earlier)) not in self.said
        if self.finding.evidence.message == self.message:
            # A second source has come to say what the line says already.
            self.said += [hash(part) for part in self.finding.gist if hash(part) not in self.said]
        return late or any(hash(part) not in self.said for part in self.finding.gist)

    def note_printed(self, now: float) -> None:
        evidence = self.finding.evidence
        parts = [*self.finding.gist, *([substance(evidence.earlier)] if evidence.earlier else [])]
        self.said = list(dict.fromkeys([*self.said, *map(hash, parts)]))[-_MOST_REMEMBERED:]
        self.longest = max(self.longest, len(evidence.message), len(evidence.earlier))
        self.printed_at, self.message = now, evidence.message


class Ledger:
    __slots__ = ("_entries", "_phase", "_remind_every")

    def __init__(self, remind_every: float) -> None:
        self._remind_every = remind_every
        self._entries: dict[str, _Entry] = {}
        self._phase: str | None = None

    @property
    def open(self) -> list[Finding]:
        return [entry.finding for entry in self._entries.values()]

    @property
    def next_reminder(self) -> float | None:
        return min((entry.printed_at + self._remind_every for entry in self._entries.values()), default=None)

    def update(self, diagnosis: Diagnosis, now: float) -> list[Change]:
        operation, state = diagnosis.operation, diagnosis.state
        changes = list(self._progress(diagnosis))
        if state is not OperationState.FAILED:
            remind = state is not OperationState.FAILING
            return changes + self.diff(operation, self._few(diagnosis), diagnosis.ended, now, remind=remind)
        if not diagnosis.concluded:
            return changes
        causes = self._few(diagnosis)
        for finding in causes:
            self._entries.pop(finding.id, None)
        changes += self.diff(operation, [], diagnosis.ended, now)
        return changes + [Change(operation, finding, "failed") for finding in causes]

    def remind(self, last: Diagnosis | None, now: float) -> list[Change]:
        """For an owner of which nothing new is known: what is open stands, and its reminders go on."""
        if not last or last.state is OperationState.FAILED:
            return []
        return self.diff(last.operation, self._few(last), {}, now)

    def _few(self, diagnosis: Diagnosis) -> list[Finding]:
        return first_few(diagnosis.findings, diagnosis.operation.uid, self._entries.keys())

    def _progress(self, diagnosis: Diagnosis) -> Iterator[Change]:
        # At start-up the phase is not dated until all has loaded.
        phase = diagnosis.operation.phase if diagnosis.history.caches_synced else None
        running = diagnosis.state is OperationState.ACTIVE
        if phase and phase.name != self._phase and (running or self._phase):
            yield Change(diagnosis.operation)
        if phase:
            self._phase = phase.name if running else None

    def diff(
        self,
        operation: Operation | None,
        findings: Iterable[Finding],
        ended: Mapping[str, Resolution],
        now: float,
        *,
        remind: bool = True,
    ) -> list[Change]:
        standing = {finding.id: finding for finding in findings}
        changes = [
            Change(operation, self._entries.pop(id_).finding, "resolved", ended.get(id_, "movedOn"))
            for id_ in list(self._entries)
            if id_ not in standing
        ]
        for id_, finding in standing.items():
            state: FindingState = "ongoing" if id_ in self._entries else "open"
            entry = self._entries.setdefault(id_, _Entry(finding, now))
            entry.finding = finding
            if entry.has_news() or (remind and now >= entry.printed_at + self._remind_every):
                entry.note_printed(now)
                changes.append(Change(operation, finding, state))
        return changes

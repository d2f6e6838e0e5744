"""An operation's parts, such as its VMs or volumes, each with the findings about it. No I/O."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from eventwatch.diagnosis.observation import Part, walk
from eventwatch.diagnosis.state import OperationState
from eventwatch.explain.explanation import Explanation
from eventwatch.model.evidence import Finding
from eventwatch.model.objects import Ref
from eventwatch.model.text import counted, in_prose, names_all, plural, substance

STATES = ("done", "failed", "stuck", "running", "paused", "queued", "canceled")
_UNFINISHED = ("running", "paused", "queued")


class PartStatus(NamedTuple):
    part: Part
    state: str
    """The part's own, or `stuck`."""
    word: str
    """The state for a person: `copying` in place of `running`."""
    findings: list[Finding]
    """Causes first."""


class Parts:
    def __init__(self, explanation: Explanation) -> None:
        self.noun = explanation.noun
        by_id = _parts_by_finding(explanation)
        findings: dict[str, list[Finding]] = {}
        self._by_cause: dict[str, dict[str, None]] = {}
        for _, finding in explanation.causes() if by_id else ():
            for name in by_id.get(finding.id, ()):
                findings.setdefault(name, []).append(finding)
                self._by_cause.setdefault(finding.cause_id or finding.id, {})[name] = None
        self._by_id = by_id
        self._order = {part.name: number for number, part in enumerate(explanation.diagnosis.parts)}
        # An owner below, such as MTC's DirectVolumeMigration, may know more of the same parts.
        below = {part.name: part for each in explanation.nested.values() for part in each.diagnosis.parts}
        self.statuses = [
            _status(_joined(part, below.get(part.name)), findings.get(part.name, []), explanation.diagnosis.state)
            for part in explanation.diagnosis.parts
        ]

    @property
    def several(self) -> bool:
        return len(self.statuses) > 1

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter(status.state for status in self.statuses)
        return {"total": len(self.statuses)} | {state: counts[state] for state in STATES}

    @property
    def tally(self) -> str:
        """Such as `40 VMs: 18 done, 3 failed, 19 queued`. Empty unless there are several."""
        return f"{counted(len(self.statuses), self.noun)}: {in_words(self.statuses)}" if self.several else ""

    def of_finding(self, finding: Finding) -> list[str]:
        return list(self._by_id.get(finding.id, ()))

    def with_cause_of(self, finding: Finding) -> list[str]:
        """All the parts that suffer from the same cause."""
        return sorted(self._by_cause.get(finding.cause_id or finding.id, ()), key=self._order.__getitem__)

    def named(self, names: list[str]) -> str:
        """Such as `VMs app-18, app-19 and app-20`."""
        ordered = sorted(names, key=self._order.__getitem__)
        return f"{plural(self.noun, len(names))} {in_prose(ordered)}" if names else ""

    def affected_by(self, finding: Finding) -> str:
        """The parts that share its cause, in words. Empty if its message names them all, or there is only one part."""
        names = self.with_cause_of(finding)
        return self.named(names) if self.several and not names_all(finding.evidence.message, names) else ""

    def likeness(self, finding: Finding) -> tuple[str, str]:
        """Equal for findings that say the same of different parts, so that one can be shown for all."""
        reason, message = finding.evidence.reason, finding.evidence.message
        if len(self._by_cause.get(finding.cause_id, ())) > 1:
            return reason, finding.cause_id
        for name in filter(None, (finding.place.ref.name, finding.place.part, *self.of_finding(finding))):
            message = message.replace(name, "")
        return reason, substance(message)


def in_words(statuses: Iterable[PartStatus]) -> str:
    counts = Counter((STATES.index(status.state), status.word) for status in statuses)
    ordered = sorted(counts.items(), key=lambda item: (item[0][0], -item[1]))
    return ", ".join(f"{count:,} {word}" for (_, word), count in ordered)


def _joined(part: Part, below: Part | None) -> Part:
    if not below:
        return part
    percent = below.percent if part.percent is None else part.percent
    return part._replace(start=part.start or below.start, end=part.end or below.end, percent=percent)


def _status(part: Part, findings: list[Finding], whole: OperationState) -> PartStatus:
    if findings and part.state in _UNFINISHED:
        state = "failed" if whole is OperationState.FAILED else "stuck"
        return PartStatus(part, state, state, findings)
    if whole in (OperationState.IDLE, OperationState.FAILED) and part.state in _UNFINISHED:
        return PartStatus(part, part.state, "not begun" if part.state == "queued" else "unfinished", findings)
    return PartStatus(part, part.state, (part.state == "running" and part.doing) or part.state, findings)


def _parts_by_finding(explanation: Explanation) -> dict[str, dict[str, None]]:
    found: dict[str, dict[str, None]] = {}
    if known := {part.name for part in explanation.diagnosis.parts}:
        for finding, name in _links(explanation):
            if name in known:
                found.setdefault(finding.id, {})[name] = None
    return found


def _links(explanation: Explanation) -> Iterator[tuple[Finding, str]]:
    """Each finding with a part that it may be about."""
    diagnosis = explanation.diagnosis
    by_ref: dict[Ref, list[Finding]] = {}
    for finding in explanation.findings:
        place = finding.place
        if place.is_awaited:
            by_ref.setdefault(place.ref, []).append(finding)
        if place.part:
            yield finding, place.part
        elif place.ref == diagnosis.operation.owner and finding.evidence.type == "stall":
            yield from ((finding, name) for name in _in_the_phase(explanation))
    # One finding on a Node is about every part that has a pod there.
    tops = [*diagnosis.tree, *(node for node in walk(diagnosis.tree) if node.place.completion_index)]
    for top in tops:
        if name := top.place.part or top.place.completion_index:
            for node in walk([top]):
                yield from ((finding, name) for finding in by_ref.get(node.place.ref, ()) if not top.gone)
                if nested := explanation.nested.get(node.place.uid):
                    yield from ((finding, name) for _, finding in nested.causes())
    yield from ((f, f.place.completion_index) for f in explanation.findings if f.place.completion_index)
    for nested in explanation.nested.values():
        yield from _links(nested) if nested.diagnosis.parts else ()


def _in_the_phase(explanation: Explanation) -> list[str]:
    """When the operation's phase stands still, so do the parts that are at that step."""
    phase = explanation.diagnosis.operation.phase
    under_way = (part for part in explanation.diagnosis.parts if part.state in ("running", "paused"))
    return [part.name for part in under_way if phase and part.step in ("", phase.name)]

"""One owner's diagnosis, joined with those of the owners that it waits on. No I/O, and no rules about faults."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from eventwatch.diagnosis.identity import make_finding
from eventwatch.diagnosis.monitor import MonitoredOwner
from eventwatch.diagnosis.state import Diagnosis, OperationState
from eventwatch.explain.doubt import conventional_verdict, reports_error
from eventwatch.explain.pace import Pace
from eventwatch.kinds.rules import POD
from eventwatch.model.evidence import LAST_RUN_FAILED, Finding, Rank
from eventwatch.model.objects import Obj
from eventwatch.profiles.conventional import ConventionalProfile


@dataclass
class Explanation:
    owner: Obj
    diagnosis: Diagnosis
    findings: list[Finding]
    pending: list[Finding]
    """What healthy runs have too, and has not lasted long enough to be a finding."""
    notes: list[tuple[Finding, str]]
    """Evidence that opens no finding, each with the reason why not."""
    nested: "dict[str, Explanation]" = field(default_factory=dict)
    """The owners that it waits on, by uid."""
    doubt: str = ""
    """Why it gets no all-clear, though everything could be read."""
    is_run: bool = True
    """False for what is meant to stay, such as a claim or a Deployment: it neither runs nor succeeds."""
    noun: str = "part"
    """What its profile calls one of its parts."""
    paces: dict[str, Pace] = field(default_factory=dict)
    """Of what has been seen to move, by the part's name. The empty name is the whole."""

    @property
    def measured(self) -> "Explanation":
        """Itself, or if it shows no progress, the one owner below that copies its parts and does."""
        below = [each for each in self.nested.values() if each.diagnosis.parts and each.diagnosis.percent is not None]
        is_left_to_it = self.diagnosis.percent is None and self.diagnosis.parts and len(below) == 1
        return below[0] if is_left_to_it and below[0].diagnosis.state is OperationState.ACTIVE else self

    def pace_of(self, part: str) -> Pace | None:
        return next(filter(None, (each.paces.get(part) for each in self.family())), None)

    def family(self) -> "Iterator[Explanation]":
        """The deepest first."""
        for below in self.nested.values():
            yield from below.family()
        yield self

    def causes(self) -> "list[Cause]":
        """Its findings and those of the owners below: root causes first, the deepest of them first."""
        causes = {finding.id: Cause(each, finding) for each in self.family() for finding in each.findings}
        return sorted(
            causes.values(), key=lambda c: (not c.finding.root_cause, c.finding.evidence.rank >= Rank.WAITING)
        )

    def suspicions(self) -> "list[Cause]":
        return list({f.id: Cause(each, f) for each in self.family() for f in each.pending}.values())

    @property
    def complete(self) -> bool:
        return not self.doubt and all(each.diagnosis.complete for each in self.family())

    @property
    def verdict(self) -> str:
        state = self.diagnosis.state
        if state is OperationState.FAILED:
            return "failed"
        if state is OperationState.DELETED:
            return "deleted"
        if self.findings and all(finding.evidence.reason == LAST_RUN_FAILED for finding in self.findings):
            return "failed"
        if causes := self.causes():
            blocking = any(each.diagnosis.findings or finding.evidence.type != "check" for each, finding in causes)
            return "stuck" if blocking else "misconfigured"
        if not self.complete:
            return "unknown"
        return "idle" if state is OperationState.IDLE else "running"


class Cause(NamedTuple):
    explanation: Explanation
    finding: Finding


def _notes(diagnosis: Diagnosis) -> list[tuple[Finding, str]]:
    newest_first = sorted(diagnosis.notes, key=lambda note: -(note.evidence.observed or 0))
    return [(make_finding("", note.evidence, note.place), note.why) for note in newest_first]


def explanation_of(
    owner: MonitoredOwner, *, checks: bool, above: tuple[MonitoredOwner, ...] = ()
) -> Explanation | None:
    """With `checks`, those that would spoil an idle owner's next run count too. None if it could not be diagnosed."""
    if not (diagnosis := owner.diagnosis):
        return None
    findings = {finding.id: finding for finding in diagnosis.findings}
    if checks and owner.profile.spec.recurring:
        failing = (c for c in diagnosis.checks if c.id in diagnosis.lasting_checks or not c.evidence.wait)
        findings |= {check.id: check for check in failing if check.id not in findings}
    verdict = conventional_verdict(owner)
    if checks and not findings and reports_error(owner):
        # Patience keeps a passing error from paging anybody. Whoever names the object is looking already.
        own = (f for f in diagnosis.pending if f.place.uid == diagnosis.operation.uid and f.evidence.type == "status")
        findings = {finding.id: finding for finding in own}
    waiting = [f for f in diagnosis.pending if f.evidence.wait and f.evidence.type != "stall" and not findings]
    explanation = Explanation(owner.obj, diagnosis, list(findings.values()), waiting, _notes(diagnosis))
    if parts := owner.profile.spec.parts:
        explanation.noun = parts.noun
    explanation.is_run = not owner.profile.spec.service
    if isinstance(owner.profile, ConventionalProfile):
        explanation.is_run = verdict.state != "ready" if verdict else owner.obj.type == POD
    for child, role in owner.related.items():
        is_below = role == "child" and child not in above
        if is_below and (nested := explanation_of(child, checks=checks, above=(*above, owner))):
            explanation.nested[child.obj.metadata.uid] = nested
    return explanation

"""One owner's diagnosis, joined with those of the owners that it waits on. No I/O, and no rules about faults."""

import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from eventwatch.diagnosis.diagnose import diagnose
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Diagnosis, Memory, OperationState
from eventwatch.diagnosis.tree import walk
from eventwatch.model.evidence import Finding, Wait
from eventwatch.model.objects import Obj
from eventwatch.model.view import View
from eventwatch.profiles.compiler import OwnerProfile


@dataclass
class Case:
    diagnosis: Diagnosis
    findings: list[Finding]
    pending: list[Finding]
    """What healthy runs have too, and has not lasted long enough to be a finding."""
    nested: "dict[str, Case]" = field(default_factory=dict)
    """The owners that it waits on, by uid."""

    def family(self) -> "Iterator[Case]":
        """The deepest first."""
        for case in self.nested.values():
            yield from case.family()
        yield self

    def causes(self) -> "list[Cause]":
        """Its findings and those of the owners below, the deepest cause first and mere waiting last."""
        causes = {finding.id: Cause(case, finding) for case in self.family() for finding in case.findings}
        return sorted(causes.values(), key=lambda cause: _only_waiting(cause.finding))

    def suspicions(self) -> "list[Cause]":
        return list({f.id: Cause(case, f) for case in self.family() for f in case.pending}.values())

    @property
    def complete(self) -> bool:
        return all(case.diagnosis.complete for case in self.family())

    @property
    def verdict(self) -> str:
        state = self.diagnosis.state
        if state is OperationState.FAILED:
            return "failed"
        if causes := self.causes():
            blocking = any(cause.case.diagnosis.findings for cause in causes)
            return "stuck" if blocking else "misconfigured"
        if not self.complete:
            return "unknown"
        return "idle" if state is OperationState.IDLE else "running"


class Cause(NamedTuple):
    case: Case
    finding: Finding


def _only_waiting(finding: Finding) -> bool:
    return finding.evidence.type == "stall" or finding.evidence.wait is Wait.STALL


def examine(
    owner: Obj, profile: OwnerProfile, view: View, now: float, settings: Settings, above: tuple[str, ...] = ()
) -> Case:
    # An owner that runs once and has finished has no next run for a check to spoil.
    own_settings = settings if profile.spec.recurring else dataclasses.replace(settings, check_idle=False)
    diagnosis = diagnose(owner, profile, view, Memory(), now, own_settings)
    findings = {finding.id: finding for finding in diagnosis.findings}
    if own_settings.check_idle:
        findings |= {c.id: c for c in diagnosis.checks if c.id not in findings and (c.due or not c.evidence.wait)}
    waiting = [f for f in diagnosis.memory.findings.values() if f.id not in findings and f.evidence.type != "stall"]
    case = Case(diagnosis, list(findings.values()), [f for f in waiting if f.evidence.wait and not findings])

    above = (*above, owner.metadata.uid)
    for node in walk(diagnosis.tree):
        if node.delegated and node.obj and node.place.uid not in above and (its := settings.profile_for(node.obj)):
            # However long ago it failed, it is still what this one waits on.
            below = dataclasses.replace(settings, lookback=math.inf)
            case.nested[node.place.uid] = examine(node.obj, its, view, now, below, above)
    return case

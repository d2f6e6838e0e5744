"""What an operation has failed of: what shows now, and what was seen before the operator cleaned it up."""

import math

from msgspec.structs import replace

from eventwatch.diagnosis.identity import make_finding
from eventwatch.diagnosis.observation import Successes
from eventwatch.diagnosis.settings import LAG
from eventwatch.diagnosis.state import Diagnosis, OperationState, OwnersFinding
from eventwatch.diagnosis.tracking.causes import Causes
from eventwatch.diagnosis.tracking.judge import Weighed
from eventwatch.diagnosis.tracking.moment import Moment
from eventwatch.diagnosis.tracking.operators import operator_findings
from eventwatch.diagnosis.tracking.running import StepResult, first_cause
from eventwatch.diagnosis.tracking.stalls import quoted
from eventwatch.diagnosis.tracking.timers import Timer, TimerKind
from eventwatch.kinds.registry import DELETION_HELD
from eventwatch.model.evidence import Evidence, Finding, Rank, Resolution


def step(moment: Moment, weighed: Weighed, before: Diagnosis, deleted: bool) -> tuple[OperationState, StepResult]:
    history, observation = moment.history, moment.observation
    seen_live = history.settled and before.state is not OperationState.FAILED
    lagging = seen_live and not moment.timers.lasted(Timer(TimerKind.FAILURE), LAG)
    concluded = _conclude(moment, weighed)
    failing_below = any(peer.state is OperationState.FAILING for peer in moment.related("child"))
    if deleted or not (lagging or observation.loading or moment.awaits_peers or failing_below):
        return OperationState.FAILED, concluded
    # Until then nothing opens or ends. But what shows now is kept, in case it is cleaned up meanwhile.
    lost = {**history.lost, **{id_: (math.inf, finding) for id_, finding in _showing(weighed).items()}}
    same_operation = history is before.history
    standing = before.findings if same_operation else []
    # An old failure that is only now looked into has not failed anew.
    state = before.state if same_operation and before.state is OperationState.FAILED else OperationState.FAILING
    return state, StepResult(dict(history.findings), standing, {}, lost, None, concluded.examine_operator)


def _showing(weighed: Weighed) -> dict[str, Finding]:
    return {id_: holds.finding for id_, holds in weighed.holding.items() if holds.due and id_ not in weighed.quiet}


def _conclude(moment: Moment, weighed: Weighed) -> StepResult:
    history, observation = moment.history, moment.observation
    reported = {id_ for id_, tracked in history.findings.items() if tracked.reported}
    found = _remembered(moment, reported) | _showing(weighed)
    found |= {id_: holds.finding for id_, holds in weighed.holding.items() if id_ in reported}
    children = sorted(moment.related("child"), key=lambda peer: peer.state is not OperationState.FAILED)
    below = [peer.cause for peer in children if peer.cause and peer.state is not OperationState.IDLE]

    ranks = {finding.evidence.rank for finding in found.values()}
    unexplained = not below and not any(rank < Rank.OPERATOR or rank is Rank.EXIT_CODE for rank in ranks)
    if unexplained:
        found |= {finding.id: finding for finding in operator_findings(moment, None)}
    elif ranks - {Rank.UNRECOGNIZED, Rank.ADVICE}:
        # A Warning that merely came at the same time adds nothing to a known cause.
        vague = (Rank.UNRECOGNIZED, Rank.ADVICE)
        found = {id_: f for id_, f in found.items() if id_ in reported or f.evidence.rank not in vague}
    causes = Causes(found.values(), moment.waits)
    kept = [f for f in found.values() if f.id in reported or not causes.is_redundant(f, reported)]
    kept = [_with_cause(finding, below) for finding in kept] or [_no_cause(moment, below)]
    findings = Causes(kept, moment.waits, (cause.finding for cause in below)).ordered()
    recovered: dict[str, Resolution] = dict.fromkeys(
        sorted(reported - {finding.id for finding in findings}), "recovered"
    )
    examine = unexplained and bool(observation.profile.spec.operator)
    return StepResult({}, findings, recovered, {}, first_cause(moment, findings, below), examine)


def _remembered(moment: Moment, reported: set[str]) -> dict[str, Finding]:
    history, nodes = moment.history, moment.waits.by_uid
    successes = Successes(nodes.values())
    remembered = {id_: finding for id_, (_, finding) in history.lost.items()}
    remembered |= {id_: tracked.finding for id_, tracked in history.findings.items()}

    def may_be_cause(finding: Finding) -> bool:
        evidence, node = finding.evidence, nodes.get(finding.place.uid)
        if finding.id in reported or history.lost.get(finding.id, (0,))[0] == math.inf:
            return True
        is_gone = bool(finding.place.root) and (not node or node.gone)
        return is_gone and evidence.rank not in (Rank.CHECK, Rank.WAITING) and evidence.reason != DELETION_HELD

    return {
        id_: finding
        for id_, finding in remembered.items()
        if may_be_cause(finding) and not successes.overcome(finding.evidence, finding.place)
    }


def _with_cause(finding: Finding, below: list[OwnersFinding]) -> Finding:
    """A line that would only point at another owner's says what that one has failed of."""
    if not (finding.evidence.pointer and below):
        return finding
    message = f"{finding.evidence.message} {_of_child(below[0])}"
    return replace(finding, evidence=replace(finding.evidence, message=message))


def _of_child(cause: OwnersFinding) -> str:
    return f"{'' if cause.owner == cause.finding.place.ref else f'{cause.owner} has '}{quoted(cause)}"


def _no_cause(moment: Moment, below: list[OwnersFinding]) -> Finding:
    observation = moment.observation
    what = f"The {observation.owner.ref.kind.name} has {'partly ' if observation.outcome == 'partial' else ''}failed"
    why = (
        "eventwatch cannot read all that might"
        if observation.unreadable_sources
        else "neither its status nor its objects"
    )
    message = f"{what}. {_of_child(below[0])}" if below else f"{what}, and {why} say why."
    evidence = Evidence("status", "OperationFailed", message, tells=Rank.SUMMARY)
    return make_finding(moment.identify(evidence, observation.owner), evidence, observation.owner)

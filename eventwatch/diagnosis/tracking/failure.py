"""What an operation has failed of: what shows now, and what was seen before the operator cleaned it up."""

import re
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from eventwatch.diagnosis.identity import make_finding
from eventwatch.diagnosis.state import Diagnosis, OperationState, OwnersFinding
from eventwatch.diagnosis.tracking.causes import Causes, first_cause
from eventwatch.diagnosis.tracking.context import Step, TrackContext
from eventwatch.diagnosis.tracking.last_run import failed_again
from eventwatch.diagnosis.tracking.lifecycle import Fatal, Over, TrackedFinding, advance
from eventwatch.diagnosis.tracking.operators import causes_of_failure
from eventwatch.diagnosis.tracking.reporting import failure_causes
from eventwatch.diagnosis.tracking.timers import Timer, TimerKind
from eventwatch.diagnosis.tracking.weighing import Weighed
from eventwatch.model.evidence import LAST_RUN_FAILED, Fault, Finding, Misconfiguration, Rank
from eventwatch.model.timeouts import BEFORE_FAILURE, LAG, WARNING_LIFE

_MOST_DELETED = 20


def step(context: TrackContext, weighed: Weighed, before: Diagnosis, deleted: bool) -> Step:
    history, now = context.history, context.now
    showing = {
        id_: holds.finding
        for id_, holds in weighed.holding.items()
        if context.is_open(id_) or (holds.due_at <= now and id_ not in weighed.quiet)
    }
    seen_live = history.caches_synced and before.state is not OperationState.FAILED
    report_at = context.timers.since(Timer(TimerKind.FAILURE)) + LAG if seen_live else 0
    failing_below = any(peer.state is OperationState.FAILING for peer in context.related("child"))
    if deleted or not (now < report_at or context.observation.loading or context.awaits_peers or failing_below):
        return _conclude(context, _remembered(context) | showing)
    # Until then nothing opens or ends. But what shows now is kept, in case it is cleaned up meanwhile.
    same_operation = history is before.history
    # An old failure that is only now looked into has not failed anew.
    state = before.state if same_operation and before.state is OperationState.FAILED else OperationState.FAILING
    findings, kept = before.findings if same_operation else [], {**history.failure_evidence, **showing}
    return Step(state, dict(history.findings), findings, deadlines=[report_at], failure_evidence=kept)


def _conclude(context: TrackContext, found: dict[str, Finding]) -> Step:
    below = context.waits.causes_below()
    earlier = {id_: finding for id_, finding in found.items() if not _began_after_the_failure(context, finding)}
    if below or any(finding.evidence.rank <= Rank.EXIT_CODE for finding in earlier.values()):
        found = {id_: f for id_, f in found.items() if id_ in earlier or _is_blamed(f, earlier.values())}
    ranks = (finding.evidence.rank for finding in found.values())
    explained = bool(below) or any(rank < Rank.OPERATOR or rank is Rank.EXIT_CODE for rank in ranks)
    if not explained:
        found |= causes_of_failure(context)
    causes = [_with_cause(finding, below) for finding in failure_causes(context, found, explained=explained)]
    findings = Causes(causes or [_no_cause(context, below)], context.waits, below).ordered(context)
    findings += failed_again(context, findings[0])
    before = context.history.findings
    tracked = {id_: advance(before[id_], Over("recovered"), context.now) for id_ in sorted(before)}
    tracked |= {finding.id: advance(before.get(finding.id), Fatal(finding), context.now) for finding in findings}
    return Step(OperationState.FAILED, tracked, findings, first_cause(context.observation.owner.ref, findings, below))


def _began_after_the_failure(context: TrackContext, finding: Finding) -> bool:
    """What is wrong now, and is not known to have been then, did not cause a failure that has its own error."""
    evidence, is_of_owner = finding.evidence, finding.place.uid == context.observation.owner.uid
    began = min(evidence.since or context.now, context.first_seen(finding.id))
    is_state = isinstance(evidence, Fault) and bool(evidence.wait) and not is_of_owner
    return is_state and began > (context.timing.failed_at or 0) + BEFORE_FAILURE


def _is_blamed(finding: Finding, errors: Iterable[Finding]) -> bool:
    """The failure's own error names its object, which shows that the object was at fault by then."""
    ref = finding.place.ref
    mention = re.compile(rf'{ref.kind.name} "?(?:{re.escape(ref.namespace)}/)?{re.escape(ref.name)}(?![\w-])')
    return any(mention.search(error.evidence.message) for error in errors)


def recently_deleted(context: TrackContext, tracked: Mapping[str, TrackedFinding]) -> dict[str, tuple[float, Finding]]:
    """The findings whose objects were deleted, and when. The operation may yet fail of them."""
    now, deleted = context.now, dict(context.history.deleted)
    if context.timing.failed_at is not None:
        return deleted
    deleted |= {id_: (now, each.finding) for id_, each in tracked.items() if each.resolution == "deleted"}
    nodes = context.waits.by_uid.values() if deleted else ()
    healthy = {node.place.dedup_key for node in nodes if node.health.ok and not node.children}
    fresh = [
        (id_, (time, finding))
        for id_, (time, finding) in deleted.items()
        if time > now - WARNING_LIFE and finding.place.dedup_key not in healthy
        if id_ not in tracked or tracked[id_].has_ended
    ]
    return dict(fresh[-_MOST_DELETED:])


def _remembered(context: TrackContext) -> dict[str, Finding]:
    history, waits = context.history, context.waits
    remembered = {id_: finding for id_, (_, finding) in history.deleted.items()} | dict(history.failure_evidence)
    remembered |= {id_: tracked.finding for id_, tracked in history.findings.items()}
    remembered = {id_: each for id_, each in remembered.items() if each.evidence.reason != LAST_RUN_FAILED}

    def may_be_cause(finding: Finding) -> bool:
        evidence, node = finding.evidence, waits.by_uid.get(finding.place.uid)
        if context.is_open(finding.id) or finding.id in history.failure_evidence:
            return True
        is_gone = finding.place.is_awaited and (not node or node.gone)
        return is_gone and evidence.rank is not Rank.WAITING and not isinstance(evidence, Misconfiguration)

    return {
        id_: finding
        for id_, finding in remembered.items()
        if may_be_cause(finding) and not waits.successes.overcome(finding.evidence, finding.place)
    }


def _with_cause(finding: Finding, below: list[OwnersFinding]) -> Finding:
    """A line that would only point at another owner's says what that one has failed of."""
    if not (finding.evidence.pointer and below):
        return finding
    message = finding.evidence.message
    message += ("\n" if "\n" in message else " ") + _of_child(below[0])
    return replace(finding, evidence=replace(finding.evidence, message=message))


def _of_child(cause: OwnersFinding) -> str:
    return f"{'' if cause.owner == cause.finding.place.ref else f'{cause.owner} has '}{cause.quoted}"


def _no_cause(context: TrackContext, below: list[OwnersFinding]) -> Finding:
    observation = context.observation
    what = f"The {observation.owner.ref.kind.name} has {'partly ' if observation.outcome == 'partial' else ''}failed"
    if below:
        message = f"{what}. {_of_child(below[0])}"
    elif observation.unreadable_sources:
        message = f"{what}. eventwatch cannot read some of the objects that might say why."
    else:
        message = f"{what}, and neither its status nor its objects say why."
    evidence = Fault("OperationFailed", message, rank=Rank.SUMMARY, hint="" if below else observation.log_hint)
    return make_finding(context.identify(evidence, observation.owner), evidence, observation.owner)

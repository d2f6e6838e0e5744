"""One step for an owner that has not failed: each finding is advanced, and then the causes are linked."""

from eventwatch.diagnosis.state import OperationState
from eventwatch.diagnosis.tracking.causes import Causes, first_cause
from eventwatch.diagnosis.tracking.context import Step, TrackContext
from eventwatch.diagnosis.tracking.endings import endings
from eventwatch.diagnosis.tracking.lifecycle import Origin, advance
from eventwatch.diagnosis.tracking.reporting import decide
from eventwatch.diagnosis.tracking.weighing import Weighed
from eventwatch.model.evidence import LAST_RUN_FAILED


def step(context: TrackContext, weighed: Weighed) -> Step:
    observation, before, now = context.observation, context.history.findings, context.now
    # A finding that outlives its evidence still explains the wait, so those are advanced first.
    absent = [id_ for id_, old in before.items() if old.origin is Origin.EVIDENCE and id_ not in weighed.holding]
    tracked = {id_: advance(before[id_], end, now) for id_, end in endings(context, absent, weighed.holding)}
    decision = decide(context, weighed, [each.finding for each in tracked.values() if each.is_open])
    tracked |= {id_: advance(before.get(id_), holds, now) for id_, holds in decision.holding.items()}
    absent = [id_ for id_ in before if id_ not in tracked]
    tracked |= {id_: advance(before[id_], end, now) for id_, end in endings(context, absent, decision.holding)}

    below = [*context.waits.causes_below(), *decision.elsewhere]
    findings = Causes((each.finding for each in tracked.values() if each.is_open), context.waits, below).ordered(
        context
    )
    # That the last run has failed does not hold up the one that is under way.
    present = [f for f in findings if observation.state == "idle" or f.evidence.reason != LAST_RUN_FAILED]
    cause = first_cause(observation.owner.ref, present, below) or context.stuck_child
    return Step(OperationState(observation.state or ""), tracked, findings, cause, decision.deadlines, decision.stalled)

"""LastRunFailed: the failure of a schedule's newest run stands until a later run succeeds."""

import math

from msgspec.structs import replace

from eventwatch.diagnosis.identity import identify, make_finding
from eventwatch.diagnosis.observation import Observation, Recurrence
from eventwatch.diagnosis.state import Diagnosis, FailedRun, OperationState
from eventwatch.diagnosis.tracking.context import TrackContext
from eventwatch.diagnosis.tracking.lifecycle import Holds, Origin
from eventwatch.model.evidence import LAST_RUN_FAILED, Fault, Finding, Rank
from eventwatch.model.timeouts import SETTLE
from eventwatch.model.times import format_duration, format_time

_IDENTITY = Fault(LAST_RUN_FAILED, "", rank=Rank.SUMMARY, dedup_key="schedule")


def is_its_own_run(observation: Observation) -> bool:
    """It recurs, and its own status shows each run."""
    spec = observation.profile.spec
    return spec.recurring and not (spec.runs or (spec.schedule and spec.schedule.last_run != ""))


def standing_failure(before: Diagnosis, observation: Observation) -> FailedRun | None:
    """The last failure of an owner that is its own run, from when it stops showing that until it has succeeded."""
    if not is_its_own_run(observation):
        return None
    failed, operation = before.history.failed_run, before.operation
    if before.state is OperationState.FAILED:
        time = before.end or before.history.run or (operation.phase.since if operation.phase else 0)
        failed = FailedRun(time, operation.outcome or "failed", before.cause)
    if not failed or observation.profile.spec.last_success != "":
        success = observation.recurrence and observation.recurrence.last_success
        return None if failed and success and success > failed.time else failed
    return None if observation.outcome == "succeeded" and (observation.end or math.inf) > failed.time else failed


def failed_again(context: TrackContext, cause: Finding) -> list[Finding]:
    """Another failure ends an open LastRunFailed as it does any finding: with a `failed` line, not a `resolved` one."""
    owner = context.observation.owner
    if not context.is_open(id_ := identify(owner.uid, None, _IDENTITY, owner)):
        return []
    evidence = replace(_IDENTITY, message="The run before this one had failed too.")
    return [replace(make_finding(id_, evidence, owner), root_cause=False, cause_id=cause.cause_id)]


def last_run_failed(context: TrackContext) -> dict[str, Holds]:
    recurrence, owner = context.observation.recurrence, context.observation.owner
    if not recurrence or recurrence.paused:
        return {}
    id_ = identify(owner.uid, None, _IDENTITY, owner)
    before = context.history.findings.get(id_)
    failure = _newest_failure(context, recurrence)
    # A run that has been deleted since takes its cause with it, and makes nothing good.
    if (
        before
        and before.is_open
        and not is_its_own_run(context.observation)
        and not _is_made_good(recurrence, before.since)
    ):
        began, _, has_cause = failure or (0, "", "")
        if began < before.since or (began <= before.since + SETTLE and not has_cause):
            return {id_: Holds(before.finding, before.since, 0, Origin.SCHEDULE)}
    if not failure:
        return {}
    since, message, cause_id = failure
    place = replace(owner, sources=("state", "recurrence"))
    finding = replace(make_finding(id_, replace(_IDENTITY, message=message, since=since), place), cause_id=cause_id)
    # That a run is gone rests on an absence.
    due_at = context.first_seen(id_) + SETTLE if recurrence.unkept_run and context.history.caches_synced else 0
    return {id_: Holds(finding, since, math.inf if context.observation.loading else due_at, Origin.SCHEDULE)}


def _is_made_good(recurrence: Recurrence, began: float) -> bool:
    return recurrence.last_outcome == "succeeded" and (recurrence.last_success or 0) > began


def _newest_failure(context: TrackContext, recurrence: Recurrence) -> tuple[float, str, str] | None:
    """When the run began, the message, and the id of its cause. None too while that cause is being looked for."""
    success = recurrence.last_success
    last = f"It last succeeded at {format_time(success)}." if success else "No success of it is on record."
    if failed := context.failed_run:
        what = f"Its last run {'partly ' if failed.outcome == 'partial' else ''}failed at {format_time(failed.time)}."
        cause = failed.cause
        return failed.time, f"{what} {last} {cause.quoted if cause else ''}", cause.finding.cause_id if cause else ""
    if recurrence.last_outcome in (None, "succeeded"):
        return None
    if began := recurrence.unkept_run:
        message = (
            f"Its last run, of {format_time(began)}, did not succeed, and has been deleted with its cause. {last} "
            "Keep failed runs, so that they can be examined."
        )
        return began, message, ""
    run = recurrence.last_ended
    if not run or run.outcome == "succeeded":
        return None
    peer = context.peers.get(run.uid)
    if run.uid in context.peers and not (peer and peer.state is OperationState.FAILED and peer.cause):
        return None
    ago = format_duration(max(0, context.now - (run.end or run.start)))
    what = f"Its last run, {run.ref}, {'partly ' if run.outcome == 'partial' else ''}failed {ago} ago."
    if not (peer and peer.cause):
        return run.start, f"{what} {last}", ""
    return run.start, f"{what} {last} {peer.cause.quoted}", peer.cause.finding.cause_id

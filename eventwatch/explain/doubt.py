"""When the lack of a finding is no all-clear: an outcome is not known, or the conventions do not tell."""

from eventwatch.diagnosis.monitor import MonitoredOwner
from eventwatch.diagnosis.observation import walk
from eventwatch.diagnosis.state import OperationState
from eventwatch.explain.kinds import qualified
from eventwatch.kinds.rules import POD, named
from eventwatch.kinds.storage import Content, Snapshot
from eventwatch.model.conventions import Verdict, verdict_of
from eventwatch.model.evidence import Level
from eventwatch.model.objects import Custom
from eventwatch.model.status_fields import next_field
from eventwatch.model.text import clean, cut
from eventwatch.model.times import format_duration, parse_time
from eventwatch.model.vocabulary import is_schedule
from eventwatch.profiles.conventional import ConventionalProfile


def conventional_verdict(owner: MonitoredOwner) -> Verdict | None:
    """None unless it is a custom resource with no profile."""
    is_guess = isinstance(owner.profile, ConventionalProfile) and isinstance(owner.obj, Custom)
    return verdict_of(owner.obj.plain()) if is_guess else None


def reports_error(owner: MonitoredOwner) -> bool:
    """It has no profile, and its own status holds an error. A write conflict is retried at once, and is none."""
    if not (isinstance(owner.profile, ConventionalProfile) and isinstance(owner.obj, Custom | Snapshot | Content)):
        return False
    verdict = verdict_of(owner.obj.plain())
    return verdict.state == "error" and "the object has been modified" not in verdict.message


def doubt_about(owner: MonitoredOwner, now: float, stall_after: float) -> str:
    """Why the lack of a finding does not show that all is well with it. Empty if it does."""
    verdict, diagnosis = conventional_verdict(owner), owner.diagnosis
    if diagnosis and (past := diagnosis.recurrence) and past.doubt and not past.paused:
        return f"{named(owner.obj)}: {past.doubt}"
    if verdict and verdict.state == "ready" and is_schedule(owner.obj.kind):
        due = next_field(owner.obj.plain().get("status", {})).text
        if (late := now - (parse_time(due) or now)) > stall_after:
            return f"{named(owner.obj)} says that its next run is due at {due}, {format_duration(late)} ago."
    if not (verdict and diagnosis and diagnosis.state is OperationState.ACTIVE and not diagnosis.cause):
        return ""
    advice = (
        f"eventwatch has no profile for its kind: `eventwatch profile init {qualified(owner.obj.type)}` starts one."
    )
    if verdict.state == "unknown":
        said = f" {cut(clean(verdict.message), 300).rstrip('.')}." if verdict.message else ""
        return f"There is no telling from its status how {named(owner.obj)} is doing.{said} {advice}"
    nodes = [node for node in walk(diagnosis.tree) if node.delegated or node.place.ref.kind == POD]
    at_work = any(node.delegated or node.health.level in (Level.HEALTHY, Level.WORKING) for node in nodes)
    lasted = now - diagnosis.operation.phase.since if diagnosis.operation.phase else 0
    if verdict.state == "running" and not at_work and lasted > stall_after:
        return (
            f"{named(owner.obj)} has said {cut(clean(verdict.reason), 100)} for {format_duration(lasted)}, and owns no "
            f"running pod that would show whether it moves. {advice}"
        )
    return ""

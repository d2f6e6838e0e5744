"""What an object of any kind says of itself, for a profile that knows no better."""

from eventwatch.kinds import workloads
from eventwatch.kinds.registry import KNOWN, from_plain, health_of
from eventwatch.model import conventions as convention
from eventwatch.model import status_fields
from eventwatch.model.evidence import Level
from eventwatch.model.objects import Json, Kind
from eventwatch.model.times import format_time
from eventwatch.model.vocabulary import moves_data
from eventwatch.profiles.functions.plain import Functions, dig

_STATES = {Level.DONE: "succeeded", Level.HEALTHY: "ready", Level.FAILED: "failed", Level.WORKING: "running"}


def conventions(obj: Json) -> Json:
    """Its `state` (see model/conventions.py), `phase`, `reason`, `message`, `since`, `start`, `end` and `movesData`."""
    kind = Kind(dig(obj, "apiVersion"), dig(obj, "kind"))
    said = _of_built_in(obj) if kind in KNOWN else _of_custom(obj)
    return said | {"movesData": moves_data(kind.name)}


def _of_built_in(obj: Json) -> Json:
    typed = from_plain(obj)
    health = health_of(typed)
    moment = typed.metadata.deletion_asked or health.since
    since, state = format_time(moment) if moment else "", _STATES.get(health.level, "waiting")
    phase = "Exists" if health.words == "exists" else health.words.partition(",")[0]
    phase = phase[:1].upper() + phase[1:]
    return {"state": state, "phase": phase, "reason": phase, "message": "", "since": since, "start": "", "end": since}


def _of_custom(obj: Json) -> Json:
    verdict, status = convention.verdict_of(obj), obj.get("status")
    status = status if isinstance(status, dict) else {}
    end = status_fields.end_field(status).text or verdict.since or convention.last_change(status)
    return verdict._asdict() | {
        "since": end if verdict.state in ("failed", "partial") else verdict.since,
        "phase": status_fields.phase_field(status).text or verdict.reason,
        "start": status_fields.start_field(status).text,
        "end": end,
    }


def rollout_wait(workload: Json) -> str:
    """What the rollout of a Deployment, StatefulSet or DaemonSet still waits for, or ''."""
    typed = from_plain(workload)
    return workloads.rollout_wait(typed) if isinstance(typed, workloads.Workload) else ""


FUNCTIONS: Functions = [conventions, rollout_wait]

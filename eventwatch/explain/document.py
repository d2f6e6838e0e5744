"""`-o json`. A finding has the keys of the daemon's line, so that one query works on both."""

import json

from eventwatch.diagnosis.ledger import Change, FindingState
from eventwatch.diagnosis.observation import AwaitedObject
from eventwatch.diagnosis.state import OperationState
from eventwatch.explain.answer import Survey
from eventwatch.explain.causes import SharedCause, shared_causes
from eventwatch.explain.explanation import Cause, Explanation
from eventwatch.explain.pace import Pace
from eventwatch.explain.parts import Parts, PartStatus
from eventwatch.model.evidence import Finding
from eventwatch.model.objects import Json
from eventwatch.model.text import clean
from eventwatch.model.times import format_time
from eventwatch.report.lines import line_of

_OF_THE_LINE = ("level", "ts", "time", "logger", "msg", "schemaVersion")


def document(survey: Survey, **more: object) -> str:
    operations = [_operation(explanation, survey.now) for explanation in survey.explanations]
    causes = [_cause(cause, survey.now) for cause in shared_causes(survey.explanations)]
    # json, not msgspec: all but ASCII is escaped, so that no character of a message can act on a terminal.
    whole = {"schemaVersion": 1, "causes": causes, "operations": operations, "unseen": survey.unseen}
    return json.dumps(whole | more, indent=2) + "\n"


def _cause(cause: SharedCause, now: float) -> Json:
    line = line_of(Change(None, cause.finding), now)
    owners = [operation.owner for operation in cause.operations]
    return _without(line, *_OF_THE_LINE, "findingId", "rootCause") | {
        "owners": [{"ownerKind": o.kind.name, "ownerNamespace": o.namespace, "ownerName": o.name} for o in owners],
        **({"parts": list(cause.parts)} if cause.parts else {}),
    }


def _operation(explanation: Explanation, now: float) -> Json:
    parts = Parts(explanation)
    statuses = [_part(status, explanation.pace_of(status.part.name)) for status in parts.statuses]
    return _owner(explanation, now) | {
        **({"parts": parts.counts, "partStatuses": statuses} if statuses else {}),
        "findings": [_finding(cause, now) | _only_part(parts, cause.finding) for cause in explanation.causes()],
        "pending": [_pending(cause, now) for cause in explanation.suspicions()],
        "notes": [_note(each, *note, now) for each in explanation.family() for note in each.notes],
        "waitsOn": _nodes(explanation, explanation.diagnosis.tree, now),
        **({"trace": trace._asdict()} if (trace := explanation.diagnosis.trace) else {}),
    }


def _only_part(parts: Parts, finding: Finding) -> Json:
    """An owner below does not know which part it works for."""
    names = parts.of_finding(finding)
    return {"part": names[0]} if len(names) == 1 else {}


def _part(status: PartStatus, pace: Pace | None) -> Json:
    part = status.part
    keys = {
        "name": part.name,
        "state": status.state,
        "step": part.step,
        "startTime": part.start and format_time(part.start),
        "endTime": part.end and format_time(part.end),
        "progressPercent": None if part.percent is None else int(part.percent),
        "findingIds": [finding.id for finding in status.findings],
    }
    return {key: value for key, value in keys.items() if value not in (None, "", [])} | _pace(pace)


def _pace(pace: Pace | None) -> Json:
    if not pace:
        return {}
    left = {} if pace.seconds_left is None else {"secondsLeft": round(pace.seconds_left)}
    return {"percentPerMinute": round(pace.percent_per_second * 60, 3), **left}


def _note(explanation: Explanation, note: Finding, why: str, now: float) -> Json:
    return _without(_pending(Cause(explanation, note), now), "causeId", "rootCause") | {"why": why}


def _owner(explanation: Explanation, now: float) -> Json:
    operation = explanation.diagnosis.operation
    history = {
        "outcome": operation.outcome,
        "lastSuccessTime": operation.last_success and format_time(operation.last_success),
    }
    keys = _without(line_of(Change(operation), now), *_OF_THE_LINE) | {"state": explanation.verdict}
    return {key: value for key, value in history.items() if value} | keys | _pace(explanation.measured.paces.get(""))


def _finding(cause: Cause, now: float) -> Json:
    diagnosis = cause.explanation.diagnosis
    state: FindingState = "failed" if diagnosis.state is OperationState.FAILED else "open"
    return line_of(Change(diagnosis.operation, cause.finding, state), now)


def _pending(cause: Cause, now: float) -> Json:
    return _without(_finding(cause, now), *_OF_THE_LINE, "findingState")


def _without(line: Json, *keys: str) -> Json:
    return {key: value for key, value in line.items() if key not in keys}


def _nodes(explanation: Explanation, nodes: list[AwaitedObject], now: float) -> list[Json]:
    return [_node(explanation, node, now) for node in nodes]


def _health(explanation: Explanation, node: AwaitedObject) -> str:
    if node.activity and node.place.uid in explanation.diagnosis.working:
        return "working"
    return node.health.level.value if node.obj else "missing"


def _node(explanation: Explanation, node: AwaitedObject, now: float) -> Json:
    ref, nested = node.place.ref, explanation.nested.get(node.place.uid)
    keys = {
        "objectCluster": ref.cluster.name,
        "clusterRole": node.place.role,
        "objectKind": ref.kind.name,
        "objectNamespace": ref.namespace,
        "objectName": ref.name,
        "health": _health(explanation, node),
        "status": clean(node.health.words),
        "operation": nested and _owner(nested, now),
        "waitsOn": _nodes(nested, nested.diagnosis.tree, now) if nested else _nodes(explanation, node.children, now),
    }
    return {key: value for key, value in keys.items() if value not in (None, "")}

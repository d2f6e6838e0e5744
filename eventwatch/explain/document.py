"""`-o json`. A finding has the keys of the daemon's line, so that one query works on both."""

import json

from eventwatch.diagnosis.ledger import Change, FindingState
from eventwatch.diagnosis.state import AwaitedObject, OperationState
from eventwatch.explain.case import Case, Cause
from eventwatch.explain.survey import Survey
from eventwatch.model.objects import Json
from eventwatch.model.text import clean
from eventwatch.report.lines import line_of

_OF_THE_LINE = ("level", "ts", "time", "logger", "msg", "schemaVersion")


def document(survey: Survey) -> str:
    operations = [_operation(case, survey.now) for case in survey.cases]
    # json, not msgspec: all but ASCII is escaped, so that no character of a message can act on a terminal.
    return json.dumps({"schemaVersion": 1, "operations": operations, "unseen": survey.unseen}, indent=2) + "\n"


def _operation(case: Case, now: float) -> Json:
    return _owner(case, now) | {
        "findings": [_finding(cause, now) for cause in case.causes()],
        "pending": [_pending(cause, now) for cause in case.suspicions()],
        "waitsOn": _nodes(case, case.diagnosis.tree, now),
    }


def _owner(case: Case, now: float) -> Json:
    return _without(line_of(Change(case.diagnosis.operation), now), *_OF_THE_LINE) | {"state": case.verdict}


def _finding(cause: Cause, now: float) -> Json:
    diagnosis = cause.case.diagnosis
    state: FindingState = "failed" if diagnosis.state is OperationState.FAILED else "open"
    return line_of(Change(diagnosis.operation, cause.finding, state), now)


def _pending(cause: Cause, now: float) -> Json:
    return _without(_finding(cause, now), *_OF_THE_LINE, "findingState")


def _without(line: Json, *keys: str) -> Json:
    return {key: value for key, value in line.items() if key not in keys}


def _nodes(case: Case, nodes: list[AwaitedObject], now: float) -> list[Json]:
    return [_node(case, node, now) for node in nodes]


def _node(case: Case, node: AwaitedObject, now: float) -> Json:
    ref, nested = node.place.ref, case.nested.get(node.place.uid)
    keys = {
        "objectCluster": ref.cluster.name,
        "clusterRole": node.place.role,
        "objectKind": ref.kind.name,
        "objectNamespace": ref.namespace,
        "objectName": ref.name,
        "health": node.health.level.value if node.obj else "missing",
        "status": clean(node.health.words),
        "operation": nested and _owner(nested, now),
        "waitsOn": _nodes(nested, nested.diagnosis.tree, now) if nested else _nodes(case, node.children, now),
    }
    return {key: value for key, value in keys.items() if value not in (None, "")}

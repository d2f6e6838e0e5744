"""A timeline from one look at a cluster: the times that its objects record, and the findings that stand now."""

from collections.abc import Iterator
from typing import NamedTuple

from eventwatch.diagnosis.ledger import Change, FindingState
from eventwatch.diagnosis.observation import Part, walk
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Diagnosis, OperationState
from eventwatch.explain.answer import Survey
from eventwatch.explain.explanation import Explanation
from eventwatch.explain.parts import Parts
from eventwatch.kinds.registry import transitions
from eventwatch.model.objects import Json, Obj, Ref
from eventwatch.model.times import parse_time
from eventwatch.model.view import View
from eventwatch.report.lines import line_of
from eventwatch.timeline import timestamps
from eventwatch.timeline.history import finding_line, mark_of
from eventwatch.timeline.model import OUTCOMES, Mark, OwnerName, Row, Span, Timeline
from eventwatch.timeline.workers import Workers, workers_of


def name_of(ref: Ref) -> OwnerName:
    return OwnerName(ref.kind.name, ref.namespace, ref.name)


class Look(NamedTuple):
    survey: Survey
    main: Explanation | None
    workers: Workers


def look_further(survey: Survey, name: str, view: View, settings: Settings) -> Look:
    """A schedule comes with its latest run, and a plan stands for that run. `name` is what was asked for."""
    named = [each for each in survey.explanations if each.diagnosis.operation.owner.name == name]
    main = next(iter(named or survey.explanations), None)
    if not main or main.diagnosis.parts or timestamps.parts_in(_status(main.owner), survey.now, active=True):
        return Look(survey, main, Workers([]))
    return Look(survey, main, workers_of(main.owner, view, settings, survey.now))


def from_look(survey: Survey, main: Explanation, workers: Workers) -> Timeline:
    diagnosis, now = main.diagnosis, survey.now
    timeline = of_owner(main.owner, diagnosis, now)
    outcome = diagnosis.operation.outcome
    timeline.verdict = outcome if main.verdict == "idle" and outcome and not diagnosis.recurrence else main.verdict
    if diagnosis.parts:
        timeline.noun = main.noun
        timeline.parts = _declared_parts([each.part for each in Parts(main).statuses], timeline.parts, now)
    nested = [owner_row(below.owner, below.diagnosis, now) for below in main.nested.values()]
    timeline.parts = timeline.parts or list({row.name: row for row in (*workers.rows, *nested)}.values())
    if not (workers.complete or survey.unseen):
        timeline.limits.append("Some parts may be lacking, since not all of their kinds could be read.")
    for run in diagnosis.recurrence.runs[::-1] if diagnosis.recurrence else ():
        state = OUTCOMES.get(run.outcome, "running")
        row = Row(run.ref.name, state, run.start, now if state == "running" else run.end)
        timeline.parts = [*(part for part in timeline.parts if part.name != row.name), row]
    marks = {mark.id: mark for each in survey.explanations for mark in _marks(each, now)}
    timeline.marks, timeline.unseen = list(marks.values()), list(survey.unseen)
    return timeline


def of_owner(owner: Obj, diagnosis: Diagnosis, now: float) -> Timeline:
    """With what the owner itself records."""
    whole, status = owner_row(owner, diagnosis, now), _status(owner)
    active = diagnosis.state is OperationState.ACTIVE
    steps = timestamps.steps_in(status, whole.end or now)
    timeline = Timeline(name_of(diagnosis.operation.owner), "unknown", now, whole)
    listed = timestamps.parts_in(status, whole.end or now, active=active)
    timeline.parts = _declared_parts(diagnosis.parts, listed, now) or listed
    timeline.part_by_object = parts_by_object(diagnosis)
    timeline.lists_parts, timeline.recurring = bool(timeline.parts), bool(diagnosis.recurrence)
    # Where the parts go through their steps side by side, those say more than the one phase that names them all.
    side_by_side = [step for part in timeline.parts for step in part.steps]
    timeline.phases_of_parts = bool(side_by_side)
    if side_by_side:
        steps = side_by_side
    elif active and (phase := diagnosis.operation.phase) and phase.name not in {step.name for step in steps}:
        steps = [*steps, Span(phase.name, min(phase.since, now), now)]
    timeline.phases = phase_rows(steps)
    return timeline


def parts_by_object(diagnosis: Diagnosis) -> dict[str, str]:
    places = (node.place for node in walk(diagnosis.tree))
    parts = ((place.ref.name, place.part or place.completion_index) for place in places)
    return {name: timestamps.label(part) for name, part in parts if name and part}


def _declared_parts(parts: list[Part], listed: list[Row], now: float) -> list[Row]:
    """Those that the profile names, each with the steps that the owner's status has under that name."""
    steps: dict[str, list[list[Span]]] = {}
    for row in listed:
        steps.setdefault(row.name, []).append(row.steps)
    rows = []
    for part in parts:
        name, under_way = timestamps.label(part.name), part.state in ("running", "paused")
        own = steps[name].pop(0) if steps.get(name) else []
        start = part.start or (own[0].start if own else None)
        step = timestamps.label(part.step) if under_way or part.state == "failed" else ""
        rows.append(Row(name, part.state, start, now if under_way and start else part.end, own, step))
    return rows


def phase_rows(spans: list[Span]) -> list[Row]:
    rows: dict[str, Row] = {}
    for span in sorted(spans, key=lambda span: span.start):
        row = rows.setdefault(span.name, Row(span.name, start=span.start))
        if row.steps and span.start <= row.steps[-1].end:
            row.steps[-1] = row.steps[-1]._replace(end=max(row.steps[-1].end, span.end))
        else:
            row.steps.append(span)
        row.end = row.steps[-1].end
    return list(rows.values())


def owner_row(owner: Obj, diagnosis: Diagnosis, now: float) -> Row:
    operation, recurrence = diagnosis.operation, diagnosis.recurrence
    start = timestamps.start_in(_status(owner)) or parse_time(owner.metadata.creation_timestamp)
    phase = operation.phase.name if operation.phase else ""
    if diagnosis.state is OperationState.ACTIVE:
        return Row(owner.metadata.name, "running", start, now, step=phase)
    state = "failed" if diagnosis.state is OperationState.FAILING else OUTCOMES.get(operation.outcome, "unknown")
    if recurrence:
        # It has no start or end of its own, so its last run stands for it.
        end, took = recurrence.last_success, recurrence.last_duration
        return Row(owner.metadata.name, state, *((end - took, end) if end and took and state == "done" else ()))
    return Row(owner.metadata.name, state, start, diagnosis.end or _last_transition(owner))


def _status(owner: Obj) -> Json:
    status = owner.plain().get("status")
    return status if isinstance(status, dict) else {}


def _last_transition(owner: Obj) -> float | None:
    return max(filter(None, transitions(owner)), default=None)


def _marks(explanation: Explanation, now: float) -> Iterator[Mark]:
    parts = Parts(explanation)
    for below, finding in explanation.causes():
        diagnosis = below.diagnosis
        state: FindingState = "failed" if diagnosis.state is OperationState.FAILED else "open"
        change = Change(diagnosis.operation, finding, state)
        mark = mark_of(finding_line(line_of(change, now), finding))
        mark.names = (*map(timestamps.label, parts.of_finding(finding)[:1]), *mark.names)
        mark.reported, mark.ended = None, diagnosis.end if state == "failed" else None
        nodes = (node for node in walk(diagnosis.tree) if node.place.ref == finding.place.ref)
        mark.since = mark.since or next((node.health.since for node in nodes if not node.health.ok), None)
        yield mark

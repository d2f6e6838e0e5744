"""`-o json`. A finding's keys are those of the daemon's line, where that has them."""

import json

from eventwatch.model.objects import Json
from eventwatch.model.times import format_time
from eventwatch.timeline.model import ENDED, Mark, Row, Span, Timeline


def document(timeline: Timeline) -> str:
    owner, whole = timeline.owner, timeline.whole
    phases = sorted((step for row in timeline.phases for step in row.steps), key=lambda step: step.start)
    keys = {
        "schemaVersion": 1,
        "ownerKind": owner.kind,
        "ownerNamespace": owner.namespace,
        "ownerName": owner.name,
        "state": "unknown" if timeline.verdict == "last seen" else timeline.verdict,
        **_times(time=timeline.now, startTime=whole.start, endTime=_end(whole)),
        "sources": timeline.sources,
        "phases": [_span(span) for span in phases],
        "tally": {"total": len(timeline.parts)} | {str(state): count for state, count in timeline.counts.items()},
        "parts": [_part(part) for part in timeline.parts],
        "findings": [_finding(mark) for mark in timeline.marks],
        "notKnown": timeline.limits,
        "unseen": timeline.unseen,
    }
    # All but ASCII is escaped, so that no character of a message can act on a terminal.
    return json.dumps(keys, indent=2) + "\n"


def _times(**times: float | None) -> Json:
    return {key: format_time(time) for key, time in times.items() if time}


def _end(row: Row) -> float | None:
    return row.end if row.state in ENDED else None


def _span(span: Span) -> Json:
    return {"name": span.name, **_times(startTime=span.start), "seconds": round(span.end - span.start)}


def _part(part: Row) -> Json:
    keys = {"name": part.name, "state": part.state, **({"step": part.step} if part.step else {})}
    return keys | _times(startTime=part.start, endTime=_end(part)) | {"steps": [_span(step) for step in part.steps]}


def _finding(mark: Mark) -> Json:
    keys = {
        "findingId": mark.id,
        "findingState": mark.state,
        "resolution": mark.resolution,
        "part": mark.part,
        "object": mark.object,
        "eventReason": mark.reason,
        "eventMessage": mark.message,
        "rootCause": mark.root_cause,
        "causeId": mark.cause_id,
    }
    times = _times(startTime=mark.since, reportedTime=mark.reported, endTime=mark.ended)
    return {key: value for key, value in keys.items() if value != ""} | times

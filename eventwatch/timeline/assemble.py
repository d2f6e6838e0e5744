"""Joins what the objects record with what the daemon's lines say, and says what neither can show."""

import math

from eventwatch.model.text import listing
from eventwatch.model.times import format_time
from eventwatch.timeline.history import History, OwnerHistory
from eventwatch.timeline.model import ENDED, Mark, OwnerName, Row, Span, State, Timeline
from eventwatch.timeline.snapshot import phase_rows

_SAME_MOMENT = 5


def from_history(history: History, name: OwnerName) -> Timeline:
    """Where nothing but lines is known. They do not say whether an operation has succeeded."""
    found = [each for each in (history.owners.get(name), *history.below(name)) if each]
    whole = _row(found[0]) if found[0].name == name else Row(name.name)
    return Timeline(name, whole.state if whole.state != "unknown" else "last seen", history.last, whole)


def _row(owner: OwnerHistory) -> Row:
    states = {mark.state for mark in owner.marks}
    state: State = "failed" if owner.marks and owner.marks[-1].state == "failed" else "unknown"
    state = "stuck" if state != "failed" and "open" in states else state
    start = owner.phases[0].start if owner.phases else owner.first
    return Row(owner.name.name, state, start, owner.last, owner.phases, owner.phases[-1].name if owner.phases else "")


def add_history(timeline: Timeline, history: History, *, looked: bool) -> None:
    """`looked` says that the timeline's marks are all the findings that stand now."""
    own, below = history.owners.get(timeline.owner), history.below(timeline.owner)
    if own and own.phases and not timeline.phases_of_parts:
        earlier = (step for row in timeline.phases for step in row.steps if step.end <= own.phases[0].start)
        spans, whole = [*earlier, *own.phases], timeline.whole
        current = [row.steps[-1] for row in timeline.phases if row.name == whole.step and whole.state == "running"]
        if current and current[0].name == spans[-1].name:
            spans[-1] = spans[-1]._replace(end=timeline.now)
        elif current:
            spans.append(current[0]._replace(start=max(current[0].start, spans[-1].end)))
        elif whole.state in ENDED and not timeline.recurring:
            spans = _until(spans, whole, timeline.now)
        timeline.phases = phase_rows(spans)

    parts = {part.name: part for part in timeline.parts}
    for each in () if timeline.lists_parts else history.children(timeline.owner):
        if not (part := parts.get(each.name.name)):
            timeline.parts.append(_row(each))
        elif not part.steps and each.phases:
            part.steps = _until(each.phases, part, timeline.now)

    standing = {mark.id: mark for mark in timeline.marks}
    timeline.marks = []
    for mark in (mark for each in (own, *below) if each for mark in each.marks):
        if mark.state != "resolved" and (present := standing.pop(mark.id, None)):
            mark.since, mark.message = mark.since or present.since, present.message
            mark.names, mark.ended = (*present.names, *mark.names), present.ended or mark.ended
        elif mark.state == "open" and looked:
            mark.state = "resolved"
        timeline.marks.append(mark)
    timeline.marks += standing.values()


def _until(spans: list[Span], row: Row, now: float) -> list[Span]:
    """The phase that a row is in lasts until now, and the one in which it has ended takes no time."""
    if row.state == "running":
        return [*spans[:-1], spans[-1]._replace(end=now)]
    end = row.end or math.inf
    return [span._replace(end=min(span.end, end)) for span in spans if span.start < end]


def limits_of_lines(timeline: Timeline, history: History) -> list[str]:
    own, limits = history.owners.get(timeline.owner), []
    if not own and not history.below(timeline.owner):
        return [f"The lines, from {_between(history)}, say nothing of {timeline.owner}."]
    if history.first and (timeline.whole.start or 0) < history.first - _SAME_MOMENT:
        limits.append(f"The lines begin at {format_time(history.first)}. Findings from before then are not known.")
    else:
        limits.append("Findings from times at which the daemon did not run, or that were not exported, are not known.")
    if own and not own.has_progress_lines:
        limits.append("Only the phases that had a finding are known. With `run --progress`, the lines have them all.")
    if own and own.replaced_namesake:
        limits.append(f"An earlier {own.name.kind} of the same name is left out.")
    start, end = timeline.whole.start or 0, timeline.whole.end or math.inf
    began = {line.get("findingId"): line for line in reversed(history.blind) if line["ts"] / 1000 <= end}
    over = {
        line.get("findingId"): line["ts"] / 1000 for line in history.blind if line.get("findingState") == "resolved"
    }
    if blind := [line for id_, line in began.items() if over.get(id_, math.inf) >= start]:
        what = listing(list(dict.fromkeys(str(line["msg"]).partition(" to ")[2] for line in blind)), 3)
        limits.append(f"For some of this time the daemon was blind to {what}.")
    return limits


def _between(history: History) -> str:
    return f"{format_time(history.first or history.last)} to {format_time(history.last)}"


def finish(timeline: Timeline) -> Timeline:
    """Puts each finding on its part, and everything in the order of time."""
    timeline.parts.sort(key=lambda part: (part.start or math.inf, part.name))
    namesakes: dict[str, list[Row]] = {}
    for part in timeline.parts:
        # A StatefulSet's pod keeps its name when it is replaced.
        (earlier := namesakes.setdefault(part.name, [])).append(part)
        part.name += f" ({len(earlier)})" if len(earlier) > 1 else ""
    _fit_to_whole(timeline)
    for mark in timeline.marks:
        names = (*mark.names, *(timeline.part_by_object.get(name, "") for name in mark.names))
        if candidates := [part for name in names for part in namesakes.get(name, [])[::-1]]:
            time = mark.time or math.inf
            _place(mark, next((part for part in candidates if (part.start or 0) <= time), candidates[0]))
        if mark.state == "failed" and mark.ended:
            mark.since = min(mark.time or mark.ended, mark.ended)
    if timeline.whole.state == "running" and timeline.verdict == "stuck":
        timeline.whole.state = "stuck"
    if undated := sum(mark.time is None for mark in timeline.marks):
        timeline.limits.append(f"Nothing records when {undated} of the findings began.")
    timeline.marks.sort(key=lambda mark: (mark.time or math.inf, not mark.root_cause))
    return timeline


def _fit_to_whole(timeline: Timeline) -> None:
    whole = timeline.whole
    if timeline.recurring:
        if times := [
            time for row in (whole, *timeline.phases, *timeline.parts) for time in (row.start, row.end) if time
        ]:
            whole.start, whole.end = min(times), max(times)
    elif whole.state in ENDED and whole.end:
        for part in (part for part in timeline.parts if part.state in ("running", "paused")):
            part.state, part.step, part.end = "unknown", "still running at the end", whole.end
            part.steps = _until(part.steps, part, timeline.now)


def _place(mark: Mark, part: Row) -> None:
    mark.part = part.name
    if mark.state == "open" and part.state in ("running", "paused", "queued"):
        part.state = "stuck"
    elif part.state == "failed" and mark.state != "resolved" and part.end:
        # The part has failed of it, though the operation may go on.
        mark.state, mark.ended = "failed", part.end

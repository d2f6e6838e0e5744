"""Reads the times that an object records of itself, by the names that Kubernetes and most operators give them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from eventwatch.kinds.pod import Pod
from eventwatch.model.objects import Json
from eventwatch.model.text import clean, cut
from eventwatch.model.times import parse_time
from eventwatch.timeline.model import Row, Span, State

_STARTS = ("started", "startTime", "startTimestamp", "startedAt")
_ENDS = ("completed", "completionTime", "completionTimestamp", "finishedAt", "endTimestamp")
_STEP_LISTS = ("pipeline", "steps", "stages")
_WORDS: dict[str, State] = {
    **dict.fromkeys(("failed", "error"), "failed"),
    **dict.fromkeys(("canceled", "cancelled"), "canceled"),
}


def label(value: object) -> str:
    """A name from the cluster, fit to be shown."""
    return cut(" ".join(clean(str(value)).split()), 253)


def _time(entry: Json, keys: tuple[str, ...]) -> float | None:
    return next((parse_time(entry[key]) for key in keys if isinstance(entry.get(key), str)), None)


def start_in(status: Json) -> float | None:
    return _time(status, ("acceptedTimestamp", "lastSyncStartTime", *_STARTS))


def _mappings(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _listed_steps(entry: Json) -> list[Json]:
    return [step for key in _STEP_LISTS for step in _mappings(entry.get(key)) if step.get("name")]


def steps_in(entry: Json, end: float) -> list[Span]:
    """Those of a status, or of one part in it. A step that has not ended is given `end`."""
    steps = [(step, start) for step in _listed_steps(entry) if (start := _time(step, _STARTS))]
    spans = [Span(label(step["name"]), start, max(start, _time(step, _ENDS) or end)) for step, start in steps]
    # KubeVirt lists when each phase began.
    changes = [
        (time, label(each.get("phase")))
        for each in _mappings(entry.get("phaseTransitionTimestamps"))
        if (time := _time(each, ("phaseTransitionTimestamp",)))
    ]
    return spans + [Span(name, start, max(start, stop)) for (start, name), (stop, _) in pairwise([*changes, (end, "")])]


def parts_in(status: Json, end: float, *, active: bool) -> list[Row]:
    """The entries of the status's lists and maps that have a name and a start, such as a migration's VMs."""
    rows = []
    for key, value in status.items():
        entries = list(_named_entries(value)) if key not in _STEP_LISTS else []
        if any(_time(entry, _STARTS) or _listed_steps(entry) for _, entry in entries):
            rows += [_part(name, entry, end, active) for name, entry in entries]
    return rows


def _named_entries(value: Any) -> Iterator[tuple[str, Json]]:
    if isinstance(value, dict):
        yield from ((label(name), entry) for name, entry in value.items() if isinstance(entry, dict))
    for entry in _mappings(value):
        if name := entry.get("name") or entry.get("id"):
            yield label(name), entry


def _part(name: str, entry: Json, until: float, active: bool) -> Row:
    start, end, error = _time(entry, _STARTS), _time(entry, _ENDS), entry.get("error")
    words = [entry.get("phase"), entry.get("status"), entry.get("state")]
    words += [each.get("type") for each in _mappings(entry.get("conditions")) if each.get("status") == "True"]
    stated = next((_WORDS[str(word).lower()] for word in words if str(word).lower() in _WORDS), None)
    state: State = stated or ("failed" if error else "done" if end else "queued" if not start else "running")
    if state == "running" and not active:
        state = "unknown"
    step = error.get("phase") if isinstance(error, dict) else entry.get("phase") if state == "running" else ""
    end = end or (until if start else None)
    return Row(name, state, start, end, steps_in(entry, end or until), label(step or ""))


def pod_row(pod: Pod, now: float) -> Row:
    """`now` is when it was last seen."""
    created = parse_time(pod.metadata.creation_timestamp)
    runs = [run for each in pod.containers for run in (each.state.terminated, each.last_state.terminated) if run]
    starts = [*(parse_time(run.started_at) for run in runs), *(each.started for each in pod.containers)]
    started = min(filter(None, starts), default=None)
    finished = max(filter(None, (parse_time(run.finished_at) for run in runs)), default=None)
    end = (pod.ended and finished) or now
    steps = [Span("Pending", created, max(created, started or end))] if created else []
    steps += [Span("Running", started, max(started, end))] if started else []
    states: dict[str, State] = {"Succeeded": "done", "Failed": "failed"}
    state = states.get(pod.status.phase, "running")
    row = Row(label(pod.metadata.name), state, created or started, end, steps, "" if pod.ended else pod.status.phase)
    # A pod that is told to stop exits with an error.
    asked = pod.metadata.deletion_asked
    if state == "failed" and asked and (asked <= end or not pod.runs_to_completion):
        row.state, row.step = "unknown", "deleted"
    return row

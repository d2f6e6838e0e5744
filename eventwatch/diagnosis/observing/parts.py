"""The parts of an operation, such as its VMs or volumes, and the steps of the operator's that they wait for."""

from collections.abc import Iterator
from functools import lru_cache
from typing import cast, get_args

from msgspec.structs import replace

from eventwatch.diagnosis.observation import Part, PartState, PlacedEvidence
from eventwatch.diagnosis.observing.progress import amount_of
from eventwatch.diagnosis.observing.reading import Reading, placed
from eventwatch.diagnosis.observing.rules import place_of
from eventwatch.model.evidence import Place, Stall, Wait
from eventwatch.model.objects import Json
from eventwatch.model.text import clean, cut
from eventwatch.model.timeouts import OVERRUN_FACTOR
from eventwatch.model.times import format_duration
from eventwatch.profiles.compiler import patience
from eventwatch.profiles.expressions import ExpressionError
from eventwatch.profiles.schema import Parts

_SOURCE = "parts"


def read_parts(reading: Reading) -> list[PlacedEvidence]:
    """Sets the observation's parts, and gives a Stall for each that has to move on within some time."""
    if spec := reading.spec.parts:
        # Once it has ended its parts are only shown, and that they cannot be read puts no doubt on its outcome.
        has_ended = reading.lookups.only_for_show = reading.result.state == "idle"
        with reading.source(_SOURCE, optional=has_ended):
            givens = [{"each": each} for each in reading.variables.items(spec.for_each)]
            parts = reading.result.parts = [_part(reading, spec, given) for given in givens]
            usual = _usual_duration(parts) if spec.alike else None
            active = zip(parts, givens, strict=True) if reading.result.state == "active" else ()
            return [item for part, given in active for item in _stalls(reading, spec, part, given, usual)]
    return []


def idle_stalls(reading: Reading) -> list[PlacedEvidence]:
    """Between runs too something may have to happen: a short phase has to end, and a requested run to begin."""
    result, phase, recurrence = reading.result, reading.result.phase, reading.result.recurrence
    if result.state != "idle" or not phase or phase.spec.endless:
        return []
    if phase.spec.short:
        with reading.source("stall"):
            message = reading.variables.text(phase.spec.waits_for) or f"Phase {phase.name} has not ended."
            stall = Stall("Stalled", message, Wait.STALL, phase.stated_since)
            return placed(replace(reading.place, sources=("phase",)), "stall", [stall])
    elif recurrence and recurrence.requested and not recurrence.paused:
        stall = Stall("Stalled", "A run has been asked for, and has not begun.", Wait.STALL, hint=result.advice)
        return placed(reading.place, "recurrence", [stall])
    return []


def _part(reading: Reading, spec: Parts, given: Json) -> Part:
    variables = reading.variables
    if (state := variables.text(spec.state, given)) not in get_args(PartState):
        raise ExpressionError(f"parts.state: {state!r} is not one of {', '.join(get_args(PartState))}")
    name, step, doing = (_shown(variables.text(text, given)) for text in (spec.name, spec.step, spec.doing))
    start, end = variables.time(spec.start, given), variables.time(spec.end, given)
    amount = None if spec.percent == "" else amount_of(variables.value(spec.percent, given))
    percent = None if amount is None else max(0.0, min(100.0, amount))
    return Part(name, cast("PartState", state), step, start, end, doing, percent)


@lru_cache(4096)
def _shown(text: str) -> str:
    return cut(clean(text), 253)


def _usual_duration(parts: list[Part]) -> float | None:
    """Parts that do the same work measure each other, once two have ended."""
    took = [part.end - part.start for part in parts if part.state == "done" and part.start and part.end]
    return max(1, *took) if len(took) > 1 else None


def _stalls(reading: Reading, spec: Parts, part: Part, given: Json, usual: float | None) -> Iterator[PlacedEvidence]:
    variables = reading.variables
    limit = "" if part.state in ("done", "failed") else variables.text(spec.stall_after, given)
    overruns = usual and part.start and part.state == "running"
    if not (limit or overruns):
        return
    key, advice = variables.text(spec.slot, given), variables.text(spec.waits_for, given)
    place: Place = replace(place_of(reading, spec.about, spec.tags, given), part=part.name)
    key, hint = key or ("" if spec.about else part.name), reading.result.log_hint
    if limit:
        try:
            wait = patience(limit)
        except ValueError as error:
            raise ExpressionError(f"parts.stallAfter: {error}") from None
        lasted = "" if isinstance(wait, Wait) else f" for more than {format_duration(wait)}"
        message = f"No progress{lasted} in phase {part.step or variables.get('phase')}. {advice}".strip()
        stall = Stall("Stalled", message, wait, variables.time(spec.since, given), dedup_key=key, hint=hint)
        yield from placed(place, _SOURCE, [stall])
    if overruns and usual:
        message = (
            f"The work on {spec.noun} {part.name} has taken more than {OVERRUN_FACTOR} times as long as on any other, "
            f"where it took at most {format_duration(usual)}. {advice}"
        )
        stall = Stall("Overrunning", message.strip(), OVERRUN_FACTOR * usual, part.start, dedup_key=key, estimated=True)
        yield from placed(place, _SOURCE, [replace(stall, hint=hint)])

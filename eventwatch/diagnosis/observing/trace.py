"""For a profile's author: how an observation came about, in words."""

from collections.abc import Iterator

import msgspec

from eventwatch.diagnosis.observation import Trace
from eventwatch.diagnosis.observing.reading import Reading
from eventwatch.model.text import clean, cut, listing
from eventwatch.model.view import Query
from eventwatch.profiles.schema import PhaseSpec

_LONGEST_VALUE = 300


def trace(reading: Reading) -> Trace:
    spec, variables = reading.spec, reading.variables
    values = {name: value for name, value in variables.values.items() if name != "owner" and name not in spec.objects}
    return Trace(
        [_state(reading), *_phase(reading), *_progress(reading)],
        {name: _lookup(reading, name) for name in spec.objects},
        {name: cut(clean(msgspec.json.encode(value).decode()), _LONGEST_VALUE) for name, value in values.items()},
    )


def _source(expression: str | bool) -> str:
    return f"`{' '.join(expression.split()) if isinstance(expression, str) else str(expression).lower()}`"


def _state(reading: Reading) -> str:
    spec, result = reading.spec, reading.result
    if not result.state:
        return "Its state cannot be worked out."
    if result.state == "failed":
        key, expression = ("partial", spec.partial) if result.outcome == "partial" else ("failed", spec.failed)
        return f"It has failed: {key} {_source(expression)} holds."
    holds = "holds" if result.state == "active" else "does not hold"
    return f"It is {result.state}: active {_source(spec.active)} {holds}."


def _phase(reading: Reading) -> Iterator[str]:
    phase, idle = reading.result.phase, reading.result.state == "idle"
    if not phase:
        return
    own = reading.variables.text(reading.spec.phase)
    for index, entry in enumerate(reading.spec.phases):
        name = f"phases[{index}]{f' ({entry.name})' if entry.name else ''}"
        if entry is phase.spec:
            yield f"The phase is {phase.name}: {name} is the first that holds{_conditions(entry)}."
            return
        if entry.idle == idle and (not entry.own or own in entry.own):
            yield f"{name} does not hold{_conditions(entry)}."
    yield f"The phase is {phase.name}: no entry of phases holds, so it is short and waits on nothing."
    if (named := [name for entry in reading.spec.phases for name in entry.own]) and own not in named:
        yield f"No entry has {own} under own, only {listing(list(dict.fromkeys(named)), 10)}."


def _progress(reading: Reading) -> Iterator[str]:
    spec, result = reading.spec, reading.result
    if result.progress:
        numbers = (*result.progress.amounts.values(), *result.progress.pulse)
        yield f"Its progress is the change in {listing([f'{number:.15g}' for number in numbers])}."
    elif result.state == "active" and (spec.progress or any(lookup.progress for lookup in spec.objects.values())):
        yield "It shows no progress: no `progress` gives a number now."


def _conditions(entry: PhaseSpec) -> str:
    parts = [f"own {listing(entry.own)}"] if entry.own else []
    parts += [f"when {_source(entry.when)}"] if entry.when is not True else []
    parts += [f"until {_source(entry.until)}"] if entry.until != "" else []
    return f", with {' and '.join(parts)}" if parts else ""


def _lookup(reading: Reading, name: str) -> str:
    lookups = reading.lookups
    asked = listing([_query(query, reading.place.uid) for query in lookups.asked.get(name, ())], between="; ")
    if found := lookups.found.get(name):
        if not found.queries:
            return "asked nothing: its `when` does not hold, or its name, namespace, owner or forEach is empty"
        objects = listing([obj.ref(found.cluster).path for obj in found.objects]) or "nothing"
        where = (
            f", keeping those where {_source(where)}" if (where := reading.spec.objects[name].where) is not True else ""
        )
        return clean(f"asked for {asked}{where}; found {objects}")
    if asked:
        return clean(f"asked for {asked}; could not be read")
    if name in reading.spec.operator and not reading.result.request.stalled:
        return "not needed until a run is under way, or late"
    if reading.result.errors or reading.result.unreadable_sources:
        return "not needed, or an expression that it rests on could not be worked out"
    return "not needed now"


def _query(query: Query, owner_uid: str) -> str:
    link = "the owner" if query.link == owner_uid else query.link
    terms = [
        f"{query.kind.name} ({query.kind.api_version})",
        query.name and f"named {query.name}",
        query.link and f"{'mounting' if '/' in query.link else 'owned by'} {link}",
        "labelled " * bool(query.labels)
        + ",".join(key if text is None else f"{key}={text}" for key, text in query.labels),
        *(f"with {path} in {list(values)}" for path, values in query.fields),
        query.namespace and f"in {query.namespace}",
        "" if query.cluster.local else f"on cluster {query.cluster.name}",
    ]
    return " ".join(filter(None, terms))

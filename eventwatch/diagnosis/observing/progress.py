"""How far the work has got, by the owner's own account and by that of the objects that it waits on."""

import math
from typing import Any

from eventwatch.diagnosis.observation import WorkDone
from eventwatch.diagnosis.observing.reading import Reading
from eventwatch.model.objects import Obj
from eventwatch.profiles.schema import Progress


def amount_of(value: Any) -> float | None:
    """Operators write numbers, "12.5%" and "N/A". A list is added up."""
    if isinstance(value, list):
        amounts = [amount for amount in map(amount_of, value) if amount is not None]
        return sum(amounts) if amounts else None
    try:
        amount = float(value.removesuffix("%") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        return None
    return amount if math.isfinite(amount) else None


def _measure(reading: Reading, spec: Progress, obj: Obj, key: str) -> WorkDone | None:
    variables = reading.variables
    given = {"item": variables.get("owner") if obj is reading.owner else obj.plain()}
    if not variables.test(spec.when, given):
        return None
    sources = (spec.done, spec.total, spec.percent, spec.pulse)
    done, total, percent, pulse = (None if each == "" else amount_of(variables.value(each, given)) for each in sources)
    if done is None and percent is None and pulse is None:
        return None
    share = 100 * done / total if percent is None and done is not None and total else percent
    # A total that grows is progress too: a backup counts its files before it copies them.
    measures = {"done": done, "total": total, "percent": percent}
    amounts = {(key, name): amount for name, amount in measures.items() if amount is not None}
    return WorkDone(amounts, () if pulse is None else (pulse,), None if share is None else max(0, min(100, share)))


def work_done(reading: Reading) -> WorkDone | None:
    phase = reading.result.phase.name if reading.result.phase else ""
    # Each phase may count afresh. The attempts at one piece of work share a key, so they do not add up.
    own = reading.spec.progress and _measure(reading, reading.spec.progress, reading.owner, phase)
    below = [
        measured
        for node in reading.result.tree
        if node.obj and not node.gone and node.lookup.progress
        if (measured := _measure(reading, node.lookup.progress, node.obj, node.place.dedup_key))
    ]
    if not below:
        return own or None
    shares = [each.exact_percent for each in below if each.exact_percent is not None]
    percent = own.exact_percent if own and own.percent is not None else sum(shares) / len(shares) if shares else None
    measures = [*([own] if own else []), *below]
    amounts: dict[tuple[str, str], float] = {}
    for key, amount in (item for each in measures for item in each.amounts.items()):
        amounts[key] = max(amount, amounts.get(key, amount))
    return WorkDone(amounts, tuple(number for each in measures for number in each.pulse), percent)

"""Which phase an operation is in, and since when."""

import re

from eventwatch.diagnosis.inquiry import Inquiry
from eventwatch.diagnosis.settings import SETTLE
from eventwatch.diagnosis.state import Phase
from eventwatch.model.text import clean, cut
from eventwatch.profiles import schema

_UNLISTED = schema.PhaseSpec()


def entry_of(inquiry: Inquiry, phase: Phase | None) -> schema.PhaseSpec:
    return _UNLISTED if phase is None or phase.index is None else inquiry.spec.phases[phase.index]


def choose_phase(inquiry: Inquiry, *, idle: bool) -> Phase:
    scope, spec, previous = inquiry.scope, inquiry.spec, inquiry.memory.phase
    own = scope.text(spec.phase)
    index = next((i for i, entry in enumerate(spec.phases) if entry.idle == idle and _holds(inquiry, entry, own)), None)
    entry = _UNLISTED if index is None else spec.phases[index]
    fallback = "Finished" if idle else "Failed" if inquiry.failed else "Running"
    name = cut(clean(scope.text(entry.name) or own or fallback), 128)
    consulted = {key: bool(found.objects) for key, found in inquiry.lookups.found.items()}

    changed = previous is None or previous.name != name
    if previous and changed and not (idle or inquiry.failed or entry_of(inquiry, previous).idle):
        matter = previous.present | inquiry.profile.reaches(entry.when)
        rests_on_absence = any(not present and key in matter for key, present in consulted.items())
        if rests_on_absence and not inquiry.lasted("phase change", SETTLE):
            return previous
        inquiry.seen.pop("phase change", None)

    seen = inquiry.first_seen(("phase", name))
    if previous and not changed:
        seen = previous.since
    elif previous:
        seen = inquiry.memory.seen.get("phase change", seen)
    stated = scope.time(entry.since) or (scope.time(spec.phase_since) if name == own else None)
    description = scope.text(entry.description) or (scope.text(spec.phase_description) if name == own else "")
    return Phase(
        name,
        cut(clean(description), 256) or _in_words(name),
        stated if stated and stated <= inquiry.now else seen,
        index,
        frozenset(key for key, present in consulted.items() if present),
    )


def _holds(inquiry: Inquiry, entry: schema.PhaseSpec, own: str) -> bool:
    if (entry.own and own not in entry.own) or not inquiry.scope.test(entry.when):
        return False
    return entry.until == "" or not inquiry.reached(inquiry.scope.time(entry.until) or 0)


def _in_words(name: str) -> str:
    """WaitForRsyncPods becomes "Wait for rsync pods"."""
    return re.sub(r"(?<=[a-z])[A-Z](?=[a-z])|(?<=[a-z])(?=[A-Z]{2})", lambda match: f" {match[0].lower()}", name)

"""Which phase an operation is in."""

import re
from functools import lru_cache

from eventwatch.diagnosis.observation import ObservedPhase
from eventwatch.diagnosis.observing.reading import Reading
from eventwatch.model.text import clean, cut
from eventwatch.profiles.schema import PhaseSpec

_UNLISTED = PhaseSpec()
_clean = lru_cache(256)(clean)


def choose_phase(reading: Reading) -> ObservedPhase:
    variables, spec = reading.variables, reading.spec
    idle = reading.result.state == "idle"
    own = variables.text(spec.phase)
    entry = next((entry for entry in spec.phases if entry.idle == idle and _holds(reading, entry, own)), _UNLISTED)
    fallback = "Finished" if idle else "Failed" if reading.failed else "Running"
    name = cut(_clean(variables.text(entry.name) or own or fallback), 128)
    consulted = {key: bool(found.objects) for key, found in reading.lookups.found.items()}
    stated = variables.time(entry.since) or (variables.time(spec.phase_since) if name == own else None)
    description = variables.text(entry.description) or (variables.text(spec.phase_description) if name == own else "")
    return ObservedPhase(
        name,
        cut(_clean(description), 256) or _in_words(name),
        entry,
        stated,
        frozenset(key for key, present in consulted.items() if present),
        frozenset(key for key, present in consulted.items() if not present),
        frozenset(reading.profile.reaches(entry.when)),
    )


def _holds(reading: Reading, entry: PhaseSpec, own: str) -> bool:
    if (entry.own and own not in entry.own) or not reading.variables.test(entry.when):
        return False
    if entry.until == "":
        return True
    until = reading.variables.time(entry.until) or 0
    reading.result.valid_until.append(until)
    return reading.result.request.now < until


def _in_words(name: str) -> str:
    """WaitForRsyncPods becomes "Wait for rsync pods"."""
    return re.sub(r"(?<=[a-z])[A-Z](?=[a-z])|(?<=[a-z])(?=[A-Z]{2})", lambda match: f" {match[0].lower()}", name)

"""Whether the work has moved since the last diagnosis."""

import math

from eventwatch.diagnosis.observation import Observation, WorkDone
from eventwatch.diagnosis.state import Diagnosis, History, Peers


def high_water(history: History, observation: Observation) -> WorkDone | None:
    """An amount that falls and rises again has got no further. After a wait for somebody else, work starts afresh."""
    last, progress = history.work_done, observation.progress
    if observation.phase and observation.phase.spec.endless:
        return None
    if not (last and progress):
        return progress or last
    higher = {key: amount for key, amount in progress.amounts.items() if amount > last.amounts.get(key, -math.inf)}
    return WorkDone({**last.amounts, **higher} if higher else last.amounts, progress.pulse, None)


def moved_at(before: Diagnosis, history: History, observation: Observation, peers: Peers) -> float | None:
    last, now = history.work_done, high_water(history, observation)
    has_moved = last and now and (now.amounts, now.pulse) != (last.amounts, last.pulse)
    own = observation.request.now if has_moved else before.moved_at if last else None
    children = (peers.get(each.obj.metadata.uid) for each in observation.related if each.role == "child")
    return max(filter(None, [own, *(child.moved_at for child in children if child)]), default=None)

"""Since when an operation has been in its phase, and whether a change of phase counts yet."""

from eventwatch.diagnosis.observation import Observation
from eventwatch.diagnosis.state import History, Phase
from eventwatch.diagnosis.tracking.timers import Timer, TimerKind
from eventwatch.model.timeouts import WATCH_DELAY


def may_come_back(previous: Phase | None, history: History, observation: Observation) -> bool:
    """The phase has changed because something is absent, which another watch may be about to bring."""
    new = observation.phase
    if not (previous and new and new.name != previous.name and observation.state == "active" and history.caches_synced):
        return False
    return history.phase_found is not None and bool(new.absent & (history.phase_found | new.depends_on))


def dated_phase(previous: Phase | None, history: History, observation: Observation, now: float) -> Phase | None:
    if not (new := observation.phase):
        return previous
    stated = new.stated_since if new.stated_since and new.stated_since <= now else None
    if not history.caches_synced:
        seen, since = 0.0, stated or min(now, max(observation.began or now, observation.newest_change or 0))
        dated = since != now
    elif previous and previous.name == new.name and (new.spec.endless or not previous.endless):
        # A wait that was meant to be endless is no part of the wait that follows it under the same name.
        seen, since, dated = previous.seen, previous.since, previous.dated_by_cluster
        if stated and (stated > since or since == history.phase_stated):
            since, dated = stated, True
    else:
        change = history.timers.get(Timer(TimerKind.PHASE_CHANGE))
        seen = change.time if change else now
        # A phase that was seen to follow another has just begun, whatever older time its profile finds for it.
        is_stale = previous and observation.state == "active" and (stated or 0) < seen - WATCH_DELAY
        since = (None if is_stale else stated) or min(seen, observation.end or seen)
        dated = since != seen
    return Phase(new.name, new.description, since, bool(new.spec.endless), seen, dated)

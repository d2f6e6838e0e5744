"""The Monitor holds the owners and their diagnoses.

It diagnoses an owner again when something that it read has changed or one of its timers runs out. It does no I/O and
reads no clock, so the same object serves a live cluster, a recording, a dump and the tests.
"""

import heapq
import itertools
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from eventwatch.diagnosis.ledger import Change, Ledger
from eventwatch.diagnosis.observation import Observation, Related
from eventwatch.diagnosis.observe import observe
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Diagnosis, OperationState, Peers, compact
from eventwatch.diagnosis.track import OwnerContext, request_after, track, track_deletion
from eventwatch.model.evidence import Outcome
from eventwatch.model.objects import LOCAL, Obj
from eventwatch.model.timeouts import LONGEST_BACKOFF
from eventwatch.model.view import Query, Source, Unknown, View, Waker
from eventwatch.profiles.compiler import OwnerProfile

_SHORTEST_SLEEP = 0.1
LONGEST_REST = 1.0
_AT_REST = (OperationState.IDLE, OperationState.FAILED)


class Update(NamedTuple):
    """What came of diagnosing one owner."""

    owner: Obj
    profile: OwnerProfile
    diagnosis: Diagnosis | None
    """None if the owner could not be read or diagnosed. Its findings stand."""
    changes: list[Change]
    errors: tuple[str, ...] = ()
    """The profile's expressions that fail on it, and did not before."""
    bug: Exception | None = None
    outcome: Outcome | None = None
    """Set once for each operation, when it is seen to end or its failure is reported."""


def _always() -> bool:
    return True


class MonitoredOwner:
    __slots__ = (
        "_monitor",
        "asked_for",
        "at_start",
        "bug",
        "crashes",
        "deleted",
        "diagnosis",
        "errors",
        "ledger",
        "listed",
        "obj",
        "profile",
        "readable",
        "readers",
        "related",
        "rests_until",
        "unreadable",
        "view",
        "wake_at",
    )

    def __init__(self, monitor: "Monitor", obj: Obj, profile: OwnerProfile, at_start: bool) -> None:
        self._monitor = monitor
        self.obj = obj
        self.profile = profile
        self.at_start = at_start
        self.listed = False
        """Its changes come through `put`. Otherwise the Monitor reads it by name."""
        self.asked_for = False
        self.deleted = False
        self.unreadable = False
        """It is read by name, and the last try failed."""
        self.readable: Callable[[], bool] = _always
        self.view = monitor.source.view(self.wake)
        self.diagnosis: Diagnosis | None = None
        self.ledger = Ledger(monitor.settings.remind_every)
        self.errors: tuple[str, ...] = ()
        self.bug: Exception | None = None
        self.crashes = 0
        """How many diagnoses in a row have raised."""
        self.wake_at: float | None = None
        self.rests_until = 0.0
        """Until then, the changes that wake it are gathered for one diagnosis. The daemon sets this."""
        self.related: dict[MonitoredOwner, str] = {}
        """The owners whose diagnoses it reads, each with its role."""
        self.readers: dict[MonitoredOwner, str] = {}

    def wake(self) -> None:
        self._monitor.wake(self)

    @property
    def wanted(self) -> bool:
        """Somebody needs the causes of its failure, however old that is."""
        return self.asked_for or any(role in ("child", "run") for role in self.readers.values())


class Monitor:
    def __init__(
        self,
        source: Source,
        settings: Settings,
        on_wake: Waker = lambda: None,
        *,
        release_watches_on_failure: bool = True,
    ) -> None:
        """`on_wake` is called when there is work for `step` and there was none.

        A program that is about to show what led to a failure does not `release_watches_on_failure`.
        """
        self._release_watches_on_failure = release_watches_on_failure
        self.source = source
        self.settings = settings
        self.owners: dict[str, MonitoredOwner] = {}
        self.diagnoses = 0
        self._on_wake = on_wake
        self._queue: OrderedDict[MonitoredOwner, None] = OrderedDict()
        self._timers: list[tuple[float, int, MonitoredOwner]] = []
        self._serial = itertools.count()

    def put(self, obj: Obj, *, deleted: bool = False, at_start: bool = False) -> MonitoredOwner | None:
        """Takes the newest state of an object that may be an owner. `at_start`: it is from the first list."""
        owner, profile = self.owners.get(obj.metadata.uid), self.settings.profile_for(obj)
        if not profile and not (owner and owner.listed):
            return None
        owner = owner or self._add(obj, profile or self.settings.catalog.owners[0], at_start)
        owner.obj, owner.listed, owner.deleted = obj, True, deleted or not profile
        if profile and profile is not owner.profile:
            owner.profile, owner.diagnosis, owner.at_start = profile, None, False
        self.wake(owner)
        return owner

    def follow(self, obj: Obj, profile: OwnerProfile, *, exists: bool = True) -> MonitoredOwner:
        """Monitors one owner that somebody has asked for. It need not exist: the webhook asks before it does."""
        owner = self.owners.get(obj.metadata.uid) or self._add(obj, profile, at_start=True)
        owner.asked_for, owner.listed = True, owner.listed or not exists
        self.wake(owner)
        return owner

    def _add(self, obj: Obj, profile: OwnerProfile, at_start: bool) -> MonitoredOwner:
        owner = self.owners[obj.metadata.uid] = MonitoredOwner(self, obj, profile, at_start)
        return owner

    def wake(self, owner: MonitoredOwner) -> None:
        idle = not self._queue
        self._queue[owner] = None
        if idle:
            self._on_wake()

    def announce(self) -> None:
        """Reports all that is open once more, as after a start."""
        for owner in self.owners.values():
            owner.ledger = Ledger(self.settings.remind_every)
            self.wake(owner)

    @property
    def backlog(self) -> int:
        """The owners that wait to be diagnosed."""
        return len(self._queue)

    @property
    def next_wake(self) -> float | None:
        """When time alone will next matter."""
        while self._timers and self._timers[0][2].wake_at != self._timers[0][0]:
            heapq.heappop(self._timers)
        return self._timers[0][0] if self._timers else None

    def step(self, now: float) -> Iterator[Update]:
        """Diagnoses the owners that are due, one for each item taken. The caller may stop early and step again."""
        while (due := self.next_wake) is not None and due <= now:
            owner = heapq.heappop(self._timers)[2]
            owner.wake_at, self._queue[owner] = None, None
        while self._queue:
            owner = self._queue.popitem(last=False)[0]
            if now < owner.rests_until <= now + LONGEST_REST:
                self._set_timer(owner, min(owner.rests_until, owner.wake_at or owner.rests_until))
            else:
                yield self._attend(owner, now)

    def _attend(self, owner: MonitoredOwner, now: float) -> Update:
        diagnosis, before, known = None, owner.diagnosis, owner.errors
        shown = _as_read_by_others(owner)
        try:
            if owner.deleted or owner.readable():
                with owner.view as view:
                    diagnosis = self._diagnose(owner, view, now)
            owner.bug, owner.crashes = None, 0
        except Exception as error:
            # One owner's oddity must not blind eventwatch to the others.
            owner.bug, owner.errors, owner.crashes = error, (repr(error),), min(owner.crashes + 1, 20)
            diagnosis = track_deletion(before, now) if before and owner.deleted else None
        if diagnosis:
            owner.diagnosis = compact(diagnosis) if diagnosis.state in _AT_REST else diagnosis
            # An expression that was not reached this time has not been seen to work.
            owner.errors = tuple(dict.fromkeys((*(() if diagnosis.complete else known[-20:]), *diagnosis.errors)))
            changes = owner.ledger.update(diagnosis, now)
        else:
            changes = owner.ledger.remind(before, now)
        if owner.readers and shown != _as_read_by_others(owner):
            for reader in owner.readers:
                self.wake(reader)
        self._schedule(owner, diagnosis, now, asked_too_much=_needs_less(before, diagnosis))
        errors = tuple(error for error in diagnosis.errors if error not in known) if diagnosis else ()
        bug = owner.bug if owner.errors != known else None
        return Update(
            owner.obj, owner.profile, diagnosis, changes, errors, bug, diagnosis.concluded if diagnosis else None
        )

    def _diagnose(self, owner: MonitoredOwner, view: View, now: float) -> Diagnosis | None:
        if not owner.listed and not self._read_again(owner, view):
            return None
        self.diagnoses += 1
        settings = self.settings.under(owner.profile)
        request = request_after(owner.diagnosis, now, settings, wanted=owner.wanted)._replace(parts=owner.asked_for)
        observation = observe(owner.obj, owner.profile, view, settings, request)
        peers = {} if observation.old_failure else self._relate(owner, _related(owner, observation))
        return track(owner.diagnosis, observation, OwnerContext(settings, peers, owner.at_start, owner.deleted))

    def _read_again(self, owner: MonitoredOwner, view: View) -> bool:
        """False if it cannot be read now."""
        meta = owner.obj.metadata
        query = Query(LOCAL, owner.obj.type, meta.namespace, meta.name)
        found = view.find(query)
        owner.unreadable = found is Unknown.UNREADABLE
        if isinstance(found, Unknown):
            return owner.diagnosis is None or found is Unknown.LOADING
        current = next((obj for obj in found if obj.metadata.uid == meta.uid), None)
        last = next((obj for obj in view.gone(query) if obj.metadata.uid == meta.uid), owner.obj)
        owner.obj, owner.deleted = current or last, not current
        return True

    def _relate(self, owner: MonitoredOwner, related: list[Related]) -> Peers:
        """Links an owner to those whose diagnoses it reads, and monitors any of them that nobody else does."""
        if not related and not owner.related:
            return {}
        last = owner.diagnosis
        # What an old failure waited on is as old, though it is looked at only now.
        is_new = last and last.history.caches_synced and last.state is not OperationState.FAILED
        at_start = owner.at_start and not is_new
        before, owner.related = owner.related, {}
        peers: dict[str, Diagnosis | None] = {}
        for role, obj, profile in related:
            other = self.owners.get(obj.metadata.uid) or self._add(obj, profile, at_start)
            owner.related[other] = other.readers[owner] = role
            its = other.diagnosis
            unexplained = its and its.state is OperationState.FAILED and not its.findings and other.wanted
            if other not in before and (not its or unexplained):
                self.wake(other)
            # Two owners that each waited for the other's diagnosis would wait for ever.
            mutual = other.related.get(owner, "schedule") != "schedule"
            if its and not unexplained and (its.history.caches_synced or mutual):
                peers[obj.metadata.uid] = its
            elif not other.bug and other.readable():
                peers[obj.metadata.uid] = None
        for other in before.keys() - owner.related.keys():
            del other.readers[owner]
            if not other.listed:
                self.wake(other)
        return peers

    def _schedule(self, owner: MonitoredOwner, diagnosis: Diagnosis | None, now: float, asked_too_much: bool) -> None:
        at_rest = not diagnosis or diagnosis.state in _AT_REST
        if owner.deleted or (at_rest and not (owner.listed or owner.asked_for or owner.readers or owner.ledger.open)):
            self.forget(owner)
            return
        if diagnosis and diagnosis.state is OperationState.FAILED and not diagnosis.loading and owner.listed:
            # Nothing that happens to its objects now can change why it failed.
            if self._release_watches_on_failure:
                owner.view.release()
                self._relate(owner, [])
        elif diagnosis and (diagnosis.wake_at == now or asked_too_much):
            self.wake(owner)
        retry_at = now + min(2 ** (owner.crashes - 1), LONGEST_BACKOFF) if owner.crashes else None
        times = (diagnosis.wake_at if diagnosis else None, owner.ledger.next_reminder, retry_at)
        due = min((time for time in times if time and time != now), default=None)
        self._set_timer(owner, due and max(due, now + _SHORTEST_SLEEP))

    def _set_timer(self, owner: MonitoredOwner, due: float | None) -> None:
        if due and due != owner.wake_at:
            heapq.heappush(self._timers, (due, next(self._serial), owner))
        owner.wake_at = due
        if len(self._timers) > 4 * len(self.owners) + 64:
            # A timer that was moved stays in the heap until its old time, which may be days away.
            self._timers = sorted({entry[2]: entry for entry in self._timers if entry[0] == entry[2].wake_at}.values())

    def forget(self, owner: MonitoredOwner) -> None:
        self._relate(owner, [])
        for reader in owner.readers:
            del reader.related[owner]
            self.wake(reader)
        del self.owners[owner.obj.metadata.uid]
        self._queue.pop(owner, None)
        owner.view.release()
        owner.wake_at, owner.readers = None, {}


def _needs_less(before: Diagnosis | None, diagnosis: Diagnosis | None) -> bool:
    """It has looked at something only for a finding that has now ended. One more diagnosis releases those watches."""
    if not (before and diagnosis):
        return False
    ended = (each.finding for id_, each in before.history.findings.items() if id_ not in diagnosis.history.findings)
    return (before.stalled and not diagnosis.stalled) or any(finding.place.is_awaited for finding in ended)


def _related(owner: MonitoredOwner, observation: Observation) -> list[Related]:
    """A schedule that cannot see its runs holds on to them, as nobody else keeps their timers."""
    if "recurrence" not in observation.unreadable_sources:
        return observation.related
    runs = [Related("run", run.obj, run.profile) for run, role in owner.related.items() if role == "run"]
    return [*observation.related, *runs]


def _as_read_by_others(owner: MonitoredOwner) -> object:
    """What of a diagnosis can change another's. Progress is not in it: a timer that runs out reads that afresh."""
    if not owner.readers or not (diagnosis := owner.diagnosis):
        return bool(owner.bug)
    cause, recurrence = diagnosis.cause, diagnosis.recurrence
    return (
        (
            diagnosis.state,
            diagnosis.history.caches_synced,
            diagnosis.is_progressing,
            diagnosis.measured,
            bool(owner.bug),
        ),
        cause and (cause.finding.id, cause.finding.cause_id, cause.finding.gist),
        recurrence and recurrence.last_duration,
    )

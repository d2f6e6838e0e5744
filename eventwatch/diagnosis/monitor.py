"""The Monitor holds the owners and their diagnoses.

It diagnoses an owner again when something that it read has changed or one of its timers runs out. It does no I/O and
reads no clock, so the same object serves a live cluster, a recording, a dump and the tests.
"""

import heapq
import itertools
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from eventwatch.diagnosis.diagnose import diagnose
from eventwatch.diagnosis.ledger import Change, Ledger
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Diagnosis, Memory, OperationState
from eventwatch.model.evidence import Outcome
from eventwatch.model.objects import Obj
from eventwatch.model.view import Source, Waker
from eventwatch.profiles.compiler import OwnerProfile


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


class MonitoredOwner:
    def __init__(self, monitor: "Monitor", obj: Obj, profile: OwnerProfile, at_start: bool) -> None:
        self._monitor = monitor
        self.obj = obj
        self.profile = profile
        self.deleted = False
        self.readable: Callable[[], bool] = lambda: True
        self.view = monitor.source.view(self.wake)
        self.memory = Memory(settled=not at_start)
        self.diagnosis: Diagnosis | None = None
        self.ledger = Ledger(monitor.settings.remind_every)
        self.errors: tuple[str, ...] = ()
        self.wake_at: float | None = None

    def wake(self) -> None:
        self._monitor.wake(self)


class Monitor:
    def __init__(self, source: Source, settings: Settings, on_wake: Waker = lambda: None) -> None:
        """`on_wake` is called when there is work for `step` and there was none."""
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
        if not owner:
            if not profile:
                return None
            owner = self.owners[obj.metadata.uid] = MonitoredOwner(self, obj, profile, at_start)
        owner.obj, owner.deleted = obj, deleted or not profile
        if profile and profile is not owner.profile:
            owner.profile, owner.memory = profile, Memory(settled=True)
        self.wake(owner)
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
            yield self._attend(self._queue.popitem(last=False)[0], now)

    def _attend(self, owner: MonitoredOwner, now: float) -> Update:
        diagnosis, bug, known = None, None, owner.errors
        if owner.deleted or owner.readable():
            self.diagnoses += 1
            try:
                with owner.view as view:
                    diagnosis = diagnose(
                        owner.obj, owner.profile, view, owner.memory, now, self.settings, deleted=owner.deleted
                    )
            except Exception as error:
                # One owner's oddity must not blind eventwatch to the others.
                owner.errors = (repr(error),)
                bug = error if owner.errors != known else None
        outcome: Outcome | None = None
        if diagnosis:
            if diagnosis.state is OperationState.FAILED and diagnosis.findings:
                outcome = "failed"
            owner.memory, owner.diagnosis = diagnosis.memory, diagnosis
            # An expression that was not reached this time has not been seen to work.
            owner.errors = tuple(dict.fromkeys((*(() if diagnosis.complete else known[-20:]), *diagnosis.errors)))
            changes = owner.ledger.update(diagnosis, now)
        else:
            standing = [] if owner.deleted else [f for f in owner.memory.findings.values() if f.due]
            changes = owner.ledger.diff(owner.diagnosis.operation if owner.diagnosis else None, standing, {}, now)
        errors = tuple(error for error in diagnosis.errors if error not in known) if diagnosis else ()
        if owner.deleted:
            self.forget(owner)
        else:
            if owner.memory.state is OperationState.FAILED:
                owner.view.release()
            elif diagnosis and diagnosis.ended:
                self.wake(owner)  # To let go of what was asked only to see how things ended.
            times = (diagnosis.wake_at if diagnosis else None, owner.ledger.next_reminder)
            due = min(filter(None, times), default=None)
            due = due and max(due, now + 0.1)
            if due and due != owner.wake_at:
                heapq.heappush(self._timers, (due, next(self._serial), owner))
            owner.wake_at = due
        return Update(owner.obj, owner.profile, diagnosis, changes, errors, bug, outcome)

    def forget(self, owner: MonitoredOwner) -> None:
        del self.owners[owner.obj.metadata.uid]
        self._queue.pop(owner, None)
        owner.view.release()
        owner.wake_at = None

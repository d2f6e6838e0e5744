"""The pure core on a virtual clock: a View over plain memory, fed with acts in the scene format.

    world = World(patience=1)                 Settings' options; also `profiles=[path]` and `progress=True`
    world.act({...})                          stages it, and gives the lines of the next moment. The first is start-up
    world.wait(600)                           lets time pass, and gives the lines printed meanwhile
    world.act({...}, lags={"Pod": 3})         the watch of that kind delivers this act late
    world.unknown["Pod"] = Unknown.UNREADABLE that kind ("Event" and "log" too) has no answer

It is no API server: nothing is validated or defaulted. Clusters other than the local one are unreadable.
"""

import functools
import heapq
import itertools
import json
import uuid
from datetime import UTC, datetime

import msgspec

from eventwatch.diagnosis.diagnose import diagnose
from eventwatch.diagnosis.ledger import Ledger
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Memory
from eventwatch.kinds.registry import from_plain
from eventwatch.model.events import Event, Occurrence, subjects
from eventwatch.model.view import Unknown
from eventwatch.profiles.catalog import Catalog
from eventwatch.report.lines import encode, line_of
from eventwatch.store.events import EventStore
from tests.support import acts

START = 1_800_000_000.25


@functools.cache
def catalog(*paths):
    return Catalog(paths)


class World:
    def __init__(self, *, profiles=(), progress=False, strict=True, **options):
        self.settings = Settings(catalog(*profiles), **options)
        self.now = START
        self.unknown = {}
        self.lines = []
        self.asked = set()
        self.staged = {}
        self._progress, self._strict = progress, strict
        self._objects, self._gone, self._logs = {}, [], {}
        self._store = EventStore()
        self._deliveries, self._due = [], {}
        self._serial = itertools.count(1)
        self.restart()

    def restart(self):
        """The daemon stores nothing."""
        self.diagnoses, self._owners, self._started = {}, {}, False

    def act(self, act, lags=None):
        self.stage(act, lags)
        return self.wait(0)

    def stage(self, act, lags=None):
        self._lags = lags or {}
        moment, lookup = datetime.fromtimestamp(self.now, UTC), self.staged.__getitem__
        self._logs |= acts.expand(act.get("logs", {}), moment, lookup)
        for entry in act.get("objects", ()):
            manifest = acts.build_object(entry, moment, lookup)
            for implied in acts.implied_objects(manifest):
                if acts.key_of(implied) not in self.staged:
                    self._put(implied)
            self._put(manifest)
        for entry in act.get("events", ()):
            event = acts.build_event(entry, moment, lookup, next(self._serial))
            event["metadata"]["creationTimestamp"] = acts.ago(moment, 0)
            self._deliver("Event", self._add_event, msgspec.convert(event, Event))
        for key in acts.expand(act.get("terminate", []), moment, lookup):
            self._put(acts.merge_patch(self.staged[key], {"metadata": {"deletionTimestamp": acts.ago(moment, 0)}}))
        for key in acts.expand(act.get("delete", []), moment, lookup):
            manifest = self.staged.pop(key)
            self._deliver(manifest["kind"], self._remove, key)

    def wait(self, seconds):
        end, first = self.now + seconds, len(self.lines)
        while True:
            while self._deliveries and self._deliveries[0][0] <= self.now:
                *_, apply, arguments = heapq.heappop(self._deliveries)
                apply(*arguments)
            times = [*self._diagnose_all(), *(delivery[0] for delivery in self._deliveries[:1])]
            upcoming = min((time for time in times if time), default=end + 1)
            assert upcoming > self.now, "a diagnosis asks to be woken in the past"
            self.now = min(upcoming, end)
            if upcoming > end:
                return self.lines[first:]

    def diagnosis(self, name):
        """The latest one of the owner of that name."""
        return next(found for found in self.diagnoses.values() if found.operation.owner.name == name)

    def _put(self, manifest):
        key = acts.key_of(manifest)
        uid = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{key}/{next(self._serial)}"))
        born = {"metadata": {"uid": uid, "creationTimestamp": acts.ago(datetime.fromtimestamp(self.now, UTC), 0)}}
        merged = self.staged[key] = acts.merge_patch(self.staged.get(key, born), manifest)
        self._deliver(manifest["kind"], self._objects.__setitem__, key, from_plain(merged))

    def _deliver(self, kind, apply, *arguments):
        # A watch can lag, but it keeps its own order.
        due = self._due[kind] = max(self._due.get(kind, 0), self.now + self._lags.get(kind, 0))
        heapq.heappush(self._deliveries, (due, next(self._serial), apply, arguments))

    def _remove(self, key):
        self._gone.append((self.now, self._objects.pop(key)))

    def _add_event(self, event):
        self._store.add(event.subject, Occurrence.of(event, self.now))

    def _diagnose_all(self):
        self.asked = set()
        present = {obj.metadata.uid: obj for obj in self._objects.values()}
        for uid, obj in present.items():
            if profile := self.settings.profile_for(obj):
                fresh = (Memory(settled=self._started), Ledger(self.settings.remind_every))
                self._owners[uid] = (obj, profile, *self._owners.get(uid, (obj, profile, *fresh))[2:])
        self._started = True
        for uid, (obj, profile, memory, ledger) in list(self._owners.items()):
            found = diagnose(obj, profile, self, memory, self.now, self.settings, deleted=uid not in present)
            assert not (self._strict and found.errors), found.errors
            self.diagnoses[uid], self._owners[uid] = found, (obj, profile, found.memory, ledger)
            changes = [change for change in ledger.update(found, self.now) if change.finding or self._progress]
            self.lines += [json.loads(encode(line_of(change, self.now))) for change in changes]
            if uid in present:
                yield from (found.wake_at, None if found.state == "failing" else ledger.next_reminder)
            else:
                del self._owners[uid]

    def _unanswered(self, cluster, kind):
        self.asked.add(kind)
        return self.unknown.get(kind) if cluster.local else Unknown.UNREADABLE

    def find(self, query):
        found = [obj for obj in self._objects.values() if obj.type == query.kind and query.matches(obj)]
        found.sort(key=lambda obj: (obj.metadata.namespace, obj.metadata.name))
        return self._unanswered(query.cluster, query.kind.name) or found

    def gone(self, query):
        recent = (obj for time, obj in self._gone if time > self.now - 60)
        return [obj for obj in recent if obj.type == query.kind and query.matches(obj)]

    def events(self, ref, uid):
        summaries = [summary for subject in subjects(ref, uid) for summary in self._store.summaries(subject).values()]
        return self._unanswered(ref.cluster, "Event") or summaries

    def await_repeat(self, ref, uid, reason):
        """Everything is diagnosed at every step here."""

    def log(self, query):
        return self._unanswered(query.pod.cluster, "log") or query.reader(self._logs.get(query.pod.path, ""))

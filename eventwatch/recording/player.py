"""Plays a recording into a MemorySource, on the recording's own clock."""

import contextlib
import math
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator
from functools import partial

import msgspec

from eventwatch.kinds.registry import decoder
from eventwatch.kinds.rules import POD
from eventwatch.model.errors import UserError
from eventwatch.model.events import EVENT, Event
from eventwatch.model.objects import Kind
from eventwatch.model.view import LogQuery, Unknown
from eventwatch.recording.format import CHANGES, Coverage, Line, decode_head
from eventwatch.recording.reader import Entry, RecordingReader
from eventwatch.store.linking import Linker, Name
from eventwatch.store.logs import ContainerRun, LogLine, split_log
from eventwatch.store.memory import LOGS, MemoryCluster, MemorySource
from eventwatch.store.versions import KindMatcher

_SAMPLE = 200
LOG_DELAY = 10.0
"""A recorder gets a log's lines up to this long after they were written, whereas a live read has them at once."""


class Player:
    """`source` holds the clusters as they were at `now`. It begins with the state at the start."""

    def __init__(
        self, reader: RecordingReader, ignored_annotations: Collection[str] = (), kinds: KindMatcher | None = None
    ) -> None:
        """With `kinds`, objects of another API version are read as the profiles' own."""
        self.reader = reader
        self._kinds = kinds or KindMatcher()
        self.served = {self._kinds.read_as(kind.type) for kind in reader.start.line.kinds or () if kind.plural != ""}
        """The kinds that the cluster is known to have had."""
        self.now = reader.start.time
        self.source = MemorySource(lambda: self.now, ignored_annotations)
        self._entries = iter(reader)
        self._ahead: deque[Entry] = deque()
        self._damage: UserError | None = None
        self._clusters: dict[str, MemoryCluster] = {}
        self._early_logs: list[Line] | None = []
        self._linkers = self._linkers_if_cleaned()
        self._apply(reader.start.line)
        self.play_until(self.now)
        # The state at the start is in no order, so a log may have come before its pod.
        early, self._early_logs = self._early_logs, None
        for line in early:
            self._add_log(line)

    @property
    def next_time(self) -> float | None:
        """That of the next entry, if there is one. Raises a UserError on reaching a damaged line."""
        if self._ahead or self._read_ahead():
            return self._ahead[0].time
        if self._damage:
            raise self._damage
        return None

    def play_until(self, time: float) -> None:
        """Applies the entries up to that time. The clock ends there, or with `math.inf` at the last entry."""
        while (self._ahead or self._read_ahead()) and self._ahead[0].time <= time:
            entry = self._ahead.popleft()
            self.now = max(self.now, entry.time)
            try:
                self._apply(entry.line)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                raise self.reader.damaged(entry.number, error) from None
        if time < math.inf:
            self.now = max(self.now, time)

    def passed_over(self) -> list[str]:
        """Sentences on what was not read, and may have been an operation."""
        return [
            *self._kinds.passed_over(),
            *(each for linker in self._linkers.values() for each in linker.passed_over()),
        ]

    def _linkers_if_cleaned(self) -> dict[str, Linker]:
        """For each cluster whose first objects show that the uids have been removed."""
        while len(self._ahead) < _SAMPLE and self._read_ahead():
            pass
        objects: dict[str, list[tuple[Name, str]]] = defaultdict(list)
        for line in (entry.line for entry in self._ahead if entry.line.type in CHANGES):
            # Damage is reported when it is played.
            with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                if (head := decode_head(line.object)).kind != EVENT.name:
                    meta = head.metadata
                    objects[line.cluster or ""].append((Name(head.kind, meta.namespace, meta.name), meta.uid))
        return {name: linker for name, found in objects.items() if (linker := Linker(found, name)).needed}

    def _read_ahead(self) -> bool:
        if self._damage:
            return False
        try:
            self._ahead.append(next(self._entries))
        except StopIteration:
            return False
        except UserError as error:
            # It is raised when the clock gets there, so that all before it is played.
            self._damage = error
            return False
        return True

    def _cluster(self, name: str) -> MemoryCluster:
        if name not in self._clusters:
            cluster = self._clusters[name] = self.source.cluster(name)
            cluster.logs.unwritten = partial(self._logged_by_now, name)
            cluster.set_state(None, Unknown.UNREADABLE)
            if (start := self.reader.start.line).covers is None:
                for kind in (LOGS, *(kind.type for kind in start.kinds or ())):
                    cluster.set_state(self._kinds.read_as(kind), None)
        return self._clusters[name]

    def _apply(self, line: Line) -> None:
        cluster = self._cluster(line.cluster or "")
        if line.type in CHANGES:
            self._put(cluster, line)
        elif line.type == "LOG":
            self._add_log(line)
        for part in line.covers or ():
            version = self._kinds.read_as(Kind(part.api_version, part.kind)).api_version
            make_readable(self._cluster(part.cluster), msgspec.structs.replace(part, api_version=version))

    def _put(self, cluster: MemoryCluster, line: Line) -> None:
        head = decode_head(line.object)
        kind = self._kinds.of_object(Kind(head.api_version, head.kind))
        self.served.add(kind)
        linker = self._linkers.get(line.cluster or "")
        if not (linker or self._kinds.other_versions):
            cluster.put_raw(kind, line.object, line.type)
            return
        ignored = self.source.ignored_annotations
        value = msgspec.json.decode(line.object, type=Event) if kind == EVENT else decoder(kind, ignored)(line.object)
        self._kinds.align_owners(value)
        if linker:
            linker.link(value)
        if isinstance(value, Event):
            cluster.events.put(value, line.type)
        else:
            value.metadata.resource_version = ""
            cluster.objects(kind).cache.put(value, line.type == "DELETED")

    def _add_log(self, line: Line) -> None:
        cluster = self._cluster(line.cluster or "")
        # The last lines of a deleted pod must not become the first ones of its namesake.
        if cluster.objects(POD).cache.get(line.namespace, line.pod):
            cluster.add_log(line.namespace, line.pod, line.text, line.container, line.restart or 0, stamped=True)
        elif self._early_logs is not None:
            self._early_logs.append(line)

    def _logged_by_now(self, cluster: str, query: LogQuery, run: ContainerRun, ended: bool) -> Iterator[LogLine]:
        """The lines of that run which the recorder is about to get."""
        horizon, pod = self.now + LOG_DELAY, (query.pod.namespace, query.pod.name)
        while (not self._ahead or self._ahead[-1].time <= horizon) and self._read_ahead():
            pass
        for line in [e.line for e in self._ahead if e.time <= horizon and (e.line.cluster or "") == cluster]:
            if line.type == "ADDED" and _is_pod(line, pod):
                return  # From here on, the name is another pod's.
            if line.type == "LOG" and (line.namespace, line.pod, line.container, line.restart or 0) == (*pod, *run):
                yield from (new for new in split_log(line.text, stamped=True) if ended or (new.time or 0) <= self.now)


def _is_pod(line: Line, pod: tuple[str, str]) -> bool:
    try:
        head = decode_head(line.object)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return False  # It is reported when it is played.
    return (head.api_version, head.kind) == POD and (head.metadata.namespace, head.metadata.name) == pod


def make_readable(cluster: MemoryCluster, part: Coverage) -> None:
    kind = Kind(part.api_version, part.kind)
    if part.labels:
        cluster.set_readable_by_labels(kind, part.labels)
    else:
        cluster.set_state(kind, None, part.namespace)


Play = Callable[[Player, float], None]
"""Goes through a recording step by step, no further than that time."""


def load(
    reader: RecordingReader,
    until: float = math.inf,
    ignored_annotations: Collection[str] = (),
    kinds: KindMatcher | None = None,
    play: Play = lambda *_: None,
) -> Player:
    """The clusters as they were at that time, or at the recording's end: see the result's `source` and `now`."""
    player = Player(reader, ignored_annotations, kinds)
    play(player, until)
    player.play_until(until)
    _ = player.next_time
    return player

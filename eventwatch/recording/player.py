"""Plays a recording into a MemorySource, on the recording's own clock."""

import math
from collections import deque
from collections.abc import Collection, Iterator
from functools import partial

import msgspec

from eventwatch.kinds.rules import POD
from eventwatch.model.errors import UserError
from eventwatch.model.objects import Kind
from eventwatch.model.view import LogQuery, Unknown
from eventwatch.recording.format import CHANGES, Coverage, Line, decode_head
from eventwatch.recording.reader import Entry, RecordingReader
from eventwatch.store.logs import ContainerRun, LogLine, split_log
from eventwatch.store.memory import LOGS, MemoryCluster, MemorySource

LOG_DELAY = 10.0
"""A recorder gets a log's lines up to this long after they were written, whereas a live read has them at once."""


class Player:
    """`source` holds the clusters as they were at `now`. It begins with the state at the start."""

    def __init__(self, reader: RecordingReader, ignored_annotations: Collection[str] = ()) -> None:
        self.reader = reader
        self.now = reader.start.time
        self.source = MemorySource(lambda: self.now, ignored_annotations)
        self._entries = iter(reader)
        self._ahead: deque[Entry] = deque()
        self._damage: UserError | None = None
        self._clusters: dict[str, MemoryCluster] = {}
        self._early_logs: list[Line] | None = []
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

    def _read_ahead(self) -> bool:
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
                    cluster.set_state(kind, None)
        return self._clusters[name]

    def _apply(self, line: Line) -> None:
        cluster = self._cluster(line.cluster or "")
        if line.type in CHANGES:
            head = decode_head(line.object)
            cluster.put_raw(Kind(head.api_version, head.kind), line.object, line.type)
        elif line.type == "LOG":
            self._add_log(line)
        for part in line.covers or ():
            make_readable(self._cluster(part.cluster), part)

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


def load(reader: RecordingReader, until: float = math.inf, ignored_annotations: Collection[str] = ()) -> Player:
    """The clusters as they were at that time, or at the recording's end: see the result's `source` and `now`."""
    player = Player(reader, ignored_annotations)
    player.play_until(until)
    _ = player.next_time
    return player

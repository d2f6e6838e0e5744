"""Serves a dump's logs as the API would. A log that the dump lacks is unreadable, never empty."""

import contextlib
import heapq
import re
from collections.abc import Iterable, Iterator

from eventwatch.dump import logs
from eventwatch.dump.contents import ClusterContents
from eventwatch.dump.layouts import LogName
from eventwatch.kinds.pod import Pod
from eventwatch.model.times import parse_time
from eventwatch.model.view import LogQuery, Unknown
from eventwatch.store.logs import LogLine, split_log
from eventwatch.store.memory_logs import LogCluster, MemoryLogs

# The API's timestamps always have nine digits, which tells them from those that programs write themselves.
_STAMPED = re.compile(r"\d{4}-\d\d-\d\dT[\d:]{8}\.\d{9}(?:Z|[+-][\d:]{5}) ")
_VELERO_SERVER = "velero"
"""The container's name, and the value of its pod's label `deploy`."""
_LOGRUS_TIME = re.compile(r'\btime(?:=|":)"([^"]{20,35})"')


class DumpLogs(MemoryLogs):
    def __init__(self, cluster: LogCluster, contents: ClusterContents, lacking: set[LogName]) -> None:
        super().__init__(cluster)
        self._contents = contents
        self._lacking = lacking
        self._ends: dict[logs.Log, float] = {}

    def lines(self, query: LogQuery) -> Iterable[LogLine] | Unknown:
        text = self._saved(query)
        lines = split_log(text, stamped=bool(_STAMPED.match(text))) if text else []
        if self._is_velero_server(query) and not query.previous and (own := list(self._velero_logs(query.since))):
            # They outlast the server's log, which is rotated and ends with its pod.
            return heapq.merge(*own, _dated(lines), key=lambda line: line.time or 0)
        if text is None:
            self._lacking.add(LogName(query.pod.namespace, query.pod.name, query.container, query.previous))
            return Unknown.UNREADABLE
        return lines

    def _is_velero_server(self, query: LogQuery) -> bool:
        pod = self._pod(query)
        return _VELERO_SERVER in (query.container, pod and pod.metadata.labels.get("deploy"))

    def _velero_logs(self, since: float | None) -> Iterator[list[LogLine]]:
        for log in self._contents.velero_logs:
            if log not in self._ends or self._ends[log] >= (since or 0):
                with contextlib.suppress(OSError):
                    lines = list(_dated(split_log(logs.text_of(log), stamped=False)))
                    self._ends[log] = end = (lines[-1].time or 0) if lines else 0
                    # For a Backup that has not ended, the file holds only the CLI's refusal.
                    if end and end >= (since or 0):
                        yield lines

    def _saved(self, query: LogQuery) -> str | None:
        ref = query.pod
        statuses = pod.containers if isinstance(pod := self._pod(query), Pod) else []
        # While a container waits to be restarted, its last run is both the current and the previous one.
        waiting = any(status.name == query.container and status.state.waiting for status in statuses)
        text = None
        for previous in (query.previous, not query.previous) if waiting else (query.previous,):
            for container in (query.container, ""):
                if log := self._contents.logs.get(LogName(ref.namespace, ref.name, container, previous)):
                    with contextlib.suppress(OSError):
                        if text := logs.text_of(log):
                            return text
        return text


def _dated(lines: Iterable[LogLine]) -> Iterator[LogLine]:
    """A line without a time of its own belongs to the one before it."""
    time = None
    for line in lines:
        time = line.time or ((match := _LOGRUS_TIME.search(line.text)) and parse_time(match[1])) or time
        yield LogLine(time, line.text)

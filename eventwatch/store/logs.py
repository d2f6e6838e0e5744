"""Container logs in memory, served as a kubelet would serve them."""

import re
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from eventwatch.kinds.pod import Pod
from eventwatch.model.logs import LogSource
from eventwatch.model.objects import Obj
from eventwatch.model.times import parse_time
from eventwatch.model.view import LogQuery

TAIL_LINES = 2000
TAIL_BYTES = 4 << 20
ROTATION = 10 << 20
"""The size at which a kubelet begins a new file, and no longer serves the older lines."""
_STAMP = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d))(?: |$)")


class LogLine(NamedTuple):
    time: float | None
    text: str


class ContainerRun(NamedTuple):
    """One life of a container."""

    container: str
    """Empty stands for any container that has no log of its own."""
    restart: int | None
    """The container's restartCount at the time. None stands for any run that has no log of its own."""


def split_log(text: str, *, stamped: bool) -> list[LogLine]:
    """`stamped`: a line may open with the API's timestamp, which is not part of its text."""
    lines = text.removesuffix("\n").split("\n") if text else []
    stamps = [_STAMP.match(line) if stamped else None for line in lines]
    return [
        LogLine(parse_time(stamp[1]), line[stamp.end() :]) if stamp else LogLine(None, line)
        for line, stamp in zip(lines, stamps, strict=True)
    ]


def query_for(source: LogSource, since: float, optional: bool) -> LogQuery:
    """The request for the lines of a followed container."""
    return LogQuery(source.pod, source.container, _nothing, source.uid, source.previous, since, optional)


def _nothing(text: str) -> tuple[()]:
    return ()


def served(lines: Iterable[LogLine], query: LogQuery) -> str:
    """What the API gives for that query."""
    if query.since is None:
        return "".join(f"{line.text}\n" for line in deque(lines, TAIL_LINES))[:TAIL_BYTES]
    return "".join(f"{line.text}\n" for line in lines if line.time is None or line.time >= int(query.since))


class PodLogs:
    """The logs of one pod: of each container the last two runs, and of each run the last ROTATION characters."""

    def __init__(self) -> None:
        self._lines: dict[ContainerRun, deque[LogLine]] = {}
        self._sizes: dict[ContainerRun, int] = {}

    def add(self, run: ContainerRun, lines: list[LogLine]) -> None:
        if run not in self._lines:
            # One more than a kubelet keeps, because a run's first lines can come before its pod's status names it.
            for restart in self._restarts(run.container)[:-2]:
                del self._lines[old := ContainerRun(run.container, restart)], self._sizes[old]
            self._lines[run], self._sizes[run] = deque(), 0
        kept = self._lines[run]
        kept.extend(lines)
        self._sizes[run] += sum(len(line.text) + 32 for line in lines)
        while self._sizes[run] > ROTATION and len(kept) > 1:
            self._sizes[run] -= len(kept.popleft().text) + 32

    def _restarts(self, container: str) -> list[int]:
        return sorted(run.restart for run in self._lines if run.container == container and run.restart is not None)

    def run_for(self, query: LogQuery, pod: Obj | None) -> tuple[ContainerRun, bool]:
        """The run that the query means, and whether it is known to have ended."""
        statuses = pod.containers if isinstance(pod, Pod) else []
        if not (status := next((status for status in statuses if status.name == query.container), None)):
            newest = max(self._restarts(query.container), default=0)
            return ContainerRun(query.container, newest - query.previous), query.previous
        # While a container waits to be restarted, its last run is both the current and the previous one.
        back = query.previous and not status.state.waiting
        ended = query.previous or not status.state.running
        return ContainerRun(query.container, (status.restart_count or 0) - back), ended

    def lines(self, run: ContainerRun) -> Iterable[LogLine]:
        candidates = run, ContainerRun(run.container, None), ContainerRun("", None)
        return next((self._lines[each] for each in candidates if each in self._lines), ())

"""Each watch holds a connection. They must leave enough of the process's open files for probes, alerts and lists."""

import contextlib
import math
import sys
from collections.abc import Iterator

from eventwatch.cluster.api.link import OutOfFiles

_WANTED = 10_240
"""The most that macOS grants, though it states no hard limit."""


class FileBudget:
    def __init__(self) -> None:
        self._limit = math.inf
        self._watches = 0

    def raise_limit(self) -> None:
        if sys.platform != "win32":
            import resource

            soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
            if soft != resource.RLIM_INFINITY:
                self._limit = max(soft, _WANTED if hard == resource.RLIM_INFINITY else min(hard, _WANTED))
                resource.setrlimit(resource.RLIMIT_NOFILE, (self._limit, hard))

    @contextlib.contextmanager
    def one_watch(self) -> Iterator[None]:
        if self._watches >= self._limit - min(max(48, self._limit / 4), 512):
            raise OutOfFiles(
                f"more than {self._watches} watches are needed, which do not fit in the limit of {self._limit} open "
                "files. Raise the limit (ulimit -n), allow list and watch cluster-wide so that namespaces share their "
                "watches, or give each eventwatch fewer namespaces"
            )
        self._watches += 1
        try:
            yield
        finally:
            self._watches -= 1


budget = FileBudget()

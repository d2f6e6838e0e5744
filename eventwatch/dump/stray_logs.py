"""Quotes the logs of pods that an operation looked for, where a dump has the logs and not the pods, as MTV's has."""

import textwrap
from collections.abc import Iterable, Iterator

from eventwatch.dump import logs
from eventwatch.dump.layouts import LogName
from eventwatch.dump.source import DumpCluster
from eventwatch.model.view import Query
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.logs import TextReader
from eventwatch.store.memory import MemorySource

_MOST_QUOTED = 5
_MOST_READ = 50
_TAIL = 1 << 20


def errors_in_stray_logs(source: MemorySource, profiles: Iterable[OwnerProfile]) -> list[str]:
    """They are no findings: without the pod, nothing says that it failed, or that it was this run's."""
    own = (lookup.log for profile in profiles for lookup in profile.spec.objects.values() if lookup.log.errors)
    readers = [TextReader(errors, after, fall_back=False) for errors, after in {(x.errors, x.after): 0 for x in own}]
    quotes: list[str] = []
    for cluster in (source.local, *source.remotes.values()):
        if isinstance(cluster, DumpCluster):
            for name in list(_sought(cluster))[:_MOST_READ]:
                if len(quotes) < _MOST_QUOTED and (error := _error_in(cluster.saved_logs[name], readers)):
                    pod, error = f"{name.namespace}/{name.pod}", textwrap.indent(error, "> ")
                    quotes.append(f"The files lack Pod {pod}, but have its log, which may give the cause:\n{error}")
    return quotes


def _sought(cluster: DumpCluster) -> Iterator[LogName]:
    for name in sorted(cluster.saved_logs):
        queries = (query for query in cluster.unanswered_pods if query.namespace == name.namespace)
        if any(_may_be(name.pod, query) for query in queries):
            yield name


def _may_be(pod: str, query: Query) -> bool:
    """Operators name a pod after what they label it with: `vmID: vm-1` is on `plan-vm-1-abcde`."""
    return pod == query.name or any(f"-{value}-" in f"-{pod}-" for _, value in query.labels if value)


def _error_in(log: logs.Log, readers: list[TextReader]) -> str:
    try:
        text = logs.text_of(log)[-_TAIL:]
    except OSError:
        return ""
    found = (entry["message"] for reader in readers or [TextReader(or_last_lines=False)] for entry in reader(text))
    return next(found, "")

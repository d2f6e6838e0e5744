"""Says what a diagnosis needed and the files lack, with the commands that collect it."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from eventwatch.dump import names
from eventwatch.dump.layouts import EVERY_NAMESPACE, LogName, advised_log_name, advised_name
from eventwatch.dump.source import DumpCluster
from eventwatch.kinds.registry import rules_of
from eventwatch.kinds.rules import CLAIM, NODE, POD, STORAGE_CLASS, VOLUME
from eventwatch.model.events import EVENT
from eventwatch.model.objects import LOCAL, Kind
from eventwatch.model.text import listing
from eventwatch.store.memory import LOGS, Asked, MemorySource

_MOST_LOGS = 5
# A diagnosis stops at the first link that it cannot read. Asking for the usual next ones saves a second request.
_USUALLY_NEXT = {POD: (CLAIM, EVENT), CLAIM: (POD, EVENT), VOLUME: (NODE, STORAGE_CLASS), NODE: (VOLUME, STORAGE_CLASS)}


def what_to_collect(source: MemorySource, unanswered: Iterable[Asked]) -> list[str]:
    """A sentence and a command for each place in which something is lacking."""
    kinds: dict[tuple[str, str], set[Kind]] = defaultdict(set)
    for asked in sorted(unanswered):
        cluster = "" if asked.cluster == source.local.name else asked.cluster
        scope = asked.namespace or (EVERY_NAMESPACE if rules_of(asked.kind).namespaced else "")
        kinds[cluster, scope].add(asked.kind)
    return [
        _for_kinds(cluster, scope, sorted(lacking), (source.remotes[cluster] if cluster else source.local).state_of)
        for (cluster, scope), lacking in kinds.items()
    ]


def logs_to_collect(source: MemorySource) -> list[str]:
    advice = []
    for name, cluster in {"": source.local, **source.remotes}.items():
        if isinstance(cluster, DumpCluster) and (lacking := sorted(cluster.lacking_logs)):
            pods = list(dict.fromkeys(f"{log.namespace}/{log.pod}" for log in lacking))
            lines = [_log_command(log, name) for log in lacking[:_MOST_LOGS]]
            advice.append(_with_commands(f"the log of Pod {listing(pods)}", name, lines))
    return advice


def what_to_record(source: MemorySource, unanswered: Sequence[Asked]) -> str:
    remotes = sorted({asked.cluster for asked in unanswered} - {source.local.name})
    words = ["eventwatch", "record", "more.jsonl.gz", "--for", "1m"]
    words += ["--read-logs"] * any(asked.kind == LOGS for asked in unanswered)
    words += [word for remote in remotes for word in ("--remote", f"{remote}=CONTEXT")]
    what = listing(list(dict.fromkeys(map(_in_words, unanswered))), 10)
    return f"The recording lacks {what}. Record again, with the same profiles:\n{shlex.join(words)}"


def _in_words(asked: Asked) -> str:
    what = "the logs" if asked.kind == LOGS else f"the {names.plural(asked.kind)}"
    what += f" of namespace {asked.namespace}" if asked.namespace else ""
    return what if asked.cluster == LOCAL.name else f"{what} on cluster {asked.cluster}"


def _commands(kinds: Iterable[Kind], scope: str, cluster: str = "") -> list[str]:
    """kubectl refuses a whole command for one kind that the cluster does not serve, so each API group has its own."""
    groups: dict[str, list[Kind]] = defaultdict(list)
    for kind in dict.fromkeys(kinds):
        groups["" if names.built_in(kind) else names.group(kind)].append(kind)
    where = {EVERY_NAMESPACE: " -A", "": ""}.get(scope, f" -n {shlex.quote(scope)}")
    lines = []
    for group in groups.values():
        resources = [names.resource(kind) for kind in group]
        name = shlex.quote(advised_name([names.plural(kind) for kind in group], scope, cluster))
        lines.append(f"kubectl get {','.join(resources)}{where} -o yaml > {name}")
    return lines


def _for_kinds(cluster: str, scope: str, lacking: list[Kind], state_of: Callable[[Kind, str], object]) -> str:
    usual = [] if scope == EVERY_NAMESPACE else [kind for each in lacking for kind in _USUALLY_NEXT.get(each, ())]
    lines = _commands([*lacking, *(kind for kind in usual if state_of(kind, scope))], scope, cluster)
    where = {EVERY_NAMESPACE: " of all namespaces", "": ""}.get(scope, f" of namespace {scope}")
    what = listing([names.plural(kind) for kind in lacking], 10)
    return _with_commands(f"the {what}{where}", cluster, lines)


def _log_command(log: LogName, cluster: str) -> str:
    words = ["kubectl", "logs", log.pod, "-n", log.namespace, "-c", log.container, *["--previous"] * log.previous]
    return f"{shlex.join(words)} > {shlex.quote(advised_log_name(log, cluster))}"


def _with_commands(what: str, cluster: str, lines: list[str]) -> str:
    there = f" Run this against cluster {cluster}" if cluster else " Run this"
    on = f" on cluster {cluster}" if cluster else ""
    return "\n".join([f"The files lack {what}{on}.{there}, and add the output with --from:", *lines])

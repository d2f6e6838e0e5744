"""Says what a diagnosis needed and the files lack, with the commands that collect it all at once."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from eventwatch.dump import installed, names
from eventwatch.dump.layouts import EVERY_NAMESPACE, LogName, advised_log_name, advised_name
from eventwatch.dump.source import DumpCluster
from eventwatch.kinds import rules
from eventwatch.kinds.registry import rules_of
from eventwatch.model.events import EVENT
from eventwatch.model.objects import LOCAL, Kind
from eventwatch.model.text import listing
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.store.memory import LOGS, Asked, MemoryCluster, MemorySource

_MOST_LOGS = 5
_BELOW = {
    rules.JOB: (rules.POD,),
    rules.DEPLOYMENT: (rules.REPLICA_SET,),
    rules.REPLICA_SET: (rules.POD,),
    rules.STATEFUL_SET: (rules.POD,),
    rules.DAEMON_SET: (rules.POD,),
    rules.POD: (rules.CLAIM, rules.SERVICE_ACCOUNT, rules.NODE, EVENT),
    rules.CLAIM: (rules.POD, rules.VOLUME, rules.STORAGE_CLASS),
    rules.SNAPSHOT: (rules.SNAPSHOT_CONTENT, rules.SNAPSHOT_CLASS, rules.CLAIM),
}
"""What the examination of an object of each kind may go on to."""

Place = tuple[Kind, str]
"""A kind, and a namespace. An empty one stands for all."""


def what_to_collect(
    source: MemorySource, unanswered: Iterable[Asked], unfinished: Iterable[tuple[OwnerProfile, str]] = ()
) -> list[str]:
    """For each cluster, a sentence and the commands.

    A diagnosis stops at the first thing that it cannot read, and each request costs a round of mail. So the commands
    also collect what it may need next: all that the profiles of the `unfinished` operations look up, each given with
    its owner's namespace.
    """
    lacking: dict[str, dict[Place, None]] = defaultdict(dict)
    for asked in sorted(unanswered):
        lacking["" if asked.cluster == source.local.name else asked.cluster][asked.kind, asked.namespace] = None
    advice = []
    for name, needed in lacking.items():
        cluster = source.remotes[name] if name else source.local
        namespaces = {asked.namespace for asked in source.asked if asked.cluster == cluster.name} - {""}
        looked_up = [place for each in dict.fromkeys(unfinished) for place in _looked_up(*each, cluster, namespaces)]
        later = [place for place in _with_all_below([*needed, *looked_up]) if place not in needed]
        later = [place for place in later if cluster.state_of(*place)]
        advice.append(_with_commands(_places_in_words(needed), name, _commands(list(needed), later, cluster, name)))
    return advice


def _looked_up(profile: OwnerProfile, home: str, cluster: MemoryCluster, namespaces: set[str]) -> Iterator[Place]:
    """`namespaces` are those that have been asked about, and so the likely values of a namespace that is computed."""
    for lookup in profile.spec.objects.values():
        kind = profile.kind_of(lookup.kind, lookup.api_version)
        if not (lookup.cluster or cluster.described.local):
            continue
        if lookup.namespace is None or not rules_of(kind).namespaced:
            yield kind, home
        elif not installed.is_custom(kind):
            yield from ((kind, namespace) for namespace in sorted(namespaces) if lookup.namespace != "*")
        elif not (isinstance(cluster, DumpCluster) and cluster.coverage.mentions(kind)):
            yield kind, ""


def _with_all_below(places: list[Place]) -> list[Place]:
    found = dict.fromkeys((kind, namespace * rules_of(kind).namespaced) for kind, namespace in places)
    todo = list(found)
    for kind, namespace in todo:
        for below in _BELOW.get(kind, ()):
            namespaced = rules_of(below).namespaced
            # All the pods and events of a cluster are too much to ask for on a guess.
            if (namespace or not namespaced) and (place := (below, namespace * namespaced)) not in found:
                found[place] = None
                todo.append(place)
    return todo


def _commands(needed: list[Place], later: list[Place], cluster: MemoryCluster, name: str) -> list[str]:
    """kubectl refuses a whole command for one kind that the cluster does not serve.

    So each API group has its own, and unless the dump lists the CRDs, so have the kinds that are only a guess.
    """
    crds_known = isinstance(cluster, DumpCluster) and cluster.coverage.lists_crds
    everywhere = {kind for kind, namespace in (*needed, *later) if not namespace}
    groups: dict[tuple[str, str, bool], list[Kind]] = defaultdict(list)
    for kind, namespace in (*needed, *later):
        if not (namespace and kind in everywhere):
            scope = namespace or (EVERY_NAMESPACE if rules_of(kind).namespaced else "")
            guess = not (names.built_in(kind) or crds_known or (kind, namespace) in needed)
            groups[scope, "" if names.built_in(kind) else names.group(kind), guess].append(kind)
    lines = []
    for (scope, _, _), kinds in groups.items():
        where = {EVERY_NAMESPACE: " -A", "": ""}.get(scope, f" -n {shlex.quote(scope)}")
        for some in _in_file_names(kinds):
            file = shlex.quote(advised_name([names.plural(kind) for kind in some], scope, name))
            lines.append(f"kubectl get {','.join(map(names.resource, some))}{where} -o yaml > {file}")
    if not crds_known and any(installed.is_custom(kind) for kinds in groups.values() for kind in kinds):
        # It tells a command that failed for a kind that is not installed from one that was not run.
        lines.append(installed.ADVISED_COMMAND.format(at=f"@{name}" if name else ""))
    return lines


def _in_file_names(kinds: list[Kind]) -> Iterator[list[Kind]]:
    """A file's name has at most 255 bytes, and holds a namespace and a cluster too."""
    some: list[Kind] = []
    for kind in kinds:
        if some and sum(len(names.plural(each)) + 1 for each in (*some, kind)) > 120:
            yield some
            some = []
        some.append(kind)
    yield some


def _places_in_words(places: Iterable[Place]) -> str:
    by_scope: dict[str, list[str]] = defaultdict(list)
    for kind, namespace in places:
        everywhere = " of all namespaces" if rules_of(kind).namespaced else ""
        by_scope[f" of namespace {namespace}" if namespace else everywhere].append(names.plural(kind))
    return listing([f"the {listing(plurals, 10)}{scope}" for scope, plurals in by_scope.items()], 5, "; ")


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


def _log_command(log: LogName, cluster: str) -> str:
    words = ["kubectl", "logs", log.pod, "-n", log.namespace, "-c", log.container, *["--previous"] * log.previous]
    return f"{shlex.join(words)} > {shlex.quote(advised_log_name(log, cluster))}"


def _with_commands(what: str, cluster: str, lines: list[str]) -> str:
    run = f"Run {'this' if len(lines) == 1 else 'these'}{f' against cluster {cluster}' if cluster else ''}"
    on = f" on cluster {cluster}" if cluster else ""
    return "\n".join([f"The files lack {what}{on}. {run}, and add the output with --from:", *lines])

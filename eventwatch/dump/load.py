"""Reads the given paths into a Source, with one cluster for each that they hold."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from eventwatch.dump.contents import ClusterContents, Contents
from eventwatch.dump.coverage import Reading
from eventwatch.dump.files import Given, Limits
from eventwatch.dump.source import DumpCluster
from eventwatch.model.errors import UserError
from eventwatch.model.objects import LOCAL, Cluster, Custom, Kind, Obj
from eventwatch.model.text import cut, listing
from eventwatch.profiles.catalog import Catalog
from eventwatch.store.linking import Linker, Name
from eventwatch.store.memory import MemorySource

_LIMITS = Limits()


@dataclass
class Dump:
    source: MemorySource
    now: float
    skipped: list[str]
    """Sentences on what was not read."""
    newest: float
    """The newest time in the files."""
    served: frozenset[Kind]
    """The kinds of its objects, lists and CRDs."""
    passed_over: list[str]
    """Sentences on what was not read and may have been an operation, which rules out an all-clear."""


def load(
    paths: Sequence[Given],
    catalog: Catalog,
    at: float | None = None,
    progress: Callable[[int, int], None] = lambda *_: None,
    limits: Limits = _LIMITS,
    also: Callable[[str], bool] = lambda _: False,
) -> Dump:
    """Now is `at`, or else the newest time in the files."""
    contents = Contents(catalog, limits, progress, also)
    for path in paths:
        contents.given.add(path.name if path.pipe else Path(os.path.abspath(path.name)).as_posix())  # noqa: PTH100
        contents.walk.through(path)
    skipped = _skipped(contents)
    if not contents.recognized and contents.printed:
        raise UserError(_printed_for_people(contents.printed))
    if not contents.recognized:
        given = listing([path.name for path in paths])
        wanted = "--from takes the output of `kubectl get -o yaml`, a dump such as a must-gather, or a recording"
        raise UserError("\n".join([f"there are no Kubernetes objects in {given}; {wanted}", *skipped]))
    if not (now := at or contents.newest) and any(cluster.objects for cluster in contents.clusters.values()):
        raise UserError("nothing in the files says when they were made: give the time with --at")

    source = MemorySource(lambda: now, catalog.ignored_annotations)
    reading, passed_over = Reading(contents.kept_kinds, contents.given, contents.damaged), _passed_over(contents)
    for name, cluster in _by_cluster(contents.clusters).items():
        passed_over += _link(cluster, name)
        filled = DumpCluster(source, Cluster(name) if name else LOCAL, cluster, reading)
        if name:
            source.remotes[name] = filled
        else:
            source.local = filled
    return Dump(
        source, now, skipped, contents.newest, frozenset(map(contents.kinds.read_as, contents.served)), passed_over
    )


def _link(cluster: ClusterContents, name: str) -> list[str]:
    values = [value for _, value in cluster.objects.values()]
    metas = ((value.kind, value.metadata) for value in values if isinstance(value, Obj))
    linker = Linker(((Name(kind, meta.namespace, meta.name), meta.uid) for kind, meta in metas), name)
    for value in values if linker.needed else ():
        linker.link(value)
    return linker.passed_over()


def _passed_over(contents: Contents) -> list[str]:
    sentences = contents.kinds.passed_over()
    if contents.damaged:
        sentences.append("Not all the files could be read, and a damaged file may have held other operations.")
    if contents.pages:
        sentences.append(f"{listing([*map(_short, contents.pages)], 3)} is one page of a longer list. Get all of it.")
    # Collectors add descriptions and notes beside the objects themselves.
    if not any(each.origin.collected for cluster in contents.clusters.values() for each in cluster.listings):
        sentences += [_printed_for_people(contents.printed)] if contents.printed else []
        if named := [_short(path) for path in contents.foreign if path in contents.given - contents.printed.keys()]:
            sentences.append(f"There are no Kubernetes objects in {listing(named, 3)}. Correct it, or leave it out.")
    return sentences


def _printed_for_people(printed: dict[str, str]) -> str:
    what = listing([f"{_short(path)} is {form}" for path, form in printed.items()], 3)
    return (
        f"{what}, which lacks the times and links that a diagnosis needs. Get the objects themselves, with the "
        "operation's own kind in place of KIND:\n"
        "kubectl get KIND,jobs,pods,pvc,events -n NAMESPACE -o yaml > objects.yaml"
    )


def _by_cluster(found: dict[str, ClusterContents]) -> dict[str, ClusterContents]:
    """The owners' cluster has no name. The others have that of the MigCluster or Provider that describes them."""
    is_host: dict[str, bool] = {}
    for cluster in found.values():
        for (kind, _, name), (_, obj) in cluster.objects.items():
            if isinstance(obj, Custom) and isinstance(obj.spec, dict) and kind.name in ("MigCluster", "Provider"):
                is_host[name] = bool(
                    obj.spec.get("isHostCluster") if kind.name == "MigCluster" else not obj.spec.get("url")
                )
    names = found.keys() - {""}
    undescribed = sorted(names - is_host.keys())
    hosts = [name for name in names if is_host.get(name, name == LOCAL.name)]
    if not hosts and not is_host:
        if len(undescribed) > 1:
            raise UserError(
                f"the files hold the clusters {listing(undescribed)}, and no MigCluster that says which is the host: "
                "give --from the folder of one"
            )
        hosts = undescribed
    local = found.get("") or ClusterContents()
    for name in hosts:
        local.listings += found[name].listings
        local.velero_logs += found[name].velero_logs
        local.listed_crds |= found[name].listed_crds
        local.single_crds |= found[name].single_crds
        local.logs = found[name].logs | local.logs
        for key, copy in found[name].objects.items():
            local.keep(key, copy)
    return {name: found[name] for name in sorted(names) if name not in hosts} | {"": local}


def _skipped(contents: Contents) -> list[str]:
    sentences = []
    if damaged := [f"{_short(path)} ({cut(cause, 200)})" for path, cause in contents.damaged.items()]:
        sentences.append(f"Skipped {_count(len(damaged), 'damaged file')}, in whole or part: {listing(damaged, 3)}.")
    if foreign := contents.foreign:
        names = listing([path.rpartition("/")[2] for path in foreign], 3)
        sentences.append(f"Skipped {_count(len(foreign), 'file')} with no Kubernetes objects: {names}.")
    if dropped := contents.log_keeper.dropped:
        sentences.append(f"Skipped {_count(dropped, 'log')} for want of memory: unpack the archive to have all read.")
    return sentences


def _short(path: str) -> str:
    return cut(path.removeprefix(f"{Path.cwd().as_posix()}/"), 200)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"

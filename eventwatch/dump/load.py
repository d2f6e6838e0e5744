"""Reads the given paths into a Source, with one cluster for each that they hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from eventwatch.dump.contents import ClusterContents, Contents
from eventwatch.dump.files import Given, Limits
from eventwatch.dump.source import DumpCluster
from eventwatch.model.errors import UserError
from eventwatch.model.objects import LOCAL, Cluster, Custom
from eventwatch.model.text import cut, listing
from eventwatch.profiles.catalog import Catalog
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
    damaged: bool


def load(
    paths: Sequence[Given],
    catalog: Catalog,
    at: float | None = None,
    progress: Callable[[int, int], None] = lambda *_: None,
    limits: Limits = _LIMITS,
) -> Dump:
    """Now is `at`, or else the newest time in the files."""
    contents = Contents(set(catalog.kinds), catalog.ignored_annotations, limits, progress)
    for path in paths:
        contents.given.add(path.name if path.pipe else Path(path.name).absolute().as_posix())
        contents.walk.through(path)
    skipped = _skipped(contents)
    if not contents.recognized:
        given = listing([path.name for path in paths])
        wanted = "--from takes the output of `kubectl get -o yaml`, a dump such as a must-gather, or a recording"
        raise UserError("\n".join([f"there are no Kubernetes objects in {given}; {wanted}", *skipped]))
    if not (now := at or contents.newest) and any(cluster.objects for cluster in contents.clusters.values()):
        raise UserError("nothing in the files says when they were made: give the time with --at")

    source = MemorySource(lambda: now, catalog.ignored_annotations)
    for name, cluster in _by_cluster(contents.clusters).items():
        filled = DumpCluster(source, Cluster(name) if name else LOCAL, cluster, contents.damaged)
        if name:
            source.remotes[name] = filled
        else:
            source.local = filled
    return Dump(source, now, skipped, contents.newest, bool(contents.damaged))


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

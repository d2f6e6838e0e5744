"""Works out of which kinds, in which namespaces, a dump holds every object. Only there can an object be missing.

A list shows that its kinds were asked for. A single object shows nothing about the others of its kind, unless it lies
in a collector's layout. Nor does a list say anything about a kind that it does not name: kubectl's answer to
`get jobs,pods,pvc` where there are no claims is the same as its answer to `get jobs,pods`.
"""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from eventwatch.dump import names
from eventwatch.dump.layouts import EVERY_NAMESPACE, Collector, Origin, collector_of, origin_of
from eventwatch.kinds.registry import rules_of
from eventwatch.kinds.rules import NAMESPACE
from eventwatch.model.objects import Kind

_EVERYWHERE = ""
_IN_EVERY_CLUSTER = {"default", "kube-system"}


class Listing(NamedTuple):
    """A list, or a single object in a collector's layout."""

    path: str
    origin: Origin
    is_list: bool
    kinds: frozenset[Kind]
    namespaces: frozenset[str]
    """Those of its items."""

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0] or self.path


class Reading(NamedTuple):
    """What was and was not read, for all of a dump's clusters."""

    kinds: Collection[Kind]
    given: Collection[str]
    """The paths that the user named."""
    damaged: Collection[str]


class DumpCoverage:
    def __init__(
        self, listings: Sequence[Listing], reading: Reading, seen: Collection[str], listed: Collection[str]
    ) -> None:
        """Of one cluster. `seen` are the namespaces of its objects, and `listed` the names of its Namespaces."""
        self.left_out: set[str] = set()
        """The names of the kinds that the dump's collector never takes."""
        self.lists_crds = False
        self._not_installed: Collection[Kind] = ()
        self._covered: dict[Kind, set[str]] = defaultdict(set)
        self._seen = frozenset({*seen, *listed} - {""})
        # A collector that is confined to some namespaces lists only those.
        complete = set(listed) >= _IN_EVERY_CLUSTER and any(NAMESPACE in each.kinds for each in listings)
        self._all_namespaces = frozenset(listed) if complete else None
        # The file that could not be read may be the very object that would then seem missing.
        holes = tuple(f"{path.rpartition('/')[0] if origin_of(path).collected else path}/" for path in reading.damaged)
        listings = [each for each in listings if each.is_list or not each.path.startswith(holes)]

        times_listed = Counter(kind for each in listings for kind in each.kinds)
        cluster_wide = _cluster_wide_folders(listings, complete)
        for each in listings:
            for kind in each.kinds - {NAMESPACE}:
                self._covered[kind] |= self._scope(each, kind, times_listed[kind] == 1, each.folder in cluster_wide)
        self._add_sweeps(listings, holes)
        self._add_collectors_kinds(listings, reading, holes)
        if complete:
            self._covered[NAMESPACE] = {_EVERYWHERE}

    def set_not_installed(self, kinds: Collection[Kind]) -> None:
        self._not_installed, self.lists_crds = kinds, bool(kinds)

    def holds_all(self, kind: Kind, namespace: str) -> bool:
        """No namespace stands for all."""
        covered, everything = self._covered.get(kind, set()), self._all_namespaces
        if _EVERYWHERE in covered or namespace in covered or kind in self._not_installed:
            return True
        if everything is None:
            return False
        # A namespace that does not exist holds nothing.
        return namespace not in everything and namespace not in self._seen if namespace else everything <= covered

    def holds_several_namespaces(self, kind: Kind) -> bool:
        return len(self._covered.get(kind, ())) > 1

    def mentions(self, kind: Kind) -> bool:
        return bool(self._covered.get(kind))

    def _scope(self, listing: Listing, kind: Kind, only_list: bool, cluster_wide: bool) -> set[str]:
        stated, own = listing.origin.namespace, listing.namespaces
        if stated == EVERY_NAMESPACE or not rules_of(kind).namespaced or len(own) > 1:
            return {_EVERYWHERE}
        if stated and own <= {stated}:
            return {stated}
        if named := self._named_in(listing.path, own):
            return {named}
        return {_EVERYWHERE} if only_list and listing.is_list and (cluster_wide or not own) else set(own)

    def _named_in(self, path: str, own: frozenset[str]) -> str:
        """The namespace in the name of the file or of its folder: pods-shop.yaml, shop/pods.json."""
        folder, name = f"/{path}".split("/")[-2:]
        words = re.split("[_.-]", name)[:-1]
        runs = ("-".join(words[first:last]) for first, last in itertools.combinations(range(len(words[:12]) + 1), 2))
        return max(sorted({folder, *runs} & (own or self._seen)), key=len, default="")

    def _add_sweeps(self, listings: Sequence[Listing], holes: tuple[str, ...]) -> None:
        for top in {each.origin.sweep for each in listings} - {""}:
            if _is_whole(top, holes):
                below = [each for each in listings if each.origin.collected and each.path.startswith(top)]
                visited = {each.origin.namespace for each in below} - {""}
                for kind in {kind for each in below if each.origin.sweep for kind in each.kinds}:
                    self._covered[kind] |= visited

    def _add_collectors_kinds(self, listings: Sequence[Listing], reading: Reading, holes: tuple[str, ...]) -> None:
        namespaces: dict[tuple[Collector, str], set[str]] = defaultdict(set)
        for each in listings:
            if found := collector_of(each.path):
                namespaces[found] |= each.namespaces
        for (collector, folder), visited in namespaces.items():
            self.left_out.update(collector.leaves_out)
            # Of a folder that was given only in part, the other files may just not have been named.
            if _is_whole(folder, holes) and not any(path.startswith(folder) for path in reading.given):
                for kind in reading.kinds:
                    if names.group(kind) == collector.group and kind.name in (collector.kinds or [kind.name]):
                        self._covered[kind] |= visited


def _is_whole(folder: str, holes: tuple[str, ...]) -> bool:
    return not any(hole.startswith(folder) or folder.startswith(hole) for hole in holes)


def _cluster_wide_folders(listings: Sequence[Listing], all_namespaces: bool) -> set[str]:
    """Those that look like the work of `kubectl get KIND -A`, kind by kind, though some lists show one namespace."""
    lists = [each for each in listings if each.is_list and not each.origin.namespace]
    spanning = Counter(each.folder for each in lists if len(each.namespaces) > 1)
    with_namespaces = {each.folder for each in lists if all_namespaces and each.kinds == {NAMESPACE}}
    return with_namespaces | {folder for folder, count in spanning.items() if count > 1}

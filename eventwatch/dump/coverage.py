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

from eventwatch.dump.layouts import EVERY_NAMESPACE, Origin, origin_of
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


class DumpCoverage:
    def __init__(
        self, listings: Sequence[Listing], damaged: Collection[str], seen: Collection[str], listed: Collection[str]
    ) -> None:
        """Of one cluster. `seen` are the namespaces of its objects, and `listed` the names of its Namespaces."""
        self._covered: dict[Kind, set[str]] = defaultdict(set)
        self._seen = frozenset({*seen, *listed} - {""})
        # A collector that is confined to some namespaces lists only those.
        complete = set(listed) >= _IN_EVERY_CLUSTER and any(NAMESPACE in each.kinds for each in listings)
        self._all_namespaces = frozenset(listed) if complete else None
        # The file that could not be read may be the very object that would then seem missing.
        holes = tuple(f"{path.rpartition('/')[0] if origin_of(path).collected else path}/" for path in damaged)
        listings = [each for each in listings if each.is_list or not each.path.startswith(holes)]

        times_listed = Counter(kind for each in listings for kind in each.kinds)
        cluster_wide = _cluster_wide_folders(listings, complete)
        for each in listings:
            for kind in each.kinds - {NAMESPACE}:
                self._covered[kind] |= self._scope(each, kind, times_listed[kind] == 1, each.folder in cluster_wide)
        self._add_sweeps(listings, holes)
        if complete:
            self._covered[NAMESPACE] = {_EVERYWHERE}

    def holds_all(self, kind: Kind, namespace: str) -> bool:
        """No namespace stands for all."""
        covered, everything = self._covered.get(kind, set()), self._all_namespaces
        if _EVERYWHERE in covered or namespace in covered:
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
            if not any(hole.startswith(top) or top.startswith(hole) for hole in holes):
                below = [each for each in listings if each.origin.collected and each.path.startswith(top)]
                visited = {each.origin.namespace for each in below} - {""}
                for kind in {kind for each in below if each.origin.sweep for kind in each.kinds}:
                    self._covered[kind] |= visited


def _cluster_wide_folders(listings: Sequence[Listing], all_namespaces: bool) -> set[str]:
    """Those that look like the work of `kubectl get KIND -A`, kind by kind, though some lists show one namespace."""
    lists = [each for each in listings if each.is_list and not each.origin.namespace]
    spanning = Counter(each.folder for each in lists if len(each.namespaces) > 1)
    with_namespaces = {each.folder for each in lists if all_namespaces and each.kinds == {NAMESPACE}}
    return with_namespaces | {folder for folder, count in spanning.items() if count > 1}

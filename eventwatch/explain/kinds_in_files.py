"""Which kinds are meant when there is no server to ask: in a dump or a recording."""

from collections.abc import Callable, Collection

from eventwatch.dump.names import KindNames, as_served
from eventwatch.explain.kinds import meant_by, require_followed, unknown_kind
from eventwatch.kinds.rules import NAMESPACE
from eventwatch.model.objects import Kind
from eventwatch.model.served import NEVER_READ, is_never_read
from eventwatch.model.vocabulary import MOVES_DATA, words_of
from eventwatch.profiles.catalog import BUILTIN, Catalog
from eventwatch.store.memory import MemoryCluster


def may_matter(text: str, catalog: Catalog) -> Callable[[str], bool]:
    """Which kinds without a profile are worth parsing for a question about `text`, by their names."""
    names = KindNames(catalog.kinds)
    # Any kind may be owned by a custom resource, or hold up the deletion of a namespace.
    is_open = any(names.meant_by(each) in ([], [NAMESPACE]) for each in filter(None, (text, *catalog.to_follow)))
    is_open |= any(profile.path.parent != BUILTIN for profile in catalog.profiles)
    namesakes = {kind.name for each in (text, *catalog.to_follow) for kind in names.meant_by(each)}
    return lambda name: (
        name not in NEVER_READ and (is_open or name in namesakes or not MOVES_DATA.isdisjoint(words_of(name)))
    )


def kinds_in_files(cluster: MemoryCluster, served: Collection[Kind], text: str, catalog: Catalog) -> list[Kind]:
    """Tells the catalog which kinds there are, and gives those that `text` means, if there is any text."""
    others = sorted(kind for kind in served if kind not in catalog.kinds and not is_never_read(kind))
    catalog.learn(map(as_served, catalog.kinds))
    catalog.learn(as_served(kind, namespaced=list(cluster.objects(kind).cache.by_namespace) != [""]) for kind in others)
    require_followed(catalog, "in the files")
    kinds = meant_by(text, catalog) if text else []
    if text and not kinds:
        raise unknown_kind(text, catalog, "in the files")
    return kinds

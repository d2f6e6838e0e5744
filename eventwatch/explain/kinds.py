"""Which kinds a word means, which of them comes first, and which are followed without a profile."""

import difflib
from collections.abc import Iterable, Sequence

from eventwatch.kinds.registry import KNOWN
from eventwatch.model import served
from eventwatch.model.errors import UserError
from eventwatch.model.objects import Kind
from eventwatch.model.served import group_of, is_never_read
from eventwatch.model.text import listing
from eventwatch.model.vocabulary import moves_data
from eventwatch.profiles.catalog import FIRST_AMONG_NAMESAKES, Catalog


def spelled(kind: Kind, kinds: Iterable[Kind]) -> str:
    """A spelling that means only this kind."""
    shared = any(other.name == kind.name and other != kind for other in kinds)
    return kind.name.lower() if not shared or _is_first(kind) else qualified(kind)


def qualified(kind: Kind) -> str:
    return f"{kind.name.lower()}.{group_of(kind)}".rstrip(".")


def _is_first(kind: Kind) -> bool:
    return "." not in group_of(kind) or group_of(kind) in FIRST_AMONG_NAMESAKES


def meant_by(text: str, catalog: Catalog) -> list[Kind]:
    """Of the kinds that the catalog has learnt. Raises a UserError for one that is never read."""
    found = served.meant_by(text, catalog.served.values())
    word = text.lower().partition(".")[0]
    readable = [kind for kind in found if not is_never_read(kind)]
    if not readable and (found or word.removesuffix("s") in map(str.lower, served.NEVER_READ)):
        raise UserError(f"eventwatch does not read {text!r} as an object: name the pod or operation that it concerns")
    return readable


def by_precedence(kinds: Sequence[Kind], catalog: Catalog) -> list[list[Kind]]:
    """KIND/NAME means the object in the first of these groups that has one of the name."""

    def rank(kind: Kind) -> int:
        return 0 if _is_first(kind) else 1 if kind in KNOWN or catalog.has_profile(kind) else 2

    return [group for wanted in range(3) if (group := [kind for kind in kinds if rank(kind) == wanted])]


def refuse_if_ambiguous(kinds: Iterable[Kind], name: str) -> None:
    if len(choices := sorted({f"{qualified(kind)}/{name}" for kind in kinds})) > 1:
        raise UserError(f"several kinds have an object named {name}; name one of: {listing(choices, 20)}")


def unknown_kind(text: str, catalog: Catalog, where: str) -> UserError:
    """`where` completes "there is no such kind"."""
    word = text.lower().partition(".")[0]
    spellings = {
        each.plural: each.kind.name.lower() for each in catalog.served.values() if not is_never_read(each.kind)
    }
    spellings |= {name: name for name in spellings.values()}
    close = [qualified(kind) for kind in served.meant_by(word, catalog.served.values())]
    close = close or [spellings[each] for each in difflib.get_close_matches(word, spellings, 1, 0.75)]
    hint = f"; did you mean {' or '.join(close)}?" if close else ""
    return UserError(f"there is no kind {text!r} {where}{hint}")


def follow_named(catalog: Catalog) -> list[str]:
    """Follows the kinds of --follow, and gives the words that mean none that the catalog has learnt."""
    found = {text: meant_by(text, catalog) for text in catalog.to_follow}
    for kind in (kind for kinds in found.values() for kind in kinds):
        catalog.follow(kind)
    return [text for text, kinds in found.items() if not kinds]


def require_followed(catalog: Catalog, where: str) -> None:
    if unknown := follow_named(catalog):
        raise UserError(f"--follow: {unknown_kind(unknown[0], catalog, where)}")


def follow_for_list(kinds: Sequence[Kind], catalog: Catalog) -> None:
    """Asking for a kind by name asks for all its objects, unless they are chosen by a label."""
    for kind in kinds:
        if not any(profile.labels for profile in catalog.by_kind.get(kind, ())):
            catalog.follow(kind)


def follow_data_movers(catalog: Catalog, namespaces: Sequence[str]) -> None:
    """Not in the API groups that have a profile, whose author has chosen the kinds that are operations."""
    if catalog.is_narrowed:
        return
    profiled = {group_of(kind) for kind in (*KNOWN, *catalog.by_kind) if kind in KNOWN or catalog.has_profile(kind)}
    for kind, each in list(catalog.served.items()):
        if moves_data(kind.name) and group_of(kind) not in profiled and (each.namespaced or "" in namespaces):
            catalog.follow(kind)

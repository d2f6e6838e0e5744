"""Finds the kinds in a profile that are a letter or two away from a kind of the same group that eventwatch knows."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache

from eventwatch.kinds.registry import KNOWN
from eventwatch.model.objects import Kind
from eventwatch.profiles.catalog import Catalog, Loaded
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.document import Mistake, Where


def _kinds(owner: OwnerProfile) -> Iterator[tuple[Where, Kind, bool]]:
    """Each kind that the entry names, where, and whether its apiVersion is stated."""
    for kind in owner.kinds:
        yield ("kind",), kind, True
    for name, lookup in owner.spec.objects.items():
        yield ("objects", name, "kind"), owner.kind_of(lookup.kind, lookup.api_version), bool(lookup.api_version)
    for index, rule in enumerate(owner.spec.findings):
        if about := rule.about:
            kind = owner.kind_of(about.kind, about.api_version)
            yield ("findings", index, "about", "kind"), kind, bool(about.api_version)


@cache
def _known() -> frozenset[Kind]:
    return frozenset([*KNOWN, *(kind for owner in Catalog().owners for _, kind, _ in _kinds(owner))])


def _group(kind: Kind) -> str:
    return kind.api_version.rpartition("/")[0]


def _distance(one: str, other: str) -> int:
    blocks = SequenceMatcher(None, one.lower(), other.lower()).get_matching_blocks()
    return max(len(one), len(other)) - sum(block.size for block in blocks)


def misspelt_kinds(profile: Loaded) -> Iterator[Mistake]:
    own = {kind for owner in profile.owners for kind in owner.kinds}
    for owner in profile.owners:
        for where, kind, stated in _kinds(owner):
            known = _known() if where == ("kind",) else _known() | own
            names = {each.name for each in known if _group(each) == _group(kind) or (not stated and each in KNOWN)}
            if names and kind.name not in names:
                distance, nearest = min((_distance(kind.name, name), name) for name in names)
                if distance <= (2 if len(nearest) > 6 else 1):
                    cause = f"{kind.name} is not a known kind of {kind.api_version}; did you mean {nearest}?"
                    yield Mistake(owner.written_at(where), cause)

"""Finds the kinds that a user's profile names and the cluster does not serve.

Such a kind has no objects, so a misspelling would look like a healthy cluster. Built-in profiles are not checked:
most clusters lack most of their operators.
"""

import asyncio
import contextlib
import difflib
from collections.abc import Iterable

from eventwatch.cluster.api.client import Failure
from eventwatch.cluster.api.discovery import Resource
from eventwatch.cluster.api.link import Link
from eventwatch.cluster.api.served import served_kinds
from eventwatch.model.objects import Kind
from eventwatch.profiles.catalog import BUILTIN, Catalog


async def unserved_kinds(catalog: Catalog, link: Link) -> list[str]:
    """One sentence for each such kind. Raises a Failure if the server cannot be asked."""
    named = _named_kinds(catalog)
    answers = await asyncio.gather(*map(link.discovery.resource, named), return_exceptions=True)
    errors = [answer for answer in answers if isinstance(answer, BaseException)]
    for error in errors:
        # One API that is down must not hide a mistake about another.
        if len(errors) == len(answers) or not isinstance(error, Failure):
            raise error
    missing = [
        kind
        for kind, answer in zip(named, answers, strict=True)
        if answer is None or (isinstance(answer, Resource) and answer.api_version != kind.api_version)
    ]
    served = await _served_kinds(link) if missing else []
    sentences = []
    for kind in missing:
        nearest = nearest_kind(kind, served)
        hint = f"did you mean {nearest.name} in {nearest.api_version}?" if nearest else "is its operator installed?"
        sentences.append(f"{named[kind]} {kind.name} in {kind.api_version}, which this cluster does not serve: {hint}")
    return sentences


def nearest_kind(kind: Kind, served: Iterable[Kind]) -> Kind | None:
    """The one with the most similar name; of equals, the one with the most similar apiVersion."""

    def likeness(other: Kind) -> tuple[float, float]:
        name = difflib.SequenceMatcher(None, kind.name.lower(), other.name.lower()).ratio()
        api = difflib.SequenceMatcher(None, kind.api_version, other.api_version).ratio()
        # Within the same apiVersion there are few candidates, so a looser match is still likely the one meant.
        return name + (0.15 if api == 1 else 0), api

    best = max(served, key=likeness, default=None)
    return best if best and likeness(best)[0] >= 0.75 else None


async def _served_kinds(link: Link) -> list[Kind]:
    """They only serve for a hint."""
    with contextlib.suppress(Failure):
        return sorted(each.kind for each in await served_kinds(link))
    return []


def _named_kinds(catalog: Catalog) -> dict[Kind, str]:
    """Each kind that the users' profiles read on this cluster, with the words for where it is named."""
    named: dict[Kind, str] = {}
    for profile in catalog.profiles:
        for owner in profile.owners if profile.path.parent != BUILTIN else ():
            for kind in owner.kinds:
                named.setdefault(kind, f"profile {profile.name} watches")
            for name, lookup in owner.spec.objects.items():
                if not lookup.cluster:
                    kind = owner.kind_of(lookup.kind, lookup.api_version)
                    named.setdefault(kind, f"look-up {name} of profile {profile.name} asks for")
    return named

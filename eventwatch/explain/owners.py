"""Which owners are meant: KIND/NAME as kubectl spells it, or all of them."""

import asyncio
import difflib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from eventwatch.diagnosis.runs import latest_run, plan_kinds
from eventwatch.diagnosis.settings import Settings
from eventwatch.model.errors import UserError
from eventwatch.model.objects import LOCAL, Kind, Obj
from eventwatch.model.text import listing
from eventwatch.model.view import Query, Unknown, View
from eventwatch.profiles.catalog import Catalog
from eventwatch.profiles.compiler import OwnerProfile

if TYPE_CHECKING:
    from eventwatch.cluster.api.discovery import Discovery


class Owner(NamedTuple):
    obj: Obj
    profile: OwnerProfile


def spelled(kind: Kind, kinds: Iterable[Kind]) -> str:
    """The shortest spelling that means only this kind."""
    shared = sum(other.name == kind.name for other in kinds) > 1
    return f"{kind.name.lower()}.{_group(kind)}".rstrip(".") if shared else kind.name.lower()


def _group(kind: Kind) -> str:
    return kind.api_version.rpartition("/")[0]


async def kinds_named(text: str, kinds: Sequence[Kind], discovery: "Discovery") -> list[Kind]:
    """Raises a Failure if the server cannot say. Plurals and short names are whatever the cluster calls them."""
    # Imported here so that `--from` loads no network library.
    from eventwatch.cluster.api.client import Failure
    from eventwatch.cluster.api.discovery import Resource

    word, _, suffix = text.lower().partition(".")
    in_group = [k for k in kinds if suffix in ("", _group(k), ".".join(reversed(k.api_version.split("/"))))]
    by_name = [kind for kind in in_group if kind.name.lower() == word]
    candidates = by_name or in_group
    answers = await asyncio.gather(*map(discovery.resource, candidates), return_exceptions=True)
    found = [
        kind
        for kind, resource in zip(candidates, answers, strict=True)
        if isinstance(resource, Resource)
        and (by_name or word in (resource.name, resource.singular_name, *resource.short_names))
    ]
    for answer in answers:
        # Another operator's broken API is no reason to refuse this one's.
        if isinstance(answer, BaseException) and not (found and isinstance(answer, Failure)):
            raise answer
    if found:
        return found
    if absent := by_name or [kind for kind in in_group if f"{kind.name.lower()}s" == word]:
        raise UserError(f"this cluster has no kind {absent[0].name} in {absent[0].api_version}: check --context")
    raise unknown_kind(text, kinds)


def unknown_kind(text: str, kinds: Sequence[Kind]) -> UserError:
    word = text.lower().partition(".")[0]
    known = sorted({spelled(kind, kinds) for kind in kinds})
    close = difflib.get_close_matches(word, known, 1, 0.75)
    hint = f"did you mean {close[0]}?" if close else f"it explains: {', '.join(known)}"
    return UserError(f"{text!r} is not a kind that eventwatch has a profile for; {hint}")


def listed(view: View, kinds: Sequence[Kind], namespaces: Sequence[str], settings: Settings) -> list[Owner]:
    """Those that the daemon would watch."""
    queries = [
        Query(LOCAL, kind, namespace, labels=profile.labels)
        for kind in kinds
        for profile in settings.catalog.by_kind[kind]
        for namespace in namespaces
    ]
    return [Owner(obj, profile) for obj in _found(view, queries) if (profile := settings.profile_for(obj))]


def everything(view: View, kinds: Sequence[Kind], namespaces: Sequence[str], name: str = "") -> list[Obj]:
    return _found(view, [Query(LOCAL, kind, namespace, name) for kind in kinds for namespace in namespaces])


def _found(view: View, queries: list[Query]) -> list[Obj]:
    answers = [answer for answer in map(view.find, queries) if not isinstance(answer, Unknown)]
    return list({obj.metadata.uid: obj for answer in answers for obj in answer}.values())


def nameable_kinds(catalog: Catalog, *, plans: bool) -> list[Kind]:
    return list(dict.fromkeys([*catalog.by_kind, *(plan_kinds(catalog) if plans else ())]))


def listable(kinds: list[Kind], catalog: Catalog) -> list[Kind]:
    """Plans are no owners, so a question about one needs its name."""
    if found := [kind for kind in kinds if kind in catalog.by_kind]:
        return found
    runs = listing([kind.name.lower() for profile in plan_kinds(catalog)[kinds[0]] for kind in profile.kinds])
    plan = kinds[0].name
    raise UserError(f"name one {plan}, as {plan.lower()}/NAME, or list the runs, whose kind is {runs}")


def meant_by(obj: Obj, view: View, settings: Settings) -> list[Owner]:
    """An owner means itself, and a plan its latest run. A schedule means both that and itself."""
    itself = [_as_owner(obj, settings)] if obj.type in settings.catalog.by_kind else []
    run = latest_run(obj, view, settings) if not itself or itself[0].profile.spec.runs else None
    return [*([Owner(*run)] if run else []), *itself]


def no_run(plan: Obj) -> UserError:
    return UserError(f"{plan.ref(LOCAL)} has had no run, or none is left")


def _as_owner(obj: Obj, settings: Settings) -> Owner:
    """A label asks the daemon for attention. Naming the object does as much, so it needs none."""
    if profile := settings.profile_for(obj, any_labels=True):
        return Owner(obj, profile)
    profiles = settings.catalog.by_kind[obj.type]
    rule = f"profile {profiles[0].name} covers only those where {profiles[0].spec.select}"
    raise UserError(f"{obj.ref(LOCAL)} stands for no migration, replication or task: {rule}")


def not_found(kind: Kind, name: str, where: str, others: Sequence[Obj], *, elsewhere: bool) -> UserError:
    names = sorted({obj.metadata.name for obj in others})
    close = difflib.get_close_matches(name, names, 3)
    hints = [f"did you mean {' or '.join(close)}?"] if close else [f"there are: {listing(names)}"] if names else []
    hints += ["-A looks in every namespace"] if elsewhere and not close else []
    return UserError("; ".join([f"there is no {kind.name} named {name} {where}", *hints]))

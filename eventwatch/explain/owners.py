"""Which owners are meant: KIND/NAME as kubectl spells it, or all of them."""

import asyncio
import difflib
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from eventwatch.diagnosis.runs import latest_run, plan_kinds
from eventwatch.diagnosis.settings import Settings
from eventwatch.explain.kinds import follow_for_list
from eventwatch.model.errors import UserError
from eventwatch.model.objects import LOCAL, Kind, Obj
from eventwatch.model.selectors import Selector
from eventwatch.model.served import group_of
from eventwatch.model.text import listing
from eventwatch.model.view import Query, Unknown, View
from eventwatch.profiles.catalog import Catalog
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.conventional import by_conventions

if TYPE_CHECKING:
    from eventwatch.cluster.api.discovery import Discovery


_ALL = Selector()


class Owner(NamedTuple):
    obj: Obj
    profile: OwnerProfile


async def kinds_named(text: str, kinds: Sequence[Kind], discovery: "Discovery") -> list[Kind]:
    """Those of `kinds` that the cluster serves under that name. Raises a Failure if the server cannot say."""
    # Imported here so that `--from` loads no network library.
    from eventwatch.cluster.api.client import Failure
    from eventwatch.cluster.api.discovery import Resource

    word, _, suffix = text.lower().partition(".")
    in_group = [k for k in kinds if suffix in ("", group_of(k), ".".join(reversed(k.api_version.split("/"))))]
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
    return found


def listed(
    view: View, kinds: Sequence[Kind], namespaces: Sequence[str], settings: Settings, selector: Selector = _ALL
) -> list[Owner]:
    """Those that the daemon would watch."""
    queries = [
        Query(LOCAL, kind, namespace, labels=profile.labels)
        for kind in kinds
        for profile in settings.catalog.by_kind[kind]
        for namespace in namespaces_of(kind, namespaces, settings.catalog)
    ]
    chosen = (obj for obj in _found(view, queries) if selector.matches(obj.metadata.labels))
    return [Owner(obj, profile) for obj in chosen if (profile := settings.profile_for(obj))]


def namespaces_of(kind: Kind, namespaces: Sequence[str], catalog: Catalog) -> Sequence[str]:
    return namespaces if catalog.is_namespaced(kind) else ("",)


def everything(view: View, kinds: Sequence[Kind], namespaces: Sequence[str], name: str = "") -> list[Obj]:
    return _found(view, [Query(LOCAL, kind, namespace, name) for kind in kinds for namespace in namespaces])


def _found(view: View, queries: list[Query]) -> list[Obj]:
    answers = [answer for answer in map(view.find, queries) if not isinstance(answer, Unknown)]
    return list({obj.metadata.uid: obj for answer in answers for obj in answer}.values())


def nameable_kinds(catalog: Catalog, *, plans: bool) -> list[Kind]:
    return list(dict.fromkeys([*catalog.by_kind, *(plan_kinds(catalog) if plans else ())]))


def listable(kinds: list[Kind], catalog: Catalog) -> list[Kind]:
    """Plans are no owners, so a question about one needs its name."""
    if found := [kind for kind in kinds if kind in catalog.by_kind or kind not in plan_kinds(catalog)]:
        follow_for_list([kind for kind in found if len(found) == 1 or not catalog.has_profile(kind)], catalog)
        return found
    runs = listing([kind.name.lower() for profile in plan_kinds(catalog)[kinds[0]] for kind in profile.kinds])
    plan = kinds[0].name
    raise UserError(f"name one {plan}, as {plan.lower()}/NAME, or list the runs, whose kind is {runs}")


def meant_by(obj: Obj, view: View, settings: Settings) -> list[Owner]:
    """An owner means itself, and a plan its latest run. A schedule means both that and itself."""
    is_plan = obj.type not in settings.catalog.by_kind and obj.type in plan_kinds(settings.catalog)
    itself = [] if is_plan else [as_owner(obj, settings)]
    run = latest_run(obj, view, settings) if not itself or itself[0].profile.spec.runs else None
    return [*([Owner(*run)] if run else []), *itself]


def no_run(plan: Obj) -> UserError:
    return UserError(f"{plan.ref(LOCAL)} has had no run, or none is left")


def as_owner(obj: Obj, settings: Settings) -> Owner:
    """A label asks the daemon for attention. Naming the object does as much, so it needs none."""
    return Owner(obj, settings.profile_for(obj, any_labels=True) or by_conventions(obj.type))


def not_found(kind: Kind, name: str, where: str, others: Sequence[Obj], *, elsewhere: bool) -> UserError:
    names = sorted({obj.metadata.name for obj in others})
    close = difflib.get_close_matches(name, names, 3)
    hints = [f"did you mean {' or '.join(close)}?"] if close else [f"there are: {listing(names)}"] if names else []
    hints += ["-A looks in every namespace"] if elsewhere and not close else []
    return UserError("; ".join([f"there is no {kind.name} named {name} {where}", *hints]))

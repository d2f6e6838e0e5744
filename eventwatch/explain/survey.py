"""Looks at the clusters once: finds the owners, diagnoses them side by side, and notes what could not be seen."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from eventwatch.cluster.api.link import Link
from eventwatch.cluster.api.served import served_kinds
from eventwatch.cluster.clusters import ClusterOptions, Clusters
from eventwatch.cluster.one_shot import OneShotSource
from eventwatch.cluster.unserved import unserved_kinds
from eventwatch.diagnosis.settings import Settings
from eventwatch.explain import owners
from eventwatch.explain.above import above_all
from eventwatch.explain.answer import Question, Survey, add_owners, fill, where
from eventwatch.explain.kinds import (
    by_precedence,
    follow_data_movers,
    meant_by,
    refuse_if_ambiguous,
    require_followed,
    unknown_kind,
)
from eventwatch.explain.looking import SILENCE, looking_once, reaching, unseen_by
from eventwatch.model.errors import UserError
from eventwatch.model.objects import Kind, Obj
from eventwatch.model.text import printable
from eventwatch.model.view import View
from eventwatch.profiles.catalog import Catalog

Then = Callable[[Survey, View], None]
"""Reads more of the clusters once the survey is done. It is called again until all that it asks for has loaded."""


class Subject(NamedTuple):
    """What a question is about, on this cluster."""

    kinds: list[Kind]
    namespaces: tuple[str, ...]
    named: list[Obj]
    """The owners, plans or schedules of the name that it gives."""


async def survey(question: Question, reach: ClusterOptions, settings: Settings, then: Then | None = None) -> Survey:
    return await looking_once(
        reach, settings, lambda clusters: _survey(clusters, question, question.settings(settings), then)
    )


async def _survey(clusters: Clusters, question: Question, settings: Settings, then: Then | None) -> Survey:
    subject, source = await find_subject(clusters, question, settings), OneShotSource(clusters)

    def meant(view: View) -> list[owners.Owner]:
        if question.name:
            return [owner for obj in subject.named for owner in owners.meant_by(obj, view, settings)]
        inside = owners.listed(view, subject.kinds, subject.namespaces, settings, question.selector)
        return inside + question.outside(view, subject.kinds, subject.namespaces, settings)

    found = await source.ask(meant, silence=SILENCE)
    if subject.named and not found and not unseen_by(source):
        raise owners.no_run(subject.named[0])
    above = await source.ask(
        partial(above_all, subject.named if question.upward else [], settings=settings, now=time.time()),
        silence=SILENCE,
    )
    monitor = source.monitor(settings)
    if not question.name:
        # In no order of namespaces, so that the first few show whether it is better to list the whole cluster.
        found.sort(key=lambda owner: owner.obj.metadata.uid)
    monitored = add_owners(monitor, question, [*found, *above])
    await source.settle(monitor, silence=SILENCE)
    result = Survey(subject.namespaces, list(settings.catalog.by_kind), time.time())
    result.above = frozenset(owner.obj.metadata.uid for owner in above)
    fill(result, monitor, question, monitored, unseen_by(source))
    if then:
        await source.ask(lambda view: then(result, view), silence=SILENCE)
    return result


async def find_subject(clusters: Clusters, question: Question, settings: Settings) -> Subject:
    """Raises a UserError if the kind or name does not exist, or if there is no telling."""
    namespaces = question.namespaces or (clusters.kubeconfig.namespace(clusters.reach.context),)
    catalog = settings.catalog
    kinds = await find_kinds(clusters.local.link, question.kind, catalog)
    if not question.kind:
        follow_data_movers(catalog, namespaces)
    if not question.name:
        return Subject(owners.listable(kinds, catalog) if question.kind else list(catalog.by_kind), namespaces, [])
    source, groups = OneShotSource(clusters), by_precedence(kinds, catalog)

    def named(view: View, kinds: list[Kind], name: str) -> list[Obj]:
        places = ((kind, owners.namespaces_of(kind, namespaces, catalog)) for kind in kinds)
        return [obj for kind, where in places for obj in owners.everything(view, [kind], where, name)]

    for kind in kinds:
        clusters.local.objects(kind).listed_alone.add(question.name)
    for group in groups:
        if found := await source.ask(partial(named, kinds=group, name=question.name), silence=SILENCE):
            refuse_if_ambiguous((obj.type for obj in found), question.name)
            return Subject(group, namespaces, found)
    if unseen := unseen_by(source):
        raise UserError("\n".join(unseen))
    others = await source.ask(partial(named, kinds=kinds, name=""), silence=SILENCE)
    sought = owners.namespaces_of(groups[0][0], namespaces, catalog)
    place = where(namespaces) if catalog.is_namespaced(groups[0][0]) else "in this cluster"
    raise owners.not_found(groups[0][0], question.name, place, others, elsewhere="" not in sought)


async def find_kinds(link: Link, text: str, catalog: Catalog) -> list[Kind]:
    """Tells the catalog what the cluster serves, and gives the kinds that `text` means, if there is any text."""
    nameable = owners.nameable_kinds(catalog, plans=True)
    async with reaching(link):
        # Otherwise a misspelt kind in a profile would read as a healthy cluster.
        for sentence in await unserved_kinds(catalog, link):
            logging.getLogger("eventwatch").warning(printable(sentence))
        named = owners.kinds_named(text, nameable if text else [], link.discovery)
        profiled, served = await asyncio.gather(named, served_kinds(link))
    catalog.learn(served)
    require_followed(catalog, "in this cluster")
    if not text or (kinds := list(dict.fromkeys([*profiled, *meant_by(text, catalog)]))):
        return kinds if text else []
    if absent := [kind for kind in nameable if text.lower() in (kind.name.lower(), f"{kind.name.lower()}s")]:
        raise UserError(f"this cluster has no kind {absent[0].name} in {absent[0].api_version}: check --context")
    raise unknown_kind(text, catalog, "in this cluster")

"""Looks at the clusters once: finds the owners, diagnoses them side by side, and notes what could not be seen."""

import asyncio
import dataclasses
import logging
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from eventwatch.cluster.api.client import Failure, Refused
from eventwatch.cluster.api.timing import Timing
from eventwatch.cluster.blindness import blindness
from eventwatch.cluster.clusters import ClusterOptions, Clusters, open_clusters
from eventwatch.cluster.one_shot import OneShotSource
from eventwatch.cluster.unserved import unserved_kinds
from eventwatch.diagnosis.settings import Settings
from eventwatch.explain import owners
from eventwatch.explain.answer import Question, Survey, add_owners, fill, where
from eventwatch.model.errors import UserError
from eventwatch.model.objects import Kind, Obj
from eventwatch.model.text import listing, printable
from eventwatch.model.view import View

SILENCE = 10.0
"""A slow cluster is waited for as long as answers keep coming, but no single one for longer than this."""
Then = Callable[[Survey, View], None]
"""Reads more of the clusters once the survey is done. It is called again until all that it asks for has loaded."""


class Subject(NamedTuple):
    """What a question is about, on this cluster."""

    kinds: list[Kind]
    namespaces: tuple[str, ...]
    named: list[Obj]
    """The owners, plans or schedules of the name that it gives."""


async def survey(question: Question, reach: ClusterOptions, settings: Settings, then: Then | None = None) -> Survey:
    reach = dataclasses.replace(reach, timing=Timing(connect=SILENCE / 2))
    async with open_clusters(reach, settings.catalog.ignored_annotations, follow=False) as clusters:
        work = asyncio.ensure_future(_survey(clusters, question, question.settings(settings), then))
        either: list[asyncio.Future[Any]] = [work, clusters.crashed]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            work.cancel()
        if clusters.crashed.done():
            raise clusters.crashed.result()
        return work.result()


async def _survey(clusters: Clusters, question: Question, settings: Settings, then: Then | None) -> Survey:
    subject, source = await find_subject(clusters, question, settings), OneShotSource(clusters)

    def meant(view: View) -> list[owners.Owner]:
        if question.name:
            return [owner for obj in subject.named for owner in owners.meant_by(obj, view, settings)]
        return owners.listed(view, subject.kinds, subject.namespaces, settings)

    found = await source.ask(meant, silence=SILENCE)
    if subject.named and not found and not _unseen(source):
        raise owners.no_run(subject.named[0])
    monitor = source.monitor(settings)
    if not question.name:
        # In no order of namespaces, so that the first few show whether it is better to list the whole cluster.
        found.sort(key=lambda owner: owner.obj.metadata.uid)
    monitored = add_owners(monitor, question, found)
    await source.settle(monitor, silence=SILENCE)
    result = Survey(subject.namespaces, list(settings.catalog.by_kind), time.time())
    fill(result, monitor, question, monitored, _unseen(source))
    if then:
        await source.ask(lambda view: then(result, view), silence=SILENCE)
    return result


async def find_subject(clusters: Clusters, question: Question, settings: Settings) -> Subject:
    """Raises a UserError if the kind or name does not exist, or if there is no telling."""
    namespaces = question.namespaces or (clusters.kubeconfig.namespace(clusters.reach.context),)
    kinds, link = owners.nameable_kinds(settings.catalog, plans=bool(question.kind)), clusters.local.link
    try:
        async with asyncio.timeout(SILENCE):
            # Otherwise a misspelt kind in a profile would read as a healthy cluster.
            for sentence in await unserved_kinds(settings.catalog, link):
                logging.getLogger("eventwatch").warning(printable(sentence))
            kinds = await owners.kinds_named(question.kind, kinds, link.discovery) if question.kind else kinds
    except (Failure, TimeoutError) as error:
        verb = "sign in to" if isinstance(error, Refused) and error.status == 401 else "read from"
        raise UserError(f"cannot {verb} {link.client.server}: {str(error) or 'it does not answer'}") from None
    if not question.name:
        return Subject(owners.listable(kinds, settings.catalog), namespaces, [])
    source = OneShotSource(clusters)
    for kind in kinds:
        clusters.local.objects(kind).listed_alone.add(question.name)
    named = await source.ask(lambda view: owners.everything(view, kinds, namespaces, question.name), silence=SILENCE)
    if not named and not _unseen(source):
        others = await source.ask(lambda view: owners.everything(view, kinds, namespaces), silence=SILENCE)
        raise owners.not_found(kinds[0], question.name, where(namespaces), others, elsewhere="" not in namespaces)
    if not named:
        raise UserError("\n".join(_unseen(source)))
    return Subject(kinds, namespaces, named)


def _unseen(source: OneShotSource) -> list[str]:
    reasons = [finding.evidence.message for finding in blindness(source.clusters, at_once=True)]
    if source.late:
        reasons.append(f"No answer came within {SILENCE:g} s for {listing(sorted(source.late))}.")
    return reasons

"""Looks at the clusters once: finds the owners, diagnoses them side by side, and notes what could not be seen."""

import asyncio
import dataclasses
import time
from collections.abc import Callable
from typing import Any, TypeVar

from eventwatch.cluster.api.client import Failure, Refused
from eventwatch.cluster.api.timing import Timing
from eventwatch.cluster.blindness import blindness
from eventwatch.cluster.clusters import ClusterOptions, Clusters, open_clusters
from eventwatch.cluster.one_shot import OneShotSource
from eventwatch.diagnosis.settings import Settings
from eventwatch.explain import owners
from eventwatch.explain.answer import Question, Survey, add_owners, fill
from eventwatch.model.errors import UserError
from eventwatch.model.objects import Kind
from eventwatch.model.text import listing
from eventwatch.model.view import View

T = TypeVar("T")

SILENCE = 10.0
"""A slow cluster is waited for as long as answers keep coming, but no single one for longer than this."""


async def survey(question: Question, reach: ClusterOptions, settings: Settings) -> Survey:
    reach = dataclasses.replace(reach, timing=Timing(connect=SILENCE / 2))
    async with open_clusters(reach, settings.catalog.ignored_annotations, follow=False) as clusters:
        work = asyncio.ensure_future(_Surveyor(clusters, question, settings).run())
        either: list[asyncio.Future[Any]] = [work, clusters.crashed]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            work.cancel()
        if clusters.crashed.done():
            raise clusters.crashed.result()
        return work.result()


class _Surveyor:
    def __init__(self, clusters: Clusters, question: Question, settings: Settings) -> None:
        self._clusters = clusters
        self._question = question
        self._settings = question.settings(settings)
        self._source = OneShotSource(clusters)
        namespaces = question.namespaces or (clusters.kubeconfig.namespace(clusters.reach.context),)
        self._survey = Survey(namespaces, list(settings.catalog.by_kind))

    async def run(self) -> Survey:
        found = await self._owners(await self._kinds())
        monitor = self._source.monitor(self._settings)
        monitored = add_owners(monitor, self._question, found)
        await self._source.settle(monitor, silence=SILENCE)
        self._survey.now = time.time()
        fill(self._survey, monitor, self._question, monitored, self._unseen())
        return self._survey

    async def _look(self, question: Callable[[View], T]) -> T:
        answer = await self._source.ask(question, silence=SILENCE)
        self._source.given_up = False
        return answer

    async def _kinds(self) -> list[Kind]:
        if not self._question.kind:
            return self._survey.kinds
        link = self._clusters.local.link
        try:
            async with asyncio.timeout(SILENCE):
                return await owners.kinds_named(self._question.kind, self._survey.kinds, link.discovery)
        except (Failure, TimeoutError) as error:
            verb = "sign in to" if isinstance(error, Refused) and error.status == 401 else "read from"
            raise UserError(f"cannot {verb} {link.client.server}: {str(error) or 'it does not answer'}") from None

    async def _owners(self, kinds: list[Kind]) -> list[owners.Owner]:
        name, namespaces, settings = self._question.name, self._survey.namespaces, self._settings
        if not name:
            return await self._look(lambda view: owners.listed(view, kinds, namespaces, settings))
        objects = await self._look(lambda view: owners.everything(view, kinds, namespaces))
        named = [owners.as_owner(obj, settings) for obj in objects if obj.metadata.name == name]
        if not named and not self._unseen():
            raise owners.not_found(kinds[0], name, self._survey.where, objects, elsewhere="" not in namespaces)
        return named

    def _unseen(self) -> list[str]:
        reasons = [finding.evidence.message for finding in blindness(self._clusters, at_once=True)]
        if self._source.late:
            reasons.append(f"No answer came within {SILENCE:g} s for {listing(sorted(self._source.late))}.")
        return reasons

"""Looks at the clusters once: finds the owners, diagnoses them side by side, and notes what could not be seen."""

import asyncio
import dataclasses
import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from eventwatch.cluster.api.client import Failure, Refused
from eventwatch.cluster.api.timing import Timing
from eventwatch.cluster.blindness import blindness
from eventwatch.cluster.clusters import ClusterOptions, Clusters, open_clusters
from eventwatch.cluster.look import Look
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import OperationState
from eventwatch.explain import owners
from eventwatch.explain.case import Case, examine
from eventwatch.model.errors import UserError
from eventwatch.model.objects import Kind
from eventwatch.model.text import listing
from eventwatch.model.view import View

T = TypeVar("T")

SILENCE = 10.0
"""A slow cluster is waited for as long as answers keep coming, but no single one for longer than this."""
_SCOUTS = Timing.merge_past + 5
"""Enough that, with a namespace each, they bring about the cluster-wide lists."""
_HEAD_START = 2.0
_URGENCY = ["stuck", "failed", "misconfigured", "unknown", "running", "idle"]


@dataclass(frozen=True)
class Question:
    kind: str = ""
    name: str = ""
    namespaces: tuple[str, ...] | None = None
    """None is kubectl's default; an empty name is every namespace."""


@dataclass(repr=False)  # asyncio's runner spells out its task's result, which can be a thousand cases.
class Survey:
    namespaces: tuple[str, ...]
    kinds: list[Kind]
    """All that have a profile."""
    now: float = 0
    cases: list[Case] = field(default_factory=list)
    at_rest: int = 0
    """The owners that are not listed: idle, finished, or failed long ago."""
    unseen: list[str] = field(default_factory=list)
    """Each reason why the answer may lack something."""

    @property
    def where(self) -> str:
        if "" in self.namespaces:
            return "in any namespace"
        return f"in namespace{'s' if len(self.namespaces) > 1 else ''} {', '.join(self.namespaces)}"

    @property
    def exit_code(self) -> int:
        if any(case.causes() for case in self.cases):
            return 1
        return 2 if self.unseen else 0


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
        self._settings = (
            dataclasses.replace(settings, lookback=math.inf, check_idle=True) if question.name else settings
        )
        self._late: set[str] = set()
        self._bugs: list[str] = []
        namespaces = question.namespaces or (clusters.kubeconfig.namespace(clusters.reach.context),)
        self._survey = Survey(namespaces, list(settings.catalog.by_kind))

    async def run(self) -> Survey:
        result = self._survey
        found = await self._owners(await self._kinds())
        cases = await self._examine_all(found)
        result.cases = sorted((case for case in cases if self._question.name or _going_on(case)), key=_urgent_first)
        result.at_rest = len(cases) - len(result.cases)
        result.unseen = self._unseen(result.cases)
        result.now = time.time()
        return result

    async def _look(self, ask: Callable[[View], T]) -> T:
        look = Look(self._clusters)
        answer = await look.until_loaded(ask, silence=SILENCE)
        self._late |= look.late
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
        if not named and not self._unseen([]):
            raise owners.not_found(kinds[0], name, self._survey.where, objects, elsewhere="" not in namespaces)
        return named

    async def _examine_all(self, found: list[owners.Owner]) -> list[Case]:
        """A few of each kind go ahead and load what most need, so that the others are diagnosed only once."""
        scouted: dict[Kind, set[str]] = defaultdict(set)
        ahead, behind = [], []
        for owner in found:
            namespace, namespaces = owner.obj.metadata.namespace, scouted[owner.obj.type]
            if namespace not in namespaces and len(namespaces) < _SCOUTS:
                namespaces.add(namespace)
                ahead.append(asyncio.create_task(self._examine(owner)))
            else:
                behind.append(owner)
        if behind:
            await asyncio.wait(ahead, timeout=_HEAD_START)
        return [case for case in await asyncio.gather(*ahead, *map(self._examine, behind)) if case]

    async def _examine(self, owner: owners.Owner) -> Case | None:
        try:
            return await self._look(lambda view: examine(*owner, view, time.time(), self._settings))
        except Exception as error:
            # One owner's oddity must not hide the others.
            which = f"{owner.obj.kind} {owner.obj.metadata.name}"
            self._bugs.append(f"Cannot diagnose {which}; this is a bug in eventwatch: {error!r}")
            return None

    def _unseen(self, cases: list[Case]) -> list[str]:
        reasons = [finding.evidence.message for finding in blindness(self._clusters, at_once=True)]
        if self._late:
            reasons.append(f"No answer came within {SILENCE:g} s for {listing(sorted(self._late))}.")
        diagnoses = [member.diagnosis for case in cases for member in case.family()]
        for each in diagnoses:
            profile, owner = each.operation.profile, each.operation.owner
            reasons += [f"An expression of profile {profile} fails on {owner}: {error}" for error in each.errors]
        if not reasons:
            reasons = [
                f"There is no telling which cluster holds what {each.operation.owner} waits on."
                for each in diagnoses
                if not each.complete
            ]
        return list(dict.fromkeys([*reasons, *self._bugs]))


def _going_on(case: Case) -> bool:
    return bool(case.findings) or not case.complete or case.diagnosis.state is OperationState.ACTIVE


def _urgent_first(case: Case) -> tuple[int, str, str, str]:
    owner = case.diagnosis.operation.owner
    return _URGENCY.index(case.verdict), owner.namespace, owner.name, owner.kind.name

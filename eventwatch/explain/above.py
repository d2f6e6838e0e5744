"""The operations that await an object or own it, for somebody who has named only the object."""

import dataclasses
import math
from collections.abc import Iterator, Sequence

from eventwatch.diagnosis.observation import Request, walk
from eventwatch.diagnosis.observe import observe
from eventwatch.diagnosis.observing.reading import Reading
from eventwatch.diagnosis.observing.recurrence import recurrence
from eventwatch.diagnosis.runs import plan_kinds
from eventwatch.diagnosis.settings import Settings
from eventwatch.explain.holders import failed_only_for_others, holders
from eventwatch.explain.owners import Owner, as_owner, listed
from eventwatch.explain.scheduled_runs import last_failures_of
from eventwatch.kinds.pod import Pod, mounting
from eventwatch.kinds.registry import KNOWN
from eventwatch.kinds.rules import CLAIM, JOB, NAMESPACE, POD
from eventwatch.kinds.storage import Volume
from eventwatch.model.conventions import verdict_of
from eventwatch.model.events import EventSummary
from eventwatch.model.logs import FollowQuery
from eventwatch.model.objects import LOCAL, Custom, Json, Kind, Obj, Ref
from eventwatch.model.served import is_never_read
from eventwatch.model.view import LogQuery, Query, Unknown, View
from eventwatch.model.vocabulary import moves_data
from eventwatch.profiles.data import ClaimName

_MOST_ANCESTORS = 8
_MOST_PODS = 3
_BEFORE_START = ("", "ContainerCreating", "PodInitializing")


class _LinksOnly:
    """A View for finding out what awaits what. What it cannot read of other operations spoils no answer."""

    def __init__(self, view: View) -> None:
        self._view = view

    def find(self, query: Query) -> Sequence[Obj] | Unknown:
        return self._view.find(query._replace(optional=True))

    def known(self, query: Query) -> Sequence[Obj]:
        return () if isinstance(answer := self.find(query), Unknown) else answer

    def gone(self, _: Query) -> Sequence[Obj]:
        return ()

    def events(self, _: Ref, __: str) -> Sequence[EventSummary]:
        return ()

    def await_repeat(self, _: Ref, __: str, ___: str) -> None:
        pass

    def log(self, _: LogQuery) -> Sequence[Json]:
        return ()

    def follow(self, _: FollowQuery) -> Unknown:
        return Unknown.UNREADABLE


def above_all(named: Sequence[Obj], view: View, settings: Settings, now: float) -> list[Owner]:
    plans = plan_kinds(settings.catalog)
    return [owner for obj in named if obj.type not in plans for owner in _operations_above(obj, view, settings, now)]


def _operations_above(obj: Obj, view: View, settings: Settings, now: float) -> list[Owner]:
    """Only the outermost of them, since each is drawn with those that it waits on."""
    if settings.profile_for(obj) and settings.catalog.has_profile(obj.type):
        return []
    links, uid = _LinksOnly(view), obj.metadata.uid
    if isinstance(obj, Volume) and obj.status.phase == "Bound" and (bound := obj.spec.claim_ref):
        # Whatever awaits or holds a volume does so through its claim.
        for claim in links.known(Query(LOCAL, CLAIM, bound.namespace, bound.name)):
            return [as_owner(claim, settings), *_operations_above(claim, view, settings, now)]
    settings = dataclasses.replace(settings, check_idle=False, read_logs=False, trace=False)
    found = {
        owner.obj.metadata.uid: owner for owner in (*_ancestors(obj, links, settings), *_pods(obj, links, settings))
    }
    awaits = {its: _awaited(owner, links, settings, Request(now)) for its, owner in found.items()}
    others = {owner.obj.metadata.uid: owner for owner in _others(obj, links, settings)}
    awaits |= {
        its: _awaited(owner, links, settings, Request(now, failed_since=math.inf))
        for its, owner in others.items()
        if its not in found
    }
    if obj.type == NAMESPACE:
        found |= {
            its: each
            for its, each in others.items()
            if awaits[its] and each.obj.metadata.namespace == obj.metadata.name
        }
    while more := [its for its in others.keys() - found.keys() if not awaits[its].isdisjoint([uid, *found])]:
        found |= {its: others[its] for its in sorted(more)}
    found |= {owner.obj.metadata.uid: owner for owner in _holding(obj, links, settings)}
    found |= {run.metadata.uid: as_owner(run, settings) for run in last_failures_of(obj, links, settings.catalog)}
    awaits |= {its: set() for its in found.keys() - awaits.keys()}
    found.pop(uid, None)
    outermost = [
        owner for its, owner in found.items() if not any(its in awaits[other] for other in found.keys() - {its})
    ]
    return outermost or list(found.values())


def _awaited(owner: Owner, view: View, settings: Settings, request: Request) -> set[str]:
    return {node.place.uid for node in walk(observe(*owner, view, settings, request).tree) if node.obj}


def _ancestors(obj: Obj, view: _LinksOnly, settings: Settings) -> Iterator[Owner]:
    """Along its ownerReferences, those that are operations. A schedule only starts them."""
    for _ in range(_MOST_ANCESTORS):
        references = sorted(obj.metadata.owner_references, key=lambda reference: not reference.controller)
        if not references or is_never_read(kind := Kind(references[0].api_version, references[0].kind)):
            return
        kind = settings.catalog.read_as(kind)
        namespace = obj.metadata.namespace if settings.catalog.is_namespaced(kind) else ""
        named = view.known(Query(LOCAL, kind, namespace, references[0].name))
        if not (parent := next((each for each in named if each.metadata.uid == references[0].uid), None)):
            return
        obj = parent
        if profile := settings.profile_for(obj, any_labels=True):
            yield from [] if profile.spec.runs else [Owner(obj, profile)]
        elif isinstance(obj, Custom) and (
            moves_data(obj.kind) or verdict_of(obj.plain()).state not in ("ready", "unknown")
        ):
            yield as_owner(obj, settings)


def _pods(obj: Obj, view: _LinksOnly, settings: Settings) -> list[Owner]:
    """The pods that mount a claim and have yet to get past their volumes. Their events say why not."""
    meta = obj.metadata
    users = (
        view.known(Query(LOCAL, POD, meta.namespace, link=mounting(meta.namespace, meta.name)))
        if obj.type == CLAIM
        else ()
    )
    waiting = (
        pod
        for pod in users
        if isinstance(pod, Pod) and pod.status.phase in ("", "Pending")
        if all(each.state.waiting and each.state.waiting.reason in _BEFORE_START for each in pod.containers)
    )
    return [as_owner(pod, settings) for pod in waiting][:_MOST_PODS]


def _holding(obj: Obj, view: _LinksOnly, settings: Settings) -> list[Owner]:
    """Of those that hold a claim's or namespace's data: what repeats, what is under way, and the latest backups."""
    meta = obj.metadata
    if obj.type != CLAIM and (obj.type != NAMESPACE or meta.deletion_timestamp):
        return []
    wanted = ClaimName(meta.namespace, meta.name) if obj.type == CLAIM else ClaimName(meta.name, "")
    held = {each.metadata.uid: Owner(each, profile) for each, profile in holders(view, settings, *wanted)}
    runs = {uid for uid, owner in held.items() if not owner.profile.spec.recurring}
    found: list[Owner] = []
    latest: dict[Kind, Owner] = {}
    for owner in sorted(held.values(), key=lambda each: each.obj.metadata.creation_timestamp or ""):
        spec = owner.profile.spec
        with Reading(*owner, view, settings, Request(0)) as reading, reading.source("recurrence"):
            reading.read_state()
            if spec.recurring or reading.result.state == "active":
                found.append(owner)
            elif spec.data and spec.data.backup and runs.isdisjoint(owner.obj.links()):
                latest[owner.obj.type] = owner
            past = recurrence(reading) if spec.runs else None
            if past and not past.paused and (last := past.last_ended) and last.outcome != "succeeded":
                found += filter(None, [held.get(last.uid)])

    def concerns_it(owner: Owner) -> bool:
        with Reading(*owner, view, settings, Request(0)) as reading:
            return not failed_only_for_others(reading, wanted)

    return list(filter(concerns_it, [*found, *latest.values()]))


def _others(obj: Obj, view: _LinksOnly, settings: Settings) -> list[Owner]:
    """All owners, if the object is of a kind that they find by name or label and do not own."""
    catalog = settings.catalog
    if obj.type == JOB or not (obj.type in KNOWN or obj.type in catalog.looked_up):
        return []
    own = obj.metadata.name if obj.type == NAMESPACE else obj.metadata.namespace
    found = []
    for kind, profiles in catalog.by_kind.items():
        anywhere = view.find(Query(LOCAL, kind, "", labels=profiles[0].labels)) if obj.type != NAMESPACE else None
        # Without the right to list all namespaces, the object's own may still be readable.
        found += listed(view, [kind], [own if anywhere in (None, Unknown.UNREADABLE) else ""], settings)
    return found

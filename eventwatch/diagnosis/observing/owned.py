"""What lies below an object that does not say what it needs: a custom resource, or a namespace that is being deleted.

Kubernetes has no index from an owner to what it owns, so each kind has to be listed. These are the kinds that do work
in pods or hold data, and at most 30 of the owner's API group, in the owner's namespace.
"""

import math
from collections.abc import Iterator, Sequence

from eventwatch.diagnosis.observation import AwaitedObject, PlacedEvidence, walk
from eventwatch.diagnosis.observing import events
from eventwatch.diagnosis.observing.reading import Reading, placed
from eventwatch.kinds import custom
from eventwatch.kinds.job import Job
from eventwatch.kinds.namespace import Namespace
from eventwatch.kinds.pod import Pod
from eventwatch.kinds.registry import health_of
from eventwatch.kinds.rules import CLAIM, DAEMON_SET, DEPLOYMENT, JOB, POD, REPLICA_SET, SNAPSHOT, STATEFUL_SET, Need
from eventwatch.model.conventions import verdict_of
from eventwatch.model.evidence import Activity, Health, Level
from eventwatch.model.objects import Custom, Kind, Obj
from eventwatch.model.served import group_of, is_never_read, meant_by
from eventwatch.model.times import parse_time
from eventwatch.profiles.catalog import Catalog
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.conventional import ConventionalProfile

_USUAL = (JOB, POD, DEPLOYMENT, STATEFUL_SET, CLAIM)
"""If one of these cannot be read, an object with no profile gets no all-clear."""
_RARE = (REPLICA_SET, DAEMON_SET, SNAPSHOT)
_MOST_OF_A_KIND = 50
_MOST_REMAINING_KINDS = 10


def kinds_owned_by(kind: Kind, catalog: Catalog) -> list[Kind]:
    """Also the kinds that have a profile and are installed: an operator may leave its copying to another."""
    operations = [each for each in catalog.by_kind if each in catalog.served and "." in group_of(each)]
    return list(dict.fromkeys([*_USUAL, *_RARE, *catalog.siblings(kind), *filter(catalog.has_profile, operations)]))


def by_conventions(node: AwaitedObject) -> bool:
    """It is a custom resource, and the profile does not say how to judge it."""
    lookup = node.lookup
    is_defined = node.place.depth == 1 and (lookup.healthy != "" or lookup.working or lookup.to_go)
    return isinstance(node.obj, Custom) and not (node.delegated or is_defined)


def needs(node: AwaitedObject, profile: OwnerProfile, catalog: Catalog) -> Iterator[Need]:
    obj, is_guess = node.obj, isinstance(profile, ConventionalProfile)
    if isinstance(obj, Namespace) and is_guess:
        named = [kind for text in obj.remaining_resources for kind in meant_by(text, catalog.served.values())]
        for kind in dict.fromkeys([POD, CLAIM, SNAPSHOT, *named[:_MOST_REMAINING_KINDS]]):
            if not is_never_read(kind):
                yield Need(kind, obj.metadata.name, optional=True, any_owner=True)
    elif isinstance(obj, Custom) and by_conventions(node) and (is_guess or not node.health.ok):
        # A profile's author has said what to wait on, and its users have granted the rights for no more.
        is_own_kind = not is_guess and obj.type in profile.kinds
        for kind in _USUAL if is_own_kind else kinds_owned_by(obj.type, catalog):
            yield Need(kind, obj.metadata.namespace, optional=not (is_guess and kind in _USUAL))


def worth_examining(parent: AwaitedObject, objects: Sequence[Obj]) -> list[Obj]:
    """Of the objects of one kind, those in trouble first. A failure that a newer object has followed is history."""
    if isinstance(parent.obj, Namespace):
        return [obj for obj in objects if obj.metadata.deletion_timestamp][:_MOST_OF_A_KIND]
    newest = max(map(_created, objects), default=0)
    healths = [(custom.health(obj) if isinstance(obj, Custom) else health_of(obj), obj) for obj in objects]

    def is_history(health: Health, obj: Obj) -> bool:
        if health.level is not Level.FAILED or parent.health.level is Level.FAILED:
            return False
        return parent.health.level is Level.HEALTHY or (newest > _created(obj) and newest >= (health.since or 0))

    current = [each for each in healths if not is_history(*each)]
    return [obj for _, obj in sorted(current, key=lambda each: (each[0].ok, -_created(each[1])))[:_MOST_OF_A_KIND]]


def reported_errors(reading: Reading, tree: list[AwaitedObject]) -> Iterator[PlacedEvidence]:
    for node in walk(tree):
        if isinstance(node.obj, Custom) and by_conventions(node) and (reading.failed or not node.gone):
            found = custom.reported_error(node.obj)
            counted = (events.by_profile(reading, node.lookup.evidence, each, node.place) for each in found)
            yield from placed(node.place, ("conventions", node.place.uid), filter(None, counted))


def _created(obj: Obj) -> float:
    return parse_time(obj.metadata.creation_timestamp) or 0


def mark_at_work(node: AwaitedObject) -> None:
    """A custom resource that is not Ready while its Job runs is not stalled. To be called once its tree is built."""
    if not (isinstance(node.obj, Custom) and by_conventions(node) and node.health.level is Level.WAITING):
        return
    below = [each for each in walk(node.children) if not each.gone]
    workers = (
        each
        for each in below
        if isinstance(each.obj, Job) or (isinstance(each.obj, Pod) and each.obj.runs_to_completion)
    )
    is_busy = any(each.health.level is Level.HEALTHY for each in workers)
    is_held_up = any(each.health.level is Level.WAITING and not each.activity for each in below)
    if (
        is_busy
        and not is_held_up
        and verdict_of(node.obj.plain()).state == "waiting"
        and not node.obj.metadata.deletion_timestamp
    ):
        node.activity = Activity("its pod is running", math.inf)

"""The awaited objects: what the phase waits on, and down from there what each of those needs."""

from collections.abc import Hashable, Iterable, Iterator

from msgspec.structs import replace

from eventwatch.diagnosis.inquiry import Inquiry
from eventwatch.diagnosis.state import AwaitedObject
from eventwatch.kinds.pod import Pod
from eventwatch.kinds.registry import health_of, rules_of
from eventwatch.kinds.rules import Need, slot_of
from eventwatch.model.evidence import Health, Level, Place
from eventwatch.model.objects import Obj, Ref
from eventwatch.model.times import parse_time
from eventwatch.model.view import Query
from eventwatch.profiles.schema import Lookup

MISSING = Health(Level.WAITING, "missing")


def walk(nodes: Iterable[AwaitedObject]) -> Iterator[AwaitedObject]:
    for node in nodes:
        yield node
        yield from walk(node.children)


def awaited(inquiry: Inquiry, names: Iterable[str]) -> list[AwaitedObject]:
    visited: set[str] = set()
    roots: list[AwaitedObject] = []
    for name in names:
        with inquiry.source(("lookup", name)):
            # Roots are claimed before anything is descended, so that each keeps the profile's words for it.
            roots += list(_roots(inquiry, name, visited))
    for root in roots:
        _descend(inquiry, root, visited)
    return roots


def _roots(inquiry: Inquiry, name: str, visited: set[str]) -> Iterator[AwaitedObject]:
    owner, scope = inquiry.owner, inquiry.scope
    lookup = inquiry.spec.objects.get(name) or Lookup(kind=owner.kind, evidence=inquiry.spec.evidence)
    found = inquiry.lookups.find(name)
    basis = ("phase", ("lookup", name))
    for obj, gone in _with_gone(inquiry, found.objects, () if lookup.to_go else inquiry.lookups.gone(name), visited):
        given = {"item": obj.plain()} if lookup.slot or lookup.healthy != "" or lookup.working else {}
        ref = obj.ref(found.cluster)
        slot = scope.text(lookup.slot, given) or slot_of(ref)
        place = Place(ref, obj.metadata.uid, lookup.what or lookup.kind, lookup.cluster, slot, name, basis, 1)
        node = _node(inquiry, obj, place, lookup, gone)
        if lookup.healthy != "" and node.health.level is not Level.FAILED:
            level = Level.HEALTHY if scope.test(lookup.healthy, given) else Level.WAITING
            if level is not node.health.level:
                # Nothing says when it became healthy, so it counts as healthy all along, and new Warnings are told.
                node.health = Health(level, node.health.words, 0.0 if level is Level.HEALTHY else None)
        if node.health.level is Level.WAITING and scope.test(lookup.working, given):
            node.health = replace(node.health, level=Level.WORKING)
        yield node
    if found.queries and not found.objects and scope.test(lookup.required):
        query = found.queries[0]
        ref = Ref(found.cluster, query.kind, query.namespace, query.name)
        place = Place(ref, "", lookup.what or lookup.kind, lookup.cluster, name, name, basis, 1)
        yield AwaitedObject(place, MISSING, None, lookup)


def _with_gone(
    inquiry: Inquiry, objects: Iterable[Obj], gone: Iterable[Obj], visited: set[str]
) -> Iterator[tuple[Obj, bool]]:
    """Each object once, though two names for one cluster lead to it. Operators delete what failed, so those too."""
    recent = [obj for obj in gone if (parse_time(obj.metadata.deletion_timestamp) or inquiry.now) >= inquiry.start]
    for group, is_gone in ((objects, False), (recent, True)):
        for obj in group:
            if obj.metadata.uid not in visited:
                visited.add(obj.metadata.uid)
                yield obj, is_gone


def _node(inquiry: Inquiry, obj: Obj, place: Place, lookup: Lookup, gone: bool) -> AwaitedObject:
    delegated = place.ref.cluster.local and place.uid != inquiry.place.uid and bool(inquiry.settings.profile_for(obj))
    return AwaitedObject(place, health_of(obj), obj, lookup, gone=gone, delegated=delegated)


def _descend(inquiry: Inquiry, node: AwaitedObject, visited: set[str]) -> None:
    if not node.obj or node.delegated or bystander(node):
        return
    for need in rules_of(node.obj.type).needs(node.obj, node.health):
        key = ("need", node.place.uid, need.kind)
        if not (node.gone and need.name):
            with inquiry.source(key):
                node.children += list(_children(inquiry, node, need, key, visited))
    for child in node.children:
        _descend(inquiry, child, visited)


def bystander(node: AwaitedObject) -> bool:
    """It should go, and nobody has told it to: its troubles are not the operation's."""
    return node.lookup.to_go and node.place.depth == 1 and not (node.obj and node.obj.metadata.deletion_timestamp)


def _children(
    inquiry: Inquiry, parent: AwaitedObject, need: Need, key: Hashable, visited: set[str]
) -> Iterator[AwaitedObject]:
    above = parent.place
    cluster = above.ref.cluster
    query = Query(cluster, need.kind, need.namespace, need.name, "" if need.name else above.uid)
    objects = inquiry.lookups.reader(cluster).find(query)

    def place(ref: Ref, uid: str) -> Place:
        slot = above.slot if need.attempts else slot_of(ref)
        return Place(ref, uid, above.what, above.role, slot, above.root, (*above.basis, key), above.depth + 1)

    if not objects and need.remedy:
        ref = Ref(cluster, need.kind, need.namespace, need.name)
        yield AwaitedObject(place(ref, ""), MISSING, None, parent.lookup, need.remedy)
    for obj, gone in _with_gone(inquiry, objects, inquiry.view.gone(query) if need.attempts else (), visited):
        # An evicted replica has been replaced, and stays around only to be looked at.
        if need.attempts or not (isinstance(obj, Pod) and obj.ended):
            yield _node(inquiry, obj, place(obj.ref(cluster), obj.metadata.uid), parent.lookup, gone)

"""The awaited objects: what the phase waits on, and down from there what each of those needs."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping

from msgspec.structs import replace

from eventwatch.diagnosis.observation import AwaitedObject
from eventwatch.diagnosis.observing import attempts, owned
from eventwatch.diagnosis.observing.data import keys_of_awaited
from eventwatch.diagnosis.observing.reading import Reading
from eventwatch.kinds import custom
from eventwatch.kinds.namespace import Namespace
from eventwatch.kinds.pod import Pod
from eventwatch.kinds.registry import KNOWN, health_of, rules_of
from eventwatch.kinds.rules import Need
from eventwatch.kinds.storage import Claim
from eventwatch.model.evidence import Activity, Health, Level, Place, is_data_key, key_of
from eventwatch.model.objects import Custom, Json, Kind, Obj, Ref
from eventwatch.model.text import clean, cut
from eventwatch.model.times import parse_time
from eventwatch.model.view import Query
from eventwatch.profiles.conventional import ConventionalProfile
from eventwatch.profiles.schema import Lookup

MISSING = Health(Level.WAITING, "missing")


def awaited(reading: Reading, names: Iterable[str]) -> list[AwaitedObject]:
    builder = _TreeBuilder(reading)
    roots: list[AwaitedObject] = []
    for name in names:
        with reading.source(("lookup", name)):
            # All roots come before any descent, so that each keeps the profile's words for it.
            roots += builder.roots(name)
    by_key: dict[str, list[AwaitedObject]] = {}
    for root in roots:
        by_key.setdefault(root.place.dedup_key, []).append(root)
        builder.descend(root)
    for siblings in by_key.values():
        attempts.mark_replaced(siblings, failed=reading.failed)
    return roots


def bystander(node: AwaitedObject) -> bool:
    """It should go, and nobody has told it to: its troubles are not the operation's."""
    return node.lookup.to_go and node.place.depth == 1 and not (node.obj and node.obj.metadata.deletion_timestamp)


def tags_of(reading: Reading, templates: Mapping[str, str], given: Json | None = None) -> dict[str, str]:
    texts = {name: reading.variables.text(template, given) for name, template in templates.items()}
    return {name: cut(clean(text), 253) for name, text in texts.items() if text}


class _TreeBuilder:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._by_uid: dict[str, AwaitedObject] = {}
        self._descended: set[AwaitedObject] = set()
        self._path: set[AwaitedObject] = set()

    def roots(self, name: str) -> list[AwaitedObject]:
        reading = self._reading
        lookup = reading.spec.objects.get(name) or Lookup(kind=reading.owner.kind, evidence=reading.spec.evidence)
        found = reading.lookups.find(name)
        sources = ("phase", ("lookup", name))
        above = Place(reading.place.ref, "", lookup.what or lookup.kind, lookup.cluster, name, name, sources, 1)
        roots = [
            self._root(obj, replace(above, ref=obj.ref(found.cluster)), lookup, gone)
            for obj, gone in self._with_gone(found.objects, () if lookup.to_go else reading.lookups.gone(name))
            # Two look-ups, or two names for one cluster, can lead to the same object.
            if obj.metadata.uid not in self._by_uid
        ]
        if lookup.required is not False and found.objects:
            reading.result.found.update((name, query) for query in found.queries if query not in found.unanswered)
        if found.unanswered and reading.variables.test(lookup.required):
            sought = {Ref(query.cluster, query.kind, query.namespace, query.name): query for query in found.unanswered}
            remedy = reading.variables.text(lookup.absent)
            for ref, query in sought.items():
                dedup_key = name if len(found.queries) == 1 else key_of(ref)
                roots.append(
                    AwaitedObject(
                        replace(above, ref=ref, dedup_key=dedup_key), MISSING, None, lookup, remedy, sought=query
                    )
                )
        return roots

    def _root(self, obj: Obj, place: Place, lookup: Lookup, gone: bool) -> AwaitedObject:
        variables = self._reading.variables
        per_item = lookup.slot, lookup.part, lookup.follows, lookup.tags, lookup.working, lookup.done
        given = {"item": obj.plain()} if any(per_item) or lookup.healthy != "" else {}
        place = replace(
            place,
            dedup_key=variables.text(lookup.slot, given) or key_of(place.ref),
            details=tuple(tags_of(self._reading, lookup.tags, given).items()),
            part=variables.text(lookup.part, given),
            follows=variables.text(lookup.follows, given),
        )
        node = self._node(obj, place, lookup, gone)
        if variables.test(lookup.done, given):
            node.health = Health(Level.DONE, node.health.words, variables.time(lookup.end, given))
        elif lookup.healthy != "" and node.health.level is not Level.FAILED:
            level = Level.HEALTHY if variables.test(lookup.healthy, given) else Level.WAITING
            if level is not node.health.level:
                node.health = Health(level, node.health.words)
        if node.health.level is Level.WAITING and variables.test(lookup.working, given):
            node.health = replace(node.health, level=Level.WORKING)
        return node

    def _with_gone(self, objects: Iterable[Obj], gone: Iterable[Obj]) -> Iterator[tuple[Obj, bool]]:
        """Operators delete what has failed, so what was deleted a moment ago is looked at too."""
        began = self._reading.result.began or 0
        yield from ((obj, False) for obj in objects)
        yield from ((obj, True) for obj in gone if (parse_time(obj.metadata.deletion_timestamp) or began) >= began)

    def _node(self, obj: Obj, place: Place, lookup: Lookup, gone: bool) -> AwaitedObject:
        reading, uid = self._reading, obj.metadata.uid
        delegated = place.ref.cluster.local and uid != reading.place.uid and self._reports_for_itself(obj)
        own = {**rules_of(obj.type).details(obj), **keys_of_awaited(reading, obj)}
        details = (*place.details, *((key, text) for key, text in own.items() if text))
        place = replace(
            place, uid=uid, details=details, completion_index=obj.completion_index if isinstance(obj, Pod) else ""
        )
        node = self._by_uid[uid] = AwaitedObject(place, health_of(obj), obj, lookup, gone=gone, delegated=delegated)
        if isinstance(obj, Custom) and owned.by_conventions(node):
            node.health = custom.health(obj)
        if node.health.level is Level.WORKING:
            node.activity = Activity(node.health.words, math.inf)
        return node

    def _reports_for_itself(self, obj: Obj) -> bool:
        """Following pods or claims takes none out of the operations that wait on them."""
        profile = self._reading.settings.profile_for(obj)
        is_plain = isinstance(profile, ConventionalProfile) and obj.type in KNOWN
        # No profile says why an owner that has ended is not deleted.
        return bool(profile) and not is_plain and not isinstance(self._reading.owner, Namespace)

    def descend(self, node: AwaitedObject) -> None:
        if not node.obj or node.delegated or bystander(node) or node in self._descended:
            return
        self._descended.add(node)
        self._path.add(node)
        below = owned.needs(node, self._reading.profile, self._reading.settings.catalog)
        for need in (*rules_of(node.obj.type).needs(node.obj, node.health), *self._filler(node.obj), *below):
            key = ("need", node.place.uid, need.kind)
            if not (node.gone and need.name):
                with self._reading.source(key, optional=need.optional):
                    node.needs += [child for child in self._needed(node, need, key) if child not in self._path]
                    node.has_attempts |= need.attempts
        attempts.mark_replaced(node.needs, failed=self._reading.failed, of_a_job=node.has_attempts)
        attempts.mark_queued(node, self._reading.settings.limits)
        node.children = [child for child in node.needs if child.place.depth > 1]
        for child in node.needs:
            self.descend(child)
        self._path.remove(node)
        owned.mark_at_work(node)

    def _filler(self, obj: Obj) -> Iterator[Need]:
        """A claim that a populator fills stays Pending for as long as the operation that owns it works."""
        if not (isinstance(obj, Claim) and obj.awaits_populator):
            return
        for owner in obj.metadata.owner_references:
            kind = Kind(owner.api_version, owner.kind)
            if owner.uid != self._reading.place.uid and kind in self._reading.settings.catalog.by_kind:
                yield Need(kind, obj.metadata.namespace, owner.name)

    def _needed(self, parent: AwaitedObject, need: Need, key: Hashable) -> Iterator[AwaitedObject]:
        reading, above = self._reading, parent.place
        cluster = above.ref.cluster
        link = "" if need.name or need.any_owner else above.uid
        query = Query(cluster, need.kind, need.namespace, need.name, link, optional=need.optional)
        objects = reading.lookups.reader(cluster).find(query)
        if isinstance(parent.obj, Custom | Namespace):
            objects = owned.worth_examining(parent, objects)
        elif not need.attempts:
            # An evicted replica has been replaced, and stays around only to be looked at.
            objects = [obj for obj in objects if not (isinstance(obj, Pod) and obj.ended)]
        inherited = tuple(pair for pair in above.details if pair[0] in parent.lookup.tags or is_data_key(pair[0]))

        def place(ref: Ref) -> Place:
            dedup_key = above.dedup_key if need.attempts else key_of(ref)
            sources = (*above.sources, key)
            return Place(
                ref,
                "",
                above.what,
                above.role,
                dedup_key,
                above.lookup,
                sources,
                above.depth + 1,
                inherited,
                part=above.part,
            )

        if not objects and need.remedy:
            ref = Ref(cluster, need.kind, need.namespace, need.name)
            yield AwaitedObject(place(ref), MISSING, None, parent.lookup, need.remedy)
        for obj, gone in self._with_gone(objects, reading.view.gone(query) if need.attempts else ()):
            known = self._by_uid.get(obj.metadata.uid)
            if known and known.place.part != above.part:
                _share(known)
            yield known or self._node(obj, place(obj.ref(cluster)), parent.lookup, gone)


def _share(node: AwaitedObject) -> None:
    """What several parts need, such as a Node, belongs to none of them."""
    if node.place.part and node.place.depth > 1:
        node.place = replace(node.place, part="")
        for need in node.needs:
            _share(need)

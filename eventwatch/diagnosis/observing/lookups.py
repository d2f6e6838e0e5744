"""Gives a profile's variables their values: lets by evaluation, objects and logs by asking the View."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple, cast

from eventwatch.diagnosis.observing.log_queries import OperationLog
from eventwatch.diagnosis.settings import Settings
from eventwatch.kinds.pod import mounting
from eventwatch.kinds.registry import rules_of
from eventwatch.model.objects import LOCAL, Access, Cluster, Json, Obj
from eventwatch.model.view import NotKnown, Query, Reader, Unknown, View
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.expressions import ExpressionError, Variables
from eventwatch.profiles.schema import Lookup


class Found(NamedTuple):
    cluster: Cluster
    queries: list[Query]
    objects: list[Obj]
    unanswered: list[Query]
    """The queries that found nothing."""


class Lookups:
    def __init__(self, owner: Obj, profile: OwnerProfile, view: View, settings: Settings, now: float) -> None:
        self.owner = owner
        self.profile = profile
        self.view = view
        self.now = now
        self.settings = settings
        self.asked: dict[str, list[Query]] = {}
        self.found: dict[str, Found] = {}
        self._logs: dict[str, OperationLog] = {}
        self.valid_until: list[float] = []
        """The times at which what a log says will have changed."""
        self.last_chance = False
        """The operation has failed: what can be said without a log that is forbidden has to be said now."""
        self.only_for_show = False
        """What is asked from here on is no blindness if it cannot be read."""
        self.variables = Variables(profile.language, self._resolve)
        self.variables.values |= {"owner": owner.plain(), "readLogs": settings.read_logs}

    def _resolve(self, name: str) -> Any:
        spec = self.profile.spec
        if name in spec.let:
            if isinstance(value := self.variables.value(spec.let[name]), datetime | timedelta):
                raise ExpressionError(f"let.{name}: a let cannot hold a timestamp or duration: wrap it in string()")
            return value
        if name in spec.objects:
            return [obj.plain() for obj in self.find(name).objects]
        if name in spec.logs:
            try:
                return self.log(name).entries()
            except NotKnown as unknown:
                if (self.last_chance or self.settings.logs_optional) and unknown.why is Unknown.UNREADABLE:
                    return []
                raise
        raise NotKnown(Unknown.UNREADABLE)  # The phase, when it could not be worked out.

    def find(self, name: str) -> Found:
        if name == "owner":
            return Found(LOCAL, [], [self.owner], [])
        if name not in self.found:
            spec = self.profile.spec
            lookup = spec.objects[name]
            optional = lookup.optional or self.only_for_show or name in spec.operator or name == spec.parent
            queries = self.asked[name] = self._distinct_queries(lookup, optional)
            self.found[name] = self._found(lookup, queries) if queries else Found(LOCAL, [], [], [])
        return self.found[name]

    def _found(self, lookup: Lookup, queries: list[Query]) -> Found:
        # Everything is asked before anything is missed, so that all the answers load at once.
        answers = [(query, self._answer(query)) for query in queries]
        objects: dict[str, Obj] = {}
        unanswered = []
        for query, answer in answers:
            if isinstance(answer, Unknown):
                if not (lookup.optional and answer is Unknown.UNREADABLE):
                    raise NotKnown(answer, query.cluster)
                answer = ()
            if not (kept := self._kept(lookup, answer)):
                unanswered.append(query)
            for obj in kept:
                objects[obj.metadata.uid] = obj
        if objects and lookup.for_each == "":
            unanswered = []
        return Found(queries[0].cluster, queries, list(objects.values()), unanswered)

    def _distinct_queries(self, lookup: Lookup, optional: bool) -> list[Query]:
        try:
            return list(dict.fromkeys(self._queries(lookup, optional))) if self.variables.test(lookup.when) else []
        except NotKnown as unknown:
            if lookup.optional and unknown.why is Unknown.UNREADABLE:
                return []
            raise

    def _answer(self, query: Query) -> Sequence[Obj] | Unknown:
        answer = self.view.find(query)
        if answer is not Unknown.UNREADABLE or not self.settings.namespaces:
            return answer
        if query.namespace or not query.cluster.local or not rules_of(query.kind).namespaced:
            return answer
        # An install that is confined to some namespaces can still see what lies in those, and is blind to the rest.
        parts = [self.view.find(query._replace(namespace=namespace)) for namespace in self.settings.namespaces]
        unknown = next((part for part in parts if isinstance(part, Unknown)), None)
        return unknown or [obj for part in parts if not isinstance(part, Unknown) for obj in part]

    def log(self, name: str) -> OperationLog:
        if name not in self._logs:
            self._logs[name] = OperationLog(name, self)
        return self._logs[name]

    def gone(self, name: str) -> list[Obj]:
        return [
            obj
            for query in self.find(name).queries
            for obj in self._kept(self.profile.spec.objects[name], self.view.gone(query))
        ]

    def _kept(self, lookup: Lookup, objects: Sequence[Obj]) -> Sequence[Obj]:
        if lookup.where is True or not objects:
            return objects
        return [obj for obj in objects if self.variables.test(lookup.where, {"item": obj.plain()})]

    def _queries(self, lookup: Lookup, optional: bool) -> Iterator[Query]:
        variables = self.variables
        kind = self.profile.kind_of(lookup.kind, lookup.api_version)
        for each in variables.items(lookup.for_each) if lookup.for_each != "" else [None]:
            given = {"each": each}
            name = None if lookup.name is None else variables.text(lookup.name, given)
            claim = None if lookup.mounts is None else variables.text(lookup.mounts, given)
            namespace = self.namespace(lookup.namespace, given) if rules_of(kind).namespaced else "*"
            if "" in (name, claim, namespace):
                continue
            labels = self._labels(lookup, given) if lookup.labels else ()
            fields = self._fields(lookup, given) if lookup.field_selector else ()
            for link in self._uids(lookup.owned_by) if lookup.owned_by else [claim and mounting(namespace, claim)]:
                cluster = self.cluster(lookup.cluster)
                yield Query(cluster, kind, namespace.strip("*"), name or "", link or "", labels, optional, fields)

    def _labels(self, lookup: Lookup, given: Json) -> tuple[tuple[str, str | None], ...]:
        labels = ((key, self.variables.text(value, given)) for key, value in sorted(lookup.labels.items()))
        return tuple((key, None if value == "*" else value) for key, value in labels)

    def _fields(self, lookup: Lookup, given: Json) -> tuple[tuple[str, tuple[str, ...]], ...]:
        return tuple(
            (path, tuple(self.variables.text(value, given) for value in values))
            for path, values in sorted(lookup.field_selector.items())
        )

    def namespace(self, template: str | None, given: Json) -> str:
        return (self.owner.metadata.namespace or "*") if template is None else self.variables.text(template, given)

    def _uids(self, source: str | bool) -> list[str]:
        try:
            # An object that is being admitted has no uid yet, and owns nothing.
            return [uid for owner in self.variables.items(source) if (uid := owner["metadata"].get("uid"))]
        except (KeyError, TypeError, AttributeError):
            raise ExpressionError(f"ownedBy: {source} is not an object or a list of objects") from None

    def cluster(self, role: str) -> Cluster:
        side = self.profile.spec.clusters.get(cast("Any", role))
        if not side:
            return LOCAL
        variables = self.variables
        if not (described := variables.items(side.of)):
            # No telling where to look; least of all on the local cluster, where everything would seem missing.
            raise NotKnown(Unknown.UNREADABLE)
        given = {"item": described[0]}
        if variables.test(side.local, given):
            return LOCAL
        if not side.discover:
            return Cluster(variables.text(side.name, given))
        access = Access(
            variables.text(side.discover.url, given),
            variables.text(side.discover.ca_bundle, given),
            variables.test(side.discover.insecure, given),
            variables.text(side.discover.secret_namespace, given),
            variables.text(side.discover.secret_name, given),
            variables.text(side.discover.token_key, given),
        )
        return Cluster(variables.text(side.name, given), access=access)

    def reader(self, cluster: Cluster) -> Reader:
        return Reader(self.view, cluster)

"""Whose data an owner holds, according to the `data` section of its profile."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal, NamedTuple, cast

import msgspec

from eventwatch.kinds.pod import Pod
from eventwatch.kinds.rules import CLAIM, NAMESPACE, POD, VOLUME
from eventwatch.kinds.storage import Claim
from eventwatch.model.objects import LOCAL, Json, Kind, Obj
from eventwatch.model.view import NotKnown, Query, Unknown, View
from eventwatch.profiles.expressions import ExpressionError, Variables
from eventwatch.profiles.schema import Data


class ClaimName(NamedTuple):
    namespace: str
    name: str
    """Empty if only the namespace is known."""

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    @classmethod
    def of(cls, claim: Obj) -> "ClaimName":
        return cls(claim.metadata.namespace, claim.metadata.name)

    @classmethod
    def parse(cls, text: str, default_namespace: str) -> "ClaimName":
        namespace, _, name = text.strip().rpartition("/")
        return cls(namespace or default_namespace, name)


class DataScope(NamedTuple):
    """The claims that an owner names, and the namespaces of which it takes every claim. Namespaces may be globs."""

    claims: tuple[ClaimName, ...] = ()
    namespaces: tuple[str, ...] = ()
    except_namespaces: tuple[str, ...] = ()

    def takes_all_of(self, namespace: str) -> bool:
        return _matches(namespace, self.namespaces) and not _matches(namespace, self.except_namespaces)

    def touches(self, namespace: str) -> bool:
        return self.takes_all_of(namespace) or any(claim.namespace == namespace for claim in self.claims)

    def includes(self, claim: ClaimName) -> bool:
        return claim in self.claims or self.takes_all_of(claim.namespace)

    @property
    def has_globs(self) -> bool:
        return any(sign in pattern for pattern in self.namespaces for sign in "*?[")

    @property
    def only(self) -> ClaimName | None:
        """The one claim, or else the one namespace, that it is about."""
        namespaces = {*self.namespaces, *(claim.namespace for claim in self.claims)}
        if len(namespaces) != 1 or self.has_globs:
            return None
        return self.claims[0] if len(self.claims) == 1 and not self.namespaces else ClaimName(namespaces.pop(), "")


def _matches(namespace: str, patterns: tuple[str, ...]) -> bool:
    return namespace in patterns or any(fnmatchcase(namespace, pattern) for pattern in patterns)


def data_scope(data: Data, variables: Variables, own_namespace: str) -> DataScope:
    """Raises NotKnown or ExpressionError, as the functions below do."""

    def items(source: str | bool) -> list[Any]:
        return [item for item in variables.items(source) if item != ""] if source != "" else []

    try:
        claims = [
            ClaimName.parse(item, own_namespace)
            if isinstance(item, str)
            else ClaimName(item["metadata"]["namespace"], item["metadata"]["name"])
            for item in items(data.claims)
        ]
    except (KeyError, TypeError):
        raise ExpressionError("data.claims: expected a list of claims, or of their names") from None
    namespaces, excepted = (tuple(map(str, items(each))) for each in (data.namespaces, data.except_namespaces))
    whole = tuple(claim.namespace for claim in claims if claim.name == "*")
    return DataScope(tuple(dict.fromkeys(c for c in claims if c.name != "*")), namespaces + whole, excepted)


class Copy(msgspec.Struct, rename="camel", frozen=True, forbid_unknown_fields=True, gc=False):
    """What a run shows of its work on one claim."""

    result: Literal["copied", "empty", "failed", "running"]
    claim: str = ""
    claim_uid: str = ""
    pod_volume: str = ""
    message: str = ""
    uid: str = ""
    """That of the object that does the work."""


def copies(source: str | bool, variables: Variables) -> list[Copy]:
    try:
        return msgspec.convert(variables.items(source), list[Copy])
    except msgspec.ValidationError as error:
        raise ExpressionError(f"data.copies: {error}") from None


class Claims:
    """The claims of some namespaces, and what a profile may ask about each. An empty namespace stands for all."""

    def __init__(self, view: View, namespaces: Sequence[str]) -> None:
        self._view = view
        self._namespaces = namespaces
        self._everywhere = "" in namespaces
        self._wider: dict[tuple[str, ...], Claims] = {}
        self._lists: dict[tuple[Kind, str], dict[str, Obj] | Unknown] = {}
        self._mounts: dict[str, dict[ClaimName, list[Json]]] = {}
        self._items: dict[tuple[ClaimName, tuple[str, ...]], tuple[Json, list[str]]] = {}
        self.by_namespace: dict[str, dict[str, Claim]] = {}
        self.unknown: Unknown | None = None
        """Why some claims could not be listed."""
        for namespace in namespaces:
            answer = view.find(Query(LOCAL, CLAIM, namespace))
            if isinstance(answer, Unknown):
                self.unknown = answer
                continue
            for claim in cast("Sequence[Claim]", answer):
                self.by_namespace.setdefault(claim.metadata.namespace, {})[claim.metadata.name] = claim

    def __iter__(self) -> Iterator[Claim]:
        return (claim for claims in self.by_namespace.values() for claim in claims.values())

    def within(self, scope: DataScope) -> dict[ClaimName, Claim]:
        namespaces = self.by_namespace if scope.has_globs else scope.namespaces
        found = {
            ClaimName(namespace, name): claim
            for namespace in filter(scope.takes_all_of, namespaces)
            for name, claim in self.by_namespace.get(namespace, {}).items()
        }
        named = ((name, self.by_namespace.get(name.namespace, {}).get(name.name)) for name in scope.claims)
        return found | {name: claim for name, claim in named if claim}

    def widened_to(self, scope: DataScope) -> "Claims":
        """With the claims of every namespace in that scope."""
        named = {*scope.namespaces, *(claim.namespace for claim in scope.claims)}
        wanted = ("",) if scope.has_globs else tuple(sorted(named))
        if self._everywhere or set(wanted) <= set(self._namespaces):
            return self
        if wanted not in self._wider:
            self._wider[wanted] = Claims(self._view, wanted)
        return self._wider[wanted]

    def namespace_of(self, claim: Claim) -> Obj | None:
        """None also if it cannot be read: few users may, and it only adds a label or an annotation."""
        try:
            return self._named(NAMESPACE, claim.metadata.namespace, optional=True)
        except NotKnown as unknown:
            if unknown.why is Unknown.LOADING:
                raise
            return None

    def item(self, claim: Claim, reads: Sequence[str]) -> tuple[Json, list[str]]:
        """The claim as expressions see it, and those of `reads` that could not be read."""
        key = ClaimName.of(claim), tuple(reads)
        if key not in self._items:
            item, lacking, loading = claim.plain(), [], None
            for part in reads:
                try:
                    item[part] = self._part(claim, part)
                except NotKnown as unknown:
                    lacking.append(part)
                    loading = unknown if unknown.why is Unknown.LOADING else loading
            if loading:
                raise loading
            self._items[key] = item, lacking
        return self._items[key]

    def _part(self, claim: Claim, part: str) -> Json | list[Json]:
        if part == "pods":
            return self._pods(claim)
        name = claim.spec.volume_name
        obj = self.namespace_of(claim) if part == "namespace" else name and self._named(VOLUME, name)
        return obj.plain() if obj else {}

    def _named(self, kind: Kind, name: str, *, optional: bool = False) -> Obj | None:
        listed = self._list(kind, "" if self._everywhere else name, optional)
        if listed is Unknown.UNREADABLE and self._everywhere:
            listed = self._list(kind, name, True)  # A dump may hold this one, though not all of its kind.
        if isinstance(listed, Unknown):
            raise NotKnown(listed)
        return listed.get(name)

    def _list(self, kind: Kind, name: str, optional: bool) -> dict[str, Obj] | Unknown:
        if (key := (kind, name)) not in self._lists:
            answer = self._view.find(Query(LOCAL, kind, "", name, optional=optional))
            self._lists[key] = answer if isinstance(answer, Unknown) else {obj.metadata.name: obj for obj in answer}
        return self._lists[key]

    def _pods(self, claim: Claim) -> list[Json]:
        namespace = claim.metadata.namespace
        if namespace not in self._mounts:
            if self._everywhere and not self._mounts:
                # One list of all pods then answers for every namespace.
                self._view.find(Query(LOCAL, POD, "", optional=True))
            answer = self._view.find(Query(LOCAL, POD, namespace))
            if isinstance(answer, Unknown):
                raise NotKnown(answer)
            mounts = self._mounts[namespace] = {}
            for pod in cast("Sequence[Pod]", answer):
                meta = pod.metadata
                metadata = {"name": meta.name, "labels": meta.labels, "annotations": meta.annotations}
                volumes = [each for each in pod.spec.volumes if each.persistent_volume_claim or each.ephemeral]
                for volume, name in zip(volumes, pod.claims, strict=True):
                    mount = {"metadata": metadata, "phase": pod.status.phase, "volume": volume.name}
                    mounts.setdefault(ClaimName(namespace, name), []).append(mount)
        return self._mounts[namespace].get(ClaimName.of(claim), [])

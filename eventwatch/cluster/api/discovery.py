"""Finds the URL of a kind. Discovery needs no rights, so it can tell an absent kind from a forbidden one."""

import asyncio
import logging
import time
from collections import defaultdict

import msgspec

from eventwatch.cluster.api.client import Client, Refused, Unreachable, segment
from eventwatch.model.objects import Kind
from eventwatch.model.text import printable

_FRESH = 2.0


class Resource(msgspec.Struct, rename="camel"):
    name: str
    kind: str
    namespaced: bool
    singular_name: str = ""
    short_names: list[str] = []
    verbs: list[str] = []
    api_version: str = ""

    @property
    def qualified(self) -> str:
        """As RBAC and kubectl spell it: jobs.batch."""
        group = self.api_version.rpartition("/")[0]
        return f"{self.name}.{group}" if group else self.name

    def path(self, namespace: str = "", name: str = "") -> str:
        scope = f"/namespaces/{segment(namespace)}" if namespace and self.namespaced else ""
        return f"{_root(self.api_version)}{scope}/{self.name}{f'/{segment(name)}' if name else ''}"


class _Listing(msgspec.Struct):
    resources: list[Resource]


class _Version(msgspec.Struct, rename="camel"):
    group_version: str


class _Group(msgspec.Struct):
    name: str
    versions: list[_Version] = []
    """The preferred one comes first."""


class _Groups(msgspec.Struct):
    groups: list[_Group] = []


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


class Discovery:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._known: dict[str, tuple[float, dict[str, Resource]]] = {}
        self._failed: dict[str, tuple[float, Unreachable]] = {}
        self._groups: tuple[float, dict[str, list[str]]] = -_FRESH, {}
        self._substituted: set[tuple[Kind, str]] = set()

    async def resource(self, kind: Kind, *, afresh: bool = False) -> Resource | None:
        """In the kind's own version if that is served, or else in another. None if the cluster lacks the kind."""
        if (resource := await self._in_version(kind, afresh)) or "/" not in kind.api_version:
            return resource
        for version in await self._versions_of(kind.api_version.partition("/")[0]):
            if version != kind.api_version and (resource := await self._in_version(Kind(version, kind.name), afresh)):
                self._warn_once(kind, version)
                return resource
        return None

    def _warn_once(self, kind: Kind, version: str) -> None:
        if (kind, version) not in self._substituted:
            self._substituted.add((kind, version))
            logging.getLogger("eventwatch").warning(
                "%s is read in %s, because %s is not served. If its fields differ there, update the profile.",
                kind.name,
                printable(version),
                kind.api_version,
            )

    async def _versions_of(self, group: str) -> list[str]:
        async with self._locks[""]:
            if time.monotonic() - self._groups[0] >= _FRESH:
                try:
                    groups = msgspec.json.decode(await self._client.call("GET", "/apis"), type=_Groups).groups
                except (msgspec.DecodeError, UnicodeDecodeError):
                    raise Unreachable("its answer is not that of a Kubernetes API server") from None
                versions = {each.name: [version.group_version for version in each.versions] for each in groups}
                self._groups = time.monotonic(), versions
        return self._groups[1].get(group, [])

    async def _in_version(self, kind: Kind, afresh: bool) -> Resource | None:
        """The kinds of one group share a request, and its failure."""
        version = kind.api_version
        began = time.monotonic()
        async with self._locks[version]:
            asked_at, resources = self._known.get(version, (-_FRESH, {}))
            if (afresh or kind.name not in resources) and time.monotonic() - asked_at >= _FRESH:
                if (failed := self._failed.get(version)) and failed[0] >= began:
                    raise Unreachable(*failed[1].args)
                try:
                    resources = await self.resources(version)
                except Unreachable as error:
                    self._failed[version] = time.monotonic(), error.with_traceback(None)
                    raise
                self._known[version] = time.monotonic(), resources
        return resources.get(kind.name)

    async def resources(self, version: str) -> dict[str, Resource]:
        """By kind, all that the server has in one apiVersion. The answer is not cached."""
        try:
            listing = msgspec.json.decode(await self._client.call("GET", _root(version)), type=_Listing)
        except Refused as refusal:
            if refusal.status == 404 and "/" in version:
                return {}
            raise
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise Unreachable("its answer is not that of a Kubernetes API server") from None
        found = [resource for resource in listing.resources if "/" not in resource.name]
        return {resource.kind: msgspec.structs.replace(resource, api_version=version) for resource in found}

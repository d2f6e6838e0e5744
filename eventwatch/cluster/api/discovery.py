"""Finds the URL of a kind. Discovery needs no rights, so it can tell an absent kind from a forbidden one."""

import asyncio
import time
from collections import defaultdict

import msgspec

from eventwatch.cluster.api.client import Client, Refused, Unreachable, segment
from eventwatch.model.objects import Kind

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


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


class Discovery:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._known: dict[str, tuple[float, dict[str, Resource]]] = {}
        self._failed: dict[str, tuple[float, Unreachable]] = {}

    async def resource(self, kind: Kind, *, afresh: bool = False) -> Resource | None:
        """None if the cluster lacks the kind. The kinds of one group share a request, and its failure."""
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

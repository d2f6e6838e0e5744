"""Asks a cluster for all the kinds that it serves, each in its preferred version. This needs no rights."""

import asyncio
import contextlib

import msgspec

from eventwatch.cluster.api.client import Failure, Unreachable
from eventwatch.cluster.api.link import Link
from eventwatch.model.objects import Kind
from eventwatch.model.served import ServedKind

# From Kubernetes 1.30 on, one answer describes every group. An older server sends only the groups' versions.
_AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"
_GROUP_TIMEOUT = 5
"""An aggregated API whose pods are down never answers, and must not hold up the others."""


class _Part(msgspec.Struct, rename="camel"):
    pass


class _ResponseKind(_Part):
    kind: str = ""


class _Resource(_Part):
    resource: str
    response_kind: _ResponseKind | None = None
    scope: str = ""
    short_names: list[str] = []
    verbs: list[str] = []


class _Version(_Part):
    version: str
    group_version: str = ""
    resources: list[_Resource] = []


class _Name(_Part):
    name: str = ""


class _Group(_Part):
    metadata: _Name = msgspec.field(default_factory=_Name)
    versions: list[_Version] = []
    """The preferred one first."""


class _Root(_Part):
    items: list[_Group] = []
    groups: list[_Group] = []
    versions: list[str] = []


async def served_kinds(link: Link) -> list[ServedKind]:
    """Raises a Failure if the server cannot be asked. A group that does not answer is left out."""
    roots = await asyncio.gather(*(_root(link, path) for path in ("/api", "/apis")))
    found = [kind for root in roots for group in root.items for kind in _aggregated(group)]
    versions = [name for root in roots for name in root.versions]
    versions += [version.group_version for root in roots for group in root.groups for version in group.versions]
    for kinds in await asyncio.gather(*(_of_version(link, version) for version in versions)):
        found += kinds
    preferred: dict[tuple[str, str], ServedKind] = {}
    for each in found:
        preferred.setdefault((each.kind.api_version.rpartition("/")[0], each.kind.name), each)
    return list(preferred.values())


async def _root(link: Link, path: str) -> _Root:
    try:
        return msgspec.json.decode(await link.client.call("GET", path, accept=_AGGREGATED), type=_Root)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise Unreachable("its answer is not that of a Kubernetes API server") from None


def _aggregated(group: _Group) -> list[ServedKind]:
    return [
        ServedKind(
            Kind(f"{group.metadata.name}/{version.version}".lstrip("/"), each.response_kind.kind),
            each.resource,
            each.scope == "Namespaced",
            tuple(each.short_names),
        )
        for version in group.versions
        for each in version.resources
        if each.response_kind and "watch" in each.verbs
    ]


async def _of_version(link: Link, version: str) -> list[ServedKind]:
    with contextlib.suppress(Failure, TimeoutError):
        async with link.list_turns, asyncio.timeout(_GROUP_TIMEOUT):
            return [
                ServedKind(Kind(version, name), each.name, each.namespaced, tuple(each.short_names))
                for name, each in (await link.discovery.resources(version)).items()
                if "watch" in each.verbs
            ]
    return []

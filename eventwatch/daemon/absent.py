"""Warns at start-up of namespaces and kinds that the cluster lacks.

A list of either is merely empty, so a mistyped name would look like a healthy cluster.
"""

import asyncio
import contextlib
from collections.abc import Callable, Collection

import msgspec

from eventwatch.cluster.api.client import Failure
from eventwatch.cluster.api.link import Link
from eventwatch.cluster.unserved import unserved_kinds
from eventwatch.cluster.watching.wire import pages
from eventwatch.profiles.catalog import Catalog
from eventwatch.report.diagnostics import log


async def warn_of_absent_namespaces(
    link: Link, namespaces: Collection[str], with_owners: Callable[[], Collection[str]]
) -> None:
    # Whatever installs eventwatch may be about to create them.
    await asyncio.sleep(link.timing.unreachable)
    for name in sorted(set(namespaces).difference(with_owners())):
        # An account that may not list namespaces has a Role in this one, which therefore exists.
        with contextlib.suppress(Failure, msgspec.DecodeError):
            async for page in pages(link, "/api/v1/namespaces", {"fieldSelector": f"metadata.name={name}"}):
                if not page.items:
                    log.warning("This namespace does not exist; it is watched in case it is created", namespace=name)


async def warn_of_unserved_kinds(link: Link, catalog: Catalog) -> None:
    while True:
        try:
            sentences = await unserved_kinds(catalog, link)
        except Failure:
            await asyncio.sleep(link.timing.retry)  # The outage itself is reported as blindness.
        else:
            break
    for sentence in sentences:
        log.warning("A profile names a kind that the cluster does not serve", errorMessage=sentence)

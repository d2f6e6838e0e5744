"""A list in a namespace that does not exist is merely empty, so a mistyped -n would look like a healthy cluster."""

import asyncio
import contextlib
from collections.abc import Callable, Collection

import msgspec

from eventwatch.cluster.api.client import Failure
from eventwatch.cluster.api.link import Link
from eventwatch.cluster.watching.watch import pages
from eventwatch.report.diagnostics import log


async def warn_of_absent(link: Link, namespaces: Collection[str], occupied: Callable[[], Collection[str]]) -> None:
    # Whatever installs eventwatch may be about to create them.
    await asyncio.sleep(link.timing.unreachable)
    for name in sorted(set(namespaces).difference(occupied())):
        # An account that may not ask has Roles, and those exist only in namespaces that do.
        with contextlib.suppress(Failure, msgspec.DecodeError):
            async for page in pages(link, "/api/v1/namespaces", {"fieldSelector": f"metadata.name={name}"}):
                if not page.items:
                    log.warning("This namespace does not exist; it is watched in case it is created", namespace=name)

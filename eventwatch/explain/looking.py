"""One look at live clusters: how long it waits, and what it says of all that it could not see."""

import asyncio
import contextlib
import dataclasses
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

from eventwatch.cluster.api.client import Failure, Refused
from eventwatch.cluster.api.link import Link
from eventwatch.cluster.api.timing import Timing
from eventwatch.cluster.blindness import blindness
from eventwatch.cluster.clusters import ClusterOptions, Clusters, open_clusters
from eventwatch.cluster.one_shot import OneShotSource
from eventwatch.diagnosis.settings import Settings
from eventwatch.model.errors import UserError
from eventwatch.model.text import listing

T = TypeVar("T")

SILENCE = 10.0
"""A slow cluster is waited for as long as answers keep coming, but no single one for longer than this."""


async def looking_once(reach: ClusterOptions, settings: Settings, look: Callable[[Clusters], Awaitable[T]]) -> T:
    reach = dataclasses.replace(reach, timing=Timing(connect=SILENCE / 2))
    async with open_clusters(reach, settings.catalog.ignored_annotations, follow=False) as clusters:
        work = asyncio.ensure_future(look(clusters))
        either: list[asyncio.Future[Any]] = [work, clusters.crashed]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            work.cancel()
        if clusters.crashed.done():
            raise clusters.crashed.result()
        return work.result()


@contextlib.asynccontextmanager
async def reaching(link: Link) -> AsyncIterator[None]:
    """For the first requests to a cluster: a failure or silence becomes a UserError."""
    try:
        async with asyncio.timeout(SILENCE):
            yield
    except (Failure, TimeoutError) as error:
        verb = "sign in to" if isinstance(error, Refused) and error.status == 401 else "read from"
        raise UserError(f"cannot {verb} {link.client.server}: {str(error) or 'it does not answer'}") from None


def unseen_by(source: OneShotSource) -> list[str]:
    reasons = [finding.evidence.message for finding in blindness(source.clusters, at_once=True)]
    if source.late:
        reasons.append(f"No answer came within {SILENCE:g} s for {listing(sorted(source.late))}.")
    return reasons

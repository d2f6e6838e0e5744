"""Serves /validate and the probes over TLS, until a signal comes or a task crashes."""

import asyncio
import dataclasses
import signal
from importlib.metadata import version
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError

from eventwatch.cluster.api.timing import Timing
from eventwatch.cluster.clusters import ClusterOptions, Clusters, open_clusters
from eventwatch.diagnosis.settings import Settings
from eventwatch.model.evidence import Evidence
from eventwatch.report.diagnostics import log
from eventwatch.report.serving import Address, serving, verdict
from eventwatch.webhook import review
from eventwatch.webhook.certificate import Certificate
from eventwatch.webhook.checks import failed_checks

MAX_BYTES = 7 << 20
"""A review holds an object and its former self, and the API server takes up to 3 MiB of each."""
_BODY_SECONDS = 5
_LINGER = 600
"""Applies come in bursts, and on a large cluster the first list may outlast the request that began it."""


def application(clusters: Clusters, settings: Settings, *, deny: bool) -> web.Application:
    async def validate(http: web.Request) -> web.Response:
        request = await _request(http)
        failed = await _checked(request, clusters, settings)
        return web.Response(body=review.answer(request, failed, deny=deny), content_type="application/json")

    async def probe(_: web.Request) -> web.Response:
        # Ready even without the API server, because some checks need only the object itself.
        return verdict(not clusters.crashed.done(), "a task has crashed")

    # The API server compresses no request, so there is nothing to unpack.
    app = web.Application(client_max_size=MAX_BYTES, handler_args={"auto_decompress": False})
    app.add_routes([web.post("/validate", validate), web.get("/healthz", probe), web.get("/readyz", probe)])
    return app


async def _request(http: web.Request) -> review.Request:
    if (http.content_length or 0) > MAX_BYTES:
        raise web.HTTPRequestEntityTooLarge(MAX_BYTES, http.content_length or 0)
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            return review.request_in(await http.read())
    except TimeoutError:
        raise web.HTTPRequestTimeout(text=f"the body did not arrive within {_BODY_SECONDS} s\n") from None
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        raise web.HTTPBadRequest(text="the body cannot be read\n") from None
    except review.Malformed as error:
        raise web.HTTPBadRequest(text=f"not an AdmissionReview of admission.k8s.io/v1: {error}\n") from None


async def _checked(request: review.Request, clusters: Clusters, settings: Settings) -> list[Evidence]:
    """The checks that fail. An object that cannot be checked fails none, and so is allowed."""
    try:
        owner = request.applied()
        return await failed_checks(owner, clusters, settings) if owner else []
    except (msgspec.ValidationError, RecursionError) as error:
        log.warning("Allowing an object that cannot be decoded", errorMessage=error)
    except Exception:
        log.error("Allowing an object that cannot be checked; this is a bug in eventwatch", exc_info=True)
    return []


async def serve(
    reach: ClusterOptions, settings: Settings, address: Address, certificate: Certificate, *, deny: bool
) -> int:
    """The exit code."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    reach = dataclasses.replace(reach, timing=Timing(linger=_LINGER))
    async with (
        open_clusters(reach, settings.catalog.ignored_annotations) as clusters,
        serving(application(clusters, settings, deny=deny), address, certificate.context),
    ):
        log.info("Started", version=version("eventwatch"), apiServer=clusters.local.link.client.server, deny=deny)
        either: list[asyncio.Future[Any]] = [asyncio.create_task(stop.wait()), clusters.crashed]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if clusters.crashed.done():
            log.error("A task has crashed; ending, so as not to look healthy", exc_info=clusters.crashed.result())
        return int(clusters.crashed.done())

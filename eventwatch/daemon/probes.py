"""Serves /readyz, /healthz and /metrics."""

from aiohttp import web
from prometheus_client import CollectorRegistry, generate_latest

from eventwatch.daemon.engine import Engine
from eventwatch.report.serving import verdict


def probes(engine: Engine, metrics: CollectorRegistry) -> web.Application:
    async def ready(_: web.Request) -> web.Response:
        return verdict(engine.ready, "the owners have not been listed yet")

    async def healthy(_: web.Request) -> web.Response:
        # A cluster that is down is no reason for a restart, which would only lose what is known.
        return verdict(not engine.wedged, "diagnoses are waiting, and none is being made")

    async def scrape(_: web.Request) -> web.Response:
        headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        return web.Response(body=generate_latest(metrics), headers=headers)

    app = web.Application()
    app.add_routes([web.get("/readyz", ready), web.get("/healthz", healthy), web.get("/metrics", scrape)])
    return app

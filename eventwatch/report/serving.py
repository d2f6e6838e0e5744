"""Serves HTTP on the loop that does the work: if that is wedged, the probes go unanswered and fail."""

import contextlib
import os
import ssl
from collections.abc import AsyncIterator

from aiohttp import web

from eventwatch.model.errors import UserError

Address = tuple[str, int]


@contextlib.asynccontextmanager
async def serving(app: web.Application, address: Address, tls: ssl.SSLContext | None = None) -> AsyncIterator[None]:
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
    await runner.setup()
    host, port = address
    try:
        try:
            await web.TCPSite(runner, host or None, port, ssl_context=tls).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise UserError(f"cannot listen on {host}:{port}: {cause}") from None
        yield
    finally:
        await runner.cleanup()


def verdict(good: bool, otherwise: str) -> web.Response:
    return web.Response(status=200 if good else 503, text=f"{'ok' if good else otherwise}\n")

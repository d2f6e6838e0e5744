"""What the API server sends for a list and for a watch, and how it is read."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Mapping

import aiohttp
import msgspec

from eventwatch.cluster.api.link import Link

_PAGE_BYTES = 3 << 20


class _Meta(msgspec.Struct, rename="camel"):
    resource_version: str = ""
    continue_: str = msgspec.field(default="", name="continue")


class _Page(msgspec.Struct):
    metadata: _Meta
    items: list[msgspec.Raw] | None = None


class Notice(msgspec.Struct):
    """A bookmark or an error."""

    metadata: _Meta = msgspec.field(default_factory=_Meta)
    code: int = 500
    message: str = ""


class WatchEvent(msgspec.Struct, gc=False):
    type: str
    object: msgspec.Raw


decode_event = msgspec.json.Decoder(WatchEvent).decode


async def pages(link: Link, path: str, query: Mapping[str, object], *, cached: bool = False) -> AsyncIterator[_Page]:
    """`cached` lets the server answer from its watch cache. That may lag a moment, and it ignores the limit."""
    token, limit = "", link.timing.page
    first = {"resourceVersion": "0"} if cached else {}
    while True:
        paging = {"limit": limit} | ({"continue": token} if token else first)
        async with link.list_turns:
            body = await link.client.call("GET", path, {**query, **paging})
        # A page is held whole, and one object may take a megabyte. But for each page the server counts all that
        # remains, so many small pages cost it the square of the list.
        limit = min(10 * limit, link.timing.largest_page, max(10, limit * _PAGE_BYTES // max(1, len(body))))
        page = msgspec.json.decode(body, type=_Page)
        yield page
        if not (token := page.metadata.continue_):
            return
        link.tally.continued_lists += 1


async def let_gather(response: aiohttp.ClientResponse, seconds: float) -> None:
    """In a storm, being woken for each packet costs more than reading it. So meanwhile the kernel holds them back."""
    # Taken now: if the response ends meanwhile, its connection goes back to the pool, and must be put right there.
    transport = response.connection.transport if response.connection else None

    def wake_at(size: int) -> None:
        if transport and not transport.is_closing() and (stream := transport.get_extra_info("socket")):
            with contextlib.suppress(OSError):
                stream.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, size)

    wake_at(64 << 10)
    try:
        await asyncio.sleep(seconds)
    finally:
        wake_at(1)

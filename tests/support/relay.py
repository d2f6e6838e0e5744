"""A TCP relay on loopback, to put between eventwatch and an API server and then break.

with Relay(plane.port) as relay:
    run_daemon(kubeconfig=kubeconfig_for(plane, port=relay.port))
    relay.cut()       closes every connection, and each new one at once
    relay.freeze()    half-open: connections, new ones too, stay up and carry nothing
    relay.resume()    frozen connections deliver what they held back
    relay.resume(thaw=False)    only new connections work, as after a NAT has forgotten the old ones
"""

import asyncio
import contextlib
import threading
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(eq=False)
class _Link:
    task: asyncio.Task[None]
    flowing: asyncio.Event = field(default_factory=asyncio.Event)


class Relay:
    def __init__(self, target_port: int) -> None:
        self.accepted = 0
        self._target_port = target_port
        self._state = "open"
        self._links: set[_Link] = set()

    def __enter__(self) -> Self:
        # A loop of its own, so that it works for blocking and asynchronous tests alike.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._server = self._call(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.port: int = self._server.sockets[0].getsockname()[1]
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._server.close)
        self.cut()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def cut(self) -> None:
        self._call(self._switch("cut"))

    def freeze(self) -> None:
        self._call(self._switch("frozen"))

    def resume(self, *, thaw: bool = True) -> None:
        self._call(self._switch("open", thaw=thaw))

    def _call(self, step: Coroutine[Any, Any, Any]) -> Any:
        return asyncio.run_coroutine_threadsafe(step, self._loop).result(10)

    async def _switch(self, state: str, *, thaw: bool = False) -> None:
        self._state = state
        for link in self._links:
            if state == "cut":
                link.task.cancel()
            elif state == "frozen":
                link.flowing.clear()
            elif thaw:
                link.flowing.set()
        if state == "cut":
            await asyncio.gather(*(link.task for link in self._links), return_exceptions=True)

    async def _serve(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        self.accepted += 1
        link = _Link(asyncio.current_task())
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.ExitStack() as cleanup:
            cleanup.callback(to_client.close)
            if self._state == "cut":
                return
            if self._state == "open":
                link.flowing.set()
            self._links.add(link)
            cleanup.callback(self._links.discard, link)
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self._target_port)
            cleanup.callback(to_server.close)
            await asyncio.gather(_pump(from_client, to_server, link), _pump(from_server, to_client, link))


async def _pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter, link: _Link) -> None:
    with contextlib.suppress(OSError):
        while data := await source.read(65536):
            await link.flowing.wait()
            sink.write(data)
            await sink.drain()
    # A frozen link does not pass on a hang-up either.
    await link.flowing.wait()
    sink.close()

"""Runs a command's coroutine: on uvloop, or on asyncio's own loop on Windows, for which there is no uvloop."""

import os
import signal
import sys
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_GRACE = 3.0
"""How long a command may take to clean up after a signal. It may be blocked on a pipe that nobody reads."""


def run_loop(main: Coroutine[Any, Any, _Result]) -> _Result:
    """A signal that the command does not handle itself cancels it, so that the terminal is restored and temporary
    credentials are removed. Ctrl-C then raises KeyboardInterrupt, and the others exit with 128 plus their number.
    """
    # Imported here, so that a command that needs no loop starts without one.
    import asyncio

    if sys.platform == "win32":
        from asyncio import run
    else:
        from uvloop import run

    received: list[int] = []
    defaults = {
        number: handler
        for name in ("SIGINT", "SIGTERM", "SIGHUP")
        if (number := getattr(signal, name, None))
        and (handler := signal.getsignal(number)) in (signal.SIG_DFL, signal.default_int_handler)
    }

    async def cancellable() -> _Result:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task

        def cancel(number: int, _: object) -> None:
            if received:
                return
            received.append(number)
            last_resort = threading.Timer(_GRACE, os._exit, [128 + number])
            last_resort.daemon = True
            last_resort.start()
            if not loop.is_closed():
                loop.call_soon_threadsafe(task.cancel)

        for number in defaults:
            signal.signal(number, cancel)
        return await main

    try:
        return run(cancellable())
    finally:
        for number, handler in defaults.items():
            signal.signal(number, handler)
        if received:
            raise KeyboardInterrupt if received == [signal.SIGINT] else SystemExit(128 + received[0])

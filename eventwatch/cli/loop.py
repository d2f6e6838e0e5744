"""Runs a command's coroutine: on uvloop, or on asyncio's own loop on Windows, for which there is no uvloop."""

import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

_Result = TypeVar("_Result")


def run_loop(main: Coroutine[Any, Any, _Result]) -> _Result:
    # Imported here, so that a command that needs no loop starts without one.
    if sys.platform == "win32":
        from asyncio import run
    else:
        from uvloop import run
    return run(main)

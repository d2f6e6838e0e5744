"""Runs eventwatch's own commands, each in a process of its own, so that a long session keeps no memory or watch."""

import asyncio
import contextlib
import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from eventwatch.model.errors import UserError

_LIMIT = 300
_AT_ONCE = 2
_LOOKS = ("COLUMNS", "FORCE_COLOR")


class Answer(NamedTuple):
    text: str
    warnings: str


class Commands:
    def __init__(self, flags: Sequence[str], variables: Mapping[str, str], namespaces: Sequence[str]) -> None:
        """`flags` are for every command. `variables` stand for flags that only some have."""
        self._flags = flags
        self._namespaces = namespaces
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("EVENTWATCH_", *_LOOKS))}
        self._environment = {**kept, **variables, "PYTHONIOENCODING": "utf-8"}
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def run(self, command: str, target: str, namespace: str, *flags: str) -> Answer:
        # What an assistant writes must never become a flag.
        if target and not re.fullmatch(r"[A-Za-z0-9][\w.:@/-]{0,600}", target, re.ASCII):
            raise UserError("target is not of the form KIND/NAME, such as replicationsource/orders")
        scope = [f"--namespace={name}" for name in ([namespace] if namespace else self._namespaces)]
        scope = scope or ([] if command == "timeline" else ["--all-namespaces"])
        words = [command, *filter(None, [target]), *scope, *flags, *self._flags]
        if any("\0" in word or len(word) > 4096 for word in words):
            raise UserError("an argument is too long, or holds a NUL character")
        async with self._turns:
            output, errors, code = await self._call(words)
        # Exit codes 1 and 2 may come with an answer: it has findings, or lacks something.
        if not output:
            raise UserError(errors.removeprefix("eventwatch: ") or f"{command} gave no answer (exit code {code})")
        return Answer(output, errors)

    async def _call(self, words: list[str]) -> tuple[str, str, int | None]:
        pipe, nothing = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
        # -P: the assistant's working folder may be anyone's, and must not be searched for modules.
        program = sys.executable, "-P", "-m", "eventwatch"
        process = await asyncio.create_subprocess_exec(
            *program, *words, env=self._environment, stdin=nothing, stdout=pipe, stderr=pipe
        )
        try:
            output, errors = await asyncio.wait_for(process.communicate(), _LIMIT)
        except TimeoutError:
            raise UserError(f"no answer came within {_LIMIT} s; ask about one namespace") from None
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.terminate()
        return output.decode(errors="replace"), errors.decode(errors="replace").strip(), process.returncode

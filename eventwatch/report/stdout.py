"""The daemon's lines. While nobody reads them, diagnoses go on, and each finding's newest state waits here."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable

from msgspec.structs import replace

from eventwatch.diagnosis.ledger import Change
from eventwatch.report.diagnostics import log
from eventwatch.report.reporter import Reporter

MOST_HELD = 10_000
"""Of the lines whose number the open findings do not bound: those of ended findings, and changes of phase."""
_POLL = 0.05

_Key = tuple[str, str]


class LineReporter(Reporter):
    def __init__(self, print_line: Callable[[Change], None], congested: Callable[[], bool]) -> None:
        self._print = print_line
        self._congested = congested
        self._held: OrderedDict[_Key, Change] = OrderedDict()
        self._droppable: OrderedDict[_Key, None] = OrderedDict()
        self._dropped = 0
        self._holding = asyncio.Event()

    def changed(self, change: Change) -> None:
        if self._held or self._congested():
            self._hold(change)
            self._holding.set()
        else:
            self._print(change)

    def _hold(self, change: Change) -> None:
        if not change.finding:
            key = (change.operation.uid if change.operation else "", "phase")
        elif change.state in ("resolved", "failed"):
            key = (change.finding.id, change.state)
        else:
            key = (change.finding.id, "open")
        earlier = self._remove(key)
        if key[1] == "open":
            self._remove((key[0], "resolved"))
            change = replace(change, state="open") if earlier and earlier.state == "open" else change
        else:
            self._droppable[key] = None
            if (opening := (key[0], "open")) in self._held:
                self._droppable[opening] = None
                self._droppable.move_to_end(key)
        self._held[key] = change
        while len(self._droppable) > MOST_HELD:
            self._remove(next(iter(self._droppable)))
            self._dropped += 1

    def _remove(self, key: _Key) -> Change | None:
        self._droppable.pop(key, None)
        return self._held.pop(key, None)

    def drain(self) -> None:
        while self._held and not self._congested():
            key, change = self._held.popitem(last=False)
            self._droppable.pop(key, None)
            self._print(change)
        if self._dropped and not self._held:
            log.warning(
                "stdout was not read for so long that lines about ended findings were lost", lines=self._dropped
            )
            self._dropped = 0

    async def run(self) -> None:
        while await self._holding.wait():
            await asyncio.sleep(_POLL)
            self.drain()
            if not self._held:
                self._holding.clear()

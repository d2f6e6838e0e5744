"""Runs the Recorder until the time is up or a signal comes, and shows on stderr what it has written."""

import asyncio
import contextlib
import os
import signal
import time
from typing import Any

from eventwatch.cluster.clusters import ClusterOptions, open_clusters
from eventwatch.diagnosis.settings import Settings
from eventwatch.explain.survey import find_kinds
from eventwatch.model.errors import UserError
from eventwatch.model.objects import LOCAL
from eventwatch.model.text import listing, printable
from eventwatch.model.times import format_duration
from eventwatch.recording.writer import RecordingWriter
from eventwatch.replay.recorder import Recorder
from eventwatch.report.writer import LineWriter

_LAST_LOGS = 2.0
"""How long the logs that are being read at the end are waited for."""


class _Status:
    """A terminal gets one line that is kept current, and a pipe a new one now and then."""

    def __init__(self) -> None:
        # A terminal that is closed or paused is no reason to lose the recording.
        self.stderr = LineWriter(2)
        self._terminal = os.isatty(2)
        self.every = 0.5 if self._terminal else 10
        self._warned: set[str] = set()

    def say(self, text: str, *, passing: bool = False) -> None:
        erase, end = ("\r\x1b[K", "" if passing else "\n") if self._terminal else ("", "\n")
        if not self.stderr.congested:
            self.stderr.write(f"{erase}{printable(text)}{end}".encode(errors="backslashreplace"))

    def erase(self) -> None:
        if self._terminal:
            self.say("", passing=True)

    def warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self.say(f"eventwatch: {text}")


def _written(recorder: Recorder, writer: RecordingWriter) -> str:
    size = f"{writer.size / 2**20:.1f} MiB" if writer.size >= 2**20 else f"{writer.size / 2**10:.0f} KiB"
    return f"{writer.lines} lines, {size}, {format_duration(time.time() - (recorder.started or 0))}"


def _where(recorder: Recorder) -> str:
    places = [
        f"cluster {name or LOCAL.name}" + ("" if "" in parts.namespaces else f" ({listing(parts.namespaces, 20)})")
        for name, parts in recorder.parts.items()
    ]
    return " and ".join(places)


async def _run(recorder: Recorder, writer: RecordingWriter, status: _Status, seconds: float | None) -> None:
    async def show() -> None:
        while True:
            status.say(f"Written so far: {_written(recorder, writer)}", passing=True)
            await asyncio.sleep(status.every)

    await recorder.start()
    status.say(f"Recording {_where(recorder)} to {writer.name}. Ctrl-C ends it.")
    showing = asyncio.create_task(show())
    try:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(recorder.follow(), seconds)
    finally:
        showing.cancel()


def _is_ignored(number: int) -> bool:
    return signal.getsignal(number) is signal.SIG_IGN


async def record(writer: RecordingWriter, reach: ClusterOptions, settings: Settings, seconds: float | None) -> None:
    loop, status = asyncio.get_running_loop(), _Status()
    async with contextlib.AsyncExitStack() as stack:
        stack.callback(status.stderr.flush, 0.5)
        clusters = await stack.enter_async_context(open_clusters(reach))
        if settings.catalog.to_follow:
            await find_kinds(clusters.local.link, "", settings.catalog)
        recorder = Recorder(clusters, settings, writer, status.warn)
        work = asyncio.create_task(_run(recorder, writer, status, seconds))
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            # Under nohup, SIGHUP stays ignored.
            if (number := getattr(signal, name, None)) and not (name == "SIGHUP" and _is_ignored(number)):
                signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(work.cancel))
        either: list[asyncio.Future[Any]] = [work, clusters.crashed]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        work.cancel()
        status.erase()
        with contextlib.suppress(asyncio.CancelledError):
            await work
        if recorder.started:
            await recorder.finish_logs(_LAST_LOGS)
            writer.end(recorder.now())
            status.say(f"Wrote {writer.name}: {_written(recorder, writer)} of {_where(recorder)}")
        if clusters.crashed.done():
            raise clusters.crashed.result()
        if not recorder.started:
            raise UserError("stopped before the first lists were complete. Nothing was recorded")

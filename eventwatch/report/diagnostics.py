"""eventwatch's own messages: on stderr, as JSON within the limits of a finding's line, or as text for a console."""

import logging
import time
from typing import Any

import structlog
from structlog.typing import EventDict

from eventwatch.diagnosis.monitor import Update
from eventwatch.kinds.rules import named
from eventwatch.model.objects import Json
from eventwatch.model.text import clean
from eventwatch.model.times import format_time
from eventwatch.report.console import message_rows, width_of
from eventwatch.report.lines import Format, encode
from eventwatch.report.writer import LineWriter

log: Any = structlog.get_logger()


def _as_line(_: object, level: str, entry: EventDict) -> Json:
    now = time.time()
    head = {"level": level.removesuffix("ing"), "ts": int(now * 1000), "time": format_time(now, "milliseconds")}
    values = {key: value if isinstance(value, int | float) else clean(str(value)) for key, value in entry.items()}
    return head | {"logger": "eventwatch", "msg": values.pop("event")} | values


class _Stderr:
    def __init__(self, writer: LineWriter) -> None:
        self._writer = writer
        self.info = self.warning = self.error = self._write

    def _write(self, line: bytes) -> None:
        if not self._writer.congested:
            self._writer.write(line)


class _Libraries(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # What the Kubernetes library logs it also raises, and that is reported in eventwatch's words.
        if record.name == "eventwatch":
            log.warning(record.getMessage())
        elif not record.name.startswith("kubernetes_asyncio"):
            log.warning(record.getMessage(), library=record.name, exc_info=record.exc_info)


def start_diagnostics(format_: Format = "json") -> LineWriter:
    """Flush the result before the process ends."""
    writer = LineWriter(2)
    stderr = _Stderr(writer)

    def render(_: object, __: str, line: EventDict) -> bytes:
        return message_rows(dict(line), width_of(2)) if format_ == "console" else encode(dict(line))

    structlog.configure([structlog.processors.format_exc_info, _as_line, render], logger_factory=lambda *_: stderr)
    logging.basicConfig(level=logging.WARNING, handlers=[_Libraries()], force=True)
    logging.captureWarnings(True)
    return writer


def log_errors(update: Update) -> None:
    """Says what kept an owner from being diagnosed in full."""
    if update.bug:
        log.error(
            "Cannot diagnose this owner; this is a bug in eventwatch", owner=named(update.owner), exc_info=update.bug
        )
    for message in update.errors:
        log.error(
            "A profile's expression fails on this owner",
            owner=named(update.owner),
            profile=update.profile.name,
            errorMessage=message,
        )

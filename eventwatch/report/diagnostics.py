"""eventwatch's own messages: JSON on stderr, within the same limits as a finding's line."""

import logging
import time
from typing import Any

import structlog
from structlog.typing import EventDict

from eventwatch.diagnosis.monitor import Update
from eventwatch.kinds.rules import named
from eventwatch.model.text import clean
from eventwatch.model.times import format_time
from eventwatch.report.lines import encode
from eventwatch.report.writer import LineWriter

log: Any = structlog.get_logger()


def _render(_: object, level: str, entry: EventDict) -> bytes:
    now = time.time()
    head = {"level": level.removesuffix("ing"), "ts": int(now * 1000), "time": format_time(now, "milliseconds")}
    values = {key: value if isinstance(value, int | float) else clean(str(value)) for key, value in entry.items()}
    return encode(head | {"logger": "eventwatch", "msg": values.pop("event")} | values)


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
        if not record.name.startswith("kubernetes_asyncio"):
            log.warning(record.getMessage(), library=record.name, exc_info=record.exc_info)


def start_diagnostics() -> LineWriter:
    """Flush the result before the process ends."""
    writer = LineWriter(2)
    stderr = _Stderr(writer)
    structlog.configure([structlog.processors.format_exc_info, _render], logger_factory=lambda *_: stderr)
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

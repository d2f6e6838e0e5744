"""eventwatch's own messages: JSON on stderr, within the same limits as a finding's line."""

import logging
import time
from typing import Any

import structlog
from structlog.typing import EventDict

from eventwatch.model.text import clean
from eventwatch.model.times import format_time
from eventwatch.report.lines import encode
from eventwatch.report.outlet import Outlet

log: Any = structlog.get_logger()


def _render(_: object, level: str, entry: EventDict) -> bytes:
    now = time.time()
    head = {"level": level.removesuffix("ing"), "ts": int(now * 1000), "time": format_time(now, "milliseconds")}
    values = {key: value if isinstance(value, int | float) else clean(str(value)) for key, value in entry.items()}
    return encode(head | {"logger": "eventwatch", "msg": values.pop("event")} | values)


class _Stderr:
    def __init__(self, outlet: Outlet) -> None:
        self._outlet = outlet
        self.info = self.warning = self.error = self._write

    def _write(self, line: bytes) -> None:
        if not self._outlet.congested:
            self._outlet.write(line)


class _Libraries(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # What the Kubernetes library logs it also raises, and that is reported in eventwatch's words.
        if not record.name.startswith("kubernetes_asyncio"):
            log.warning(record.getMessage(), library=record.name, exc_info=record.exc_info)


def start_diagnostics() -> Outlet:
    """Flush the result before the process ends."""
    outlet = Outlet(2)
    stderr = _Stderr(outlet)
    structlog.configure([structlog.processors.format_exc_info, _render], logger_factory=lambda *_: stderr)
    logging.basicConfig(level=logging.WARNING, handlers=[_Libraries()], force=True)
    logging.captureWarnings(True)
    return outlet

"""Notices, from the Date header of its answers, a cluster whose clock is far from this machine's."""

import logging
import time
from email.utils import mktime_tz, parsedate_tz

from eventwatch.model.text import printable
from eventwatch.model.times import format_duration

_TOLERATED = 90
"""Seconds. It allows for a slow answer, and for the header's whole seconds."""


class SkewWarner:
    def __init__(self) -> None:
        self._warned: set[str] = set()

    def note(self, cluster: str, date: str) -> None:
        if cluster in self._warned or not (parsed := parsedate_tz(date)):
            return
        if abs(skew := mktime_tz(parsed) - time.time()) > _TOLERATED:
            self._warned.add(cluster)
            logging.getLogger("eventwatch").warning(
                "The clock of cluster %s is %s %s this machine's, so the ages of its objects and events are that far "
                "off, and findings may come early or late. Check the time on both.",
                printable(cluster),
                format_duration(round(abs(skew) / 60) * 60),
                "ahead of" if skew > 0 else "behind",
            )

"""Cron schedules, read as robfig/cron reads them: Kubernetes, Velero and VolSync all use that library."""

import itertools
import re
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from eventwatch.model.times import parse_duration

_DESCRIPTORS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_QUARTER = 900
_FURTHEST_ZONE = 14 * 3600


@dataclass(frozen=True)
class Timetable:
    cron: str = ""
    zone: tzinfo | None = None
    """None if the schedule names none, so that the operator's own applies."""
    every: float = 0
    shift: float = 0
    """How much later than in UTC the operator has been seen to begin its runs."""

    def after(self, time: float) -> float | None:
        """The first scheduled time after this one. None if there is none, as for 30 February."""
        if self.every:
            return time + self.every
        zone, time = self.zone or UTC, time - self.shift
        clock = datetime.fromtimestamp(time, zone).replace(tzinfo=None)
        for local in itertools.islice(CronSim(self.cron, clock), 200):
            moment = local.replace(tzinfo=zone).timestamp()
            # The library skips a time that the start of daylight saving skips.
            if moment > time and datetime.fromtimestamp(moment, zone).replace(tzinfo=None) == local:
                return moment + self.shift
        return None

    def aligned_with(self, last_run: float) -> "Timetable":
        """The operator's own zone cannot be read anywhere. A run that began whole quarters of an hour off shows it."""
        if self.zone or self.every:
            return self
        around = datetime.fromtimestamp(last_run + 1, UTC)
        times = [next(CronSim(self.cron, around, reverse=back), None) for back in (True, False)]
        offset = min((last_run - time.timestamp() for time in times if time), key=abs, default=0)
        if abs(offset) > _FURTHEST_ZONE or offset % _QUARTER > 60:
            return self
        return Timetable(self.cron, shift=offset - offset % _QUARTER)


@lru_cache(1024)
def timetable(text: str, zone_name: str = "", *, seconds_first: bool = False) -> Timetable:
    """Raises a ValueError that says what cannot be read."""
    text = text.strip()
    if prefix := re.match(r"(?:CRON_)?TZ=(\S*)\s*", text):
        zone_name, text = prefix[1], text[prefix.end() :]
    try:
        zone = ZoneInfo(zone_name) if zone_name not in ("", "Local") else None
    except (KeyError, ValueError, OSError):
        raise ValueError(f"the time zone {zone_name} is not known") from None
    if text.startswith("@every "):
        return Timetable(every=max(1, parse_duration(text.removeprefix("@every ").strip())))
    fields = _DESCRIPTORS.get(text, text).replace("?", "*").split()
    if seconds_first and text not in _DESCRIPTORS:
        if len(fields) not in (5, 6):
            raise ValueError(f"it has {len(fields)} fields, not 5 or 6")
        fields = [*fields, "*"][:6]  # Of five fields, the day of the week is the one left out.
    elif len(fields) != 5:
        raise ValueError(f"it has {len(fields)} fields, not 5")
    # To that library a day field with a step is restricted, so that a day may match either of the two day fields.
    for index, whole in ((-3, "1-31"), (-1, "0-6")):
        fields[index] = re.sub(r"^\*(?=/(?!1$))", whole, fields[index])
    try:
        CronSim(cron := " ".join(fields), datetime.fromtimestamp(0, UTC))
    except CronSimError as error:
        raise ValueError(str(error).lower()) from None
    return Timetable(cron, zone)

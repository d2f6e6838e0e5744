"""Cron schedules, read as robfig/cron reads them: Kubernetes, Velero and VolSync all use that library."""

import itertools
import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo

import msgspec
from cronsim import CronSim, CronSimError

from eventwatch.model.timeouts import RUN_START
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
_OFFSETS = (*range(-11, 15), -9.5, 4.5, 5.5, 5.75, 6.5, 8.75, 9.5, 3.5)
_SUMMER_TIME_ZONES = (
    "Europe/London Europe/Berlin Europe/Helsinki Atlantic/Azores Asia/Jerusalem Africa/Cairo America/St_Johns "
    "America/Halifax America/New_York America/Chicago America/Denver America/Los_Angeles America/Anchorage "
    "America/Santiago Australia/Adelaide Australia/Sydney Pacific/Auckland Pacific/Chatham"
)


@cache
def _any_zone() -> tuple[tzinfo, ...]:
    """One of each kind that an operator may run in."""
    fixed = (timezone(timedelta(hours=hours)) for hours in _OFFSETS)
    return *fixed, *map(ZoneInfo, _SUMMER_TIME_ZONES.split())


_BY_THE_HOUR = tuple(timezone(timedelta(minutes=minutes)) for minutes in (0, 30, 45))


@lru_cache(4096)
def _next_in(cron: str, zone: tzinfo, time: float) -> float | None:
    clock = datetime.fromtimestamp(time, zone).replace(tzinfo=None)
    for local in itertools.islice(CronSim(cron, clock), 200):
        moment = local.replace(tzinfo=zone).timestamp()
        # The library skips a time that the start of daylight saving skips.
        if moment > time and datetime.fromtimestamp(moment, zone).replace(tzinfo=None) == local:
            return moment
    return None


@lru_cache(1024)
def _fitting(cron: str, zones: tuple[tzinfo, ...], run: float) -> tuple[tzinfo, ...]:
    """The zones in which a run at that time is a scheduled one."""
    fields, earliest = CronSim(cron, datetime.fromtimestamp(0, UTC)), run - RUN_START - 1

    def is_near(zone: tzinfo) -> bool:
        clocks = (datetime.fromtimestamp(time, zone) for time in (run, run - RUN_START))
        return any(clock.hour in fields.hours and clock.minute in fields.minutes for clock in clocks)

    return tuple(zone for zone in zones if is_near(zone) and (_next_in(cron, zone, earliest) or math.inf) <= run)


class Timetable(msgspec.Struct, frozen=True):
    cron: str = ""
    """Empty if it has `every`, or never comes, as on 30 February."""
    zones: tuple[tzinfo, ...] = ()
    """The one that it names. If it names none, those that may be its operator's, which cannot be read anywhere."""
    every: float = 0

    def after(self, time: float) -> float | None:
        """By when the next run is due, whichever of the zones is right. None if there is none."""
        if self.every:
            return time + self.every
        return max(filter(None, (_next_in(self.cron, zone, time) for zone in self.zones)), default=None)

    def fitted_to(self, runs: Iterable[float]) -> "Timetable":
        """With only the zones that fit these starts of runs. One that fits none was late, or was started by hand."""
        zones = self.zones
        for run in runs:
            zones = (len(zones) > 1 and _fitting(self.cron, zones, run)) or zones
        return Timetable(self.cron, zones, self.every)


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
    # That library's week ends on Saturday, so 1/2 has no Sunday.
    fields[-1] = re.sub(r"(?i)(^|,)(\w+)(?=/)", r"\1\2-6", fields[-1])
    if _mistake(fields) == "bad day-of-month" and not _mistake([*fields[:-2], "*", fields[-1]]):
        # That library takes a day that the month does not have. Only a day of the week can then match.
        if fields[-1] == "*":
            return Timetable()
        fields[-3] = "*"
    if mistake := _mistake(fields):
        raise ValueError(mistake)
    # To a schedule that is the same in every hour, only the minutes of a zone's offset matter.
    return Timetable(" ".join(fields), (zone,) if zone else _BY_THE_HOUR if fields[-4:] == ["*"] * 4 else _any_zone())


def _mistake(fields: list[str]) -> str:
    try:
        CronSim(" ".join(fields), datetime.fromtimestamp(0, UTC))
    except CronSimError as error:
        return str(error).lower()
    return ""

"""What is kept of the lines about one operation: its errors, whether each has been superseded, and its last line.

Lines may be given twice, as when a stream is opened again, and that changes nothing.
"""

import re
from functools import lru_cache
from typing import NamedTuple

import msgspec

from eventwatch.model.logs import LogEntry, LogRule, LogSource, LogSummary
from eventwatch.model.text import clean, cut, substance
from eventwatch.store.log_records import Record

MOST_ERRORS = 40
_LONGEST_QUOTE = 1000
_LONGEST_READ = 8000
_SAME_BREATH = 2.0
"""Lines that follow an error this closely belong to the same try, unless their reconcileID says otherwise."""
_GRACE = 10.0
"""How long the next try is given to log the error again, besides twice the time that the last one took."""
_SLOWEST_TRY = 60.0
"""Without a reconcileID, an error that comes back after more than this is taken to be a new one."""
_HARMLESS = re.compile("the object has been modified; please apply|context canceled")
"""A conflict is retried at once, and a cancellation is the effect of something else."""
_FRAME = re.compile(r"\s|goroutine \d|\S+\(.*\)$|\S+\.\S+$|$")


class _Error(msgspec.Struct):
    entry: LogEntry
    last: float
    attempt: str
    """The reconcileID of the try that last logged it."""
    took: float
    """How long that try ran before it logged the error."""
    told: float
    next_try: float | None = None
    superseded_at: float | None = None


class _Line(NamedTuple):
    time: float
    attempt: str
    source: LogSource
    message: str
    keys: str


class LogDigest:
    def __init__(self, rule: LogRule) -> None:
        self._rule = rule
        self._errors: dict[tuple[str, str], _Error] = {}
        self._attempt = ("", 0.0)
        """The newest reconcileID, and when its first line came."""
        self._last_line: _Line | None = None
        self._unfinished: _Error | None = None
        """An error in plain text, which the next line may explain."""
        patterns = rule.errors, rule.ignore, rule.superseded_by
        self._is_error, self._is_ignored, self._supersedes = (re.compile(p).search if p else None for p in patterns)

    def add(self, record: Record, text: str, time: float, source: LogSource) -> bool:
        """True if a diagnosis should look again."""
        level, attempt, text = record.level, record.text("reconcileID"), text[:_LONGEST_READ]
        unfinished, self._unfinished = self._unfinished, None
        if attempt != self._attempt[0] and time > self._attempt[1]:
            self._attempt = attempt, time
        if level == "error" or (self._is_error and self._is_error(text)):
            changed = self._supersede(record, text, time, source)
            if _HARMLESS.search(text) or (self._is_ignored and self._is_ignored(text)):
                return changed
            return self._add_error(record, time, attempt, source) or changed
        if not level and not record.structured:
            if _FRAME.match(text):
                return False
            if unfinished and unfinished.entry.source == source and time - unfinished.last < _SAME_BREATH:
                message = cut(clean(f"{unfinished.entry.message}\n{text}"), _LONGEST_QUOTE)
                unfinished.entry = unfinished.entry._replace(message=message)
                return True
        if level != "debug":
            self._note_line(record, time, attempt, source)
        if not self._errors or self._rule.final:
            return False
        return self._supersede(record, text, time, source) if self._supersedes else self._went_on(time, attempt, source)

    def _part(self, record: Record, source: LogSource) -> str:
        return record.first(*self._rule.part)[:253] or ("" if self._rule.keys else source.pod.name)

    def _add_error(self, record: Record, time: float, attempt: str, source: LogSource) -> bool:
        message, error = record.message.strip()[:_LONGEST_READ], record.error.strip()[:_LONGEST_READ]
        said = f"{message}: {error}" if message and error and error not in message else message or error
        key = self._part(record, source), _substance(said)
        took = time - self._attempt[1] if attempt and attempt == self._attempt[0] else 0
        if (known := self._errors.get(key)) and time <= known.last:
            return False
        if known and known.next_try and not attempt and time - known.next_try <= _SLOWEST_TRY:
            took = time - known.next_try
        if known and self._goes_on(known, time, attempt):
            known.last, known.attempt, known.took = time, attempt, max(took, known.took / 2)
            was_over = known.superseded_at is not None and known.superseded_at <= time
            known.next_try = known.superseded_at = None
            # A repeat matters only for its date, so the longer it has gone on the more seldom it is told.
            if not was_over and time < known.told + min(30, max(1, (time - known.entry.first) / 2)):
                return False
            known.told = time
            return True
        fields = tuple((name, _shown(record.first(*paths))) for name, paths in self._rule.fields)
        entry = LogEntry(
            _shown(said + self._keys(record)), _shown(error or message), time, time, source, _shown(key[0]), fields
        )
        self._errors.pop(key, None)
        new = self._errors[key] = _Error(entry, time, attempt, took, time)
        self._unfinished = None if record.structured else new
        # The log of an earlier run of the container may be read after that of the present one.
        if (later := self._last_line) and not (self._rule.final or self._supersedes):
            self._went_on(later.time, later.attempt, later.source)
        if len(self._errors) <= MOST_ERRORS:
            return True
        # The first errors are the cause, and the last say how things stand.
        over = (key for key, each in self._errors.items() if each.superseded_at and each.superseded_at < time)
        del self._errors[next(over, None) or list(self._errors)[MOST_ERRORS // 2]]
        return int(time) != int(list(self._errors.values())[-2].last)

    def _goes_on(self, error: _Error, time: float, attempt: str) -> bool:
        """Whether no try has got past the error since it was last logged."""
        is_next_try = bool(attempt) and self._attempt == (attempt, error.next_try)
        return error.superseded_at is None or time < error.superseded_at or is_next_try

    def _about(self, time: float, source: LogSource) -> list[_Error]:
        """The standing errors that a line can supersede. With no keys, a pod speaks only for itself."""
        return [
            error
            for error in self._errors.values()
            if error.superseded_at is None
            and error.last < time
            and (self._rule.keys or error.entry.source.pod == source.pod)
        ]

    def _supersede(self, record: Record, text: str, time: float, source: LogSource) -> bool:
        if not (self._errors and self._supersedes and self._supersedes(text)):
            return False
        part = record.first(*self._rule.part)
        errors = [error for error in self._about(time, source) if part in ("", error.entry.part)]
        for error in errors:
            error.superseded_at = time
        return bool(errors)

    def _went_on(self, time: float, attempt: str, source: LogSource) -> bool:
        changed = False
        for error in self._about(time, source):
            if attempt != error.attempt if attempt and error.attempt else time > error.last + _SAME_BREATH:
                error.next_try, error.superseded_at = time, time + 2 * error.took + _GRACE
                changed = True
        return changed

    def _keys(self, record: Record, more: tuple[str, ...] = ()) -> str:
        pairs = [f"{key}={text[:_LONGEST_READ]}" for key in (*self._rule.quote, *more) if (text := record.text(key))]
        return f" ({', '.join(dict.fromkeys(pairs))})" if pairs else ""

    def _note_line(self, record: Record, time: float, attempt: str, source: LogSource) -> None:
        last, keys = self._last_line, self._keys(record, self._rule.part)
        # Of the last lines of a try, that which names what it is done to says most.
        follows = last and attempt and attempt == last.attempt and time - last.time < _SAME_BREATH
        if last and (time < last.time or (follows and len(keys) < len(last.keys))):
            return
        self._last_line = _Line(time, attempt, source, record.message[:_LONGEST_READ], keys)

    def summary(self, since: float) -> LogSummary:
        errors = tuple(
            each.entry._replace(first=max(each.entry.first, since), last=each.last, superseded_at=each.superseded_at)
            for each in self._errors.values()
            if each.last >= since
        )
        if not (line := self._last_line) or line.time < since:
            return LogSummary(errors)
        return LogSummary(errors, LogEntry(_shown(line.message + line.keys), "", line.time, line.time, line.source))


@lru_cache(256)
def _shown(text: str) -> str:
    text = clean(text) if text else ""
    # Go's wrapped errors often hold the same chain of causes twice.
    return cut(": ".join(dict.fromkeys(text.split(": "))) if len(text) > 400 else text, _LONGEST_QUOTE)


_substance = lru_cache(256)(substance)

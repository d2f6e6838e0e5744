"""The pieces of text that the tree and the list share. Text from the cluster is never taken for markup."""

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.padding import Padding
from rich.text import Text

from eventwatch.diagnosis.state import OperationState
from eventwatch.explain.explanation import Explanation
from eventwatch.explain.pace import Pace
from eventwatch.model.evidence import Finding
from eventwatch.model.text import COMBINED, printable
from eventwatch.model.times import format_duration, format_time
from eventwatch.report.whose_data import whose_data

_BAR = 20
VERDICT_STYLES = {"stuck": "red", "failed": "red", "misconfigured": "yellow", "unknown": "yellow", "running": "green"}


class Row:
    """Two parts on one line if they fit, and else the second below: no name is split from its kind."""

    def __init__(self, first: Text, second: Text, *, gap: str = "  ", indent: int = 2) -> None:
        self._first, self._second, self._gap, self._indent = first, second, gap, indent

    def __rich_console__(self, _: Console, options: ConsoleOptions) -> RenderResult:
        both = Text(self._gap).join(filter(None, [self._first, self._second]))
        if both.cell_len <= options.max_width or not self._second:
            yield both
        else:
            yield self._first
            yield indented(self._second, self._indent)


class Escaped:
    """Spells out the control characters in all that is drawn, in case some text did not go through `text`."""

    def __init__(self, part: RenderableType) -> None:
        self._part = part

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for segment in console.render(self._part, options):
            yield segment._replace(text=printable(segment.text))


def indented(part: RenderableType, columns: int = 2) -> RenderableType:
    return Padding(part, (0, 0, 0, columns), expand=False)


def text(words: str, style: str = "") -> Text:
    return Text(printable(words.replace("\t", " ").replace("\r\n", "\n")), style)


def one_line(words: str, style: str = "") -> Text:
    return text(" ".join(words.split()), style)


def shortened(message: str, room: int) -> str:
    """On one line. Words go from the middle, since a message opens with what failed and ends with why."""
    message = " ".join(message.split())
    if len(message) <= room:
        return message
    half = room // 2 - 2
    return f"{message[:half].rsplit(' ', 1)[0]} ... {message[1 - half :].split(' ', 1)[-1]}"


def progress_of(explanation: Explanation, *, bar: bool) -> str:
    percent = explanation.measured.diagnosis.operation.progress_percent
    # A part that was given up may count as ended, which is not done. The tally says how far it got.
    if percent is None or (explanation.diagnosis.parts and explanation.diagnosis.state is OperationState.FAILED):
        return ""
    filled = percent * _BAR // 100
    return f"{'█' * filled}{'░' * (_BAR - filled)} {percent}%" if bar else f"{percent}%"


def pace_of(explanation: Explanation, now: float) -> str:
    """The rate and the time left. Empty unless its progress has been seen to move."""
    if not (pace := explanation.measured.paces.get("")):
        return ""
    if not pace.percent_per_second:
        return time_left(pace, now)
    per_minute = pace.percent_per_second * 60
    amount, unit = (per_minute, "a minute") if per_minute >= 0.5 else (per_minute * 60, "an hour")
    rate = f"{amount:.{1 if amount < 10 else 0}f}% {unit}"
    causes = explanation.causes()
    if all(finding.place.skipped or below.diagnosis.state is OperationState.FAILED for below, finding in causes):
        return f"{rate}, {time_left(pace, now)}"
    # Of several parts, some may go on while others are stuck.
    return f"{rate}, {time_left(pace, now)} if nothing were stuck" if len(explanation.diagnosis.parts) > 1 else rate


def time_left(pace: Pace, now: float) -> str:
    if (left := pace.seconds_left) is None:
        return f"no progress for {format_duration(now - pace.last_move)}"
    step = 60 if left >= 90 else 5
    return f"about {format_duration(max(1, round(left / step)) * step)} left"


def history_of(explanation: Explanation, now: float) -> str:
    """How it ended; for a recurring owner, how its last run did, and when it last succeeded."""
    diagnosis = explanation.diagnosis
    outcome, success = diagnosis.operation.outcome, diagnosis.operation.last_success
    if not diagnosis.recurrence:
        return f"Outcome: {outcome}" if outcome and outcome != "failed" else ""
    if outcome == "partial" and success and success == diagnosis.end:
        return "Last run: partial, though its operator counts it as a success"
    if (gone := diagnosis.recurrence.unkept_run) and not outcome:
        return f"Last run: {format_duration(now - gone)} ago, at {format_time(gone)}; it has expired or was deleted"
    when = f"{format_duration(now - success)} ago, at {format_time(success)}" if success else "none on record"
    return f"{f'Last run: {outcome}. ' if outcome else ''}Last success: {when}"


def message_of(finding: Finding) -> str:
    return finding.evidence.message.removeprefix(COMBINED)


def phase_of(explanation: Explanation, now: float) -> str:
    phase = explanation.diagnosis.operation.phase
    if not phase:
        return ""
    # Few profiles date the end of an operation, and the time since its start would mislead.
    return (
        phase.name
        if explanation.diagnosis.state is OperationState.IDLE
        else f"{phase.name} for {format_duration(now - phase.since)}"
    )


def data_of(explanation: Explanation) -> str:
    """Whose data its first cause is about, or else it holds. Empty if that lies in its own namespace."""
    if len(explanation.diagnosis.parts) > 1:
        # Each cause names its own parts, and the first speaks for no other.
        return whose_data(explanation.diagnosis.operation)
    about = next((cause.explanation for cause in explanation.causes()), explanation)
    return whose_data(about.diagnosis.operation) or whose_data(explanation.diagnosis.operation)

"""The pieces of text that the tree and the list share. Text from the cluster is never taken for markup."""

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.padding import Padding
from rich.text import Text

from eventwatch.diagnosis.state import OperationState
from eventwatch.explain.explanation import Explanation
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
    percent = explanation.diagnosis.operation.progress_percent
    if percent is None:
        return ""
    filled = percent * _BAR // 100
    return f"{'█' * filled}{'░' * (_BAR - filled)} {percent}%" if bar else f"{percent}%"


def history_of(explanation: Explanation, now: float) -> str:
    """How it ended; for a recurring owner, how its last run did, and when it last succeeded."""
    diagnosis = explanation.diagnosis
    outcome, success = diagnosis.operation.outcome, diagnosis.operation.last_success
    if not diagnosis.recurrence:
        return f"Outcome: {outcome}" if outcome and outcome != "failed" else ""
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
    about = next((cause.explanation for cause in explanation.causes()), explanation)
    return whose_data(about.diagnosis.operation) or whose_data(explanation.diagnosis.operation)

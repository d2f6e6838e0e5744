"""A timeline as text. Each step has its own character as well as its colour, so that it reads in a pipe too."""

import math
from collections.abc import Iterator

from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.text import Text

from eventwatch.explain import screen
from eventwatch.explain.words import Escaped, indented, one_line, shortened, text
from eventwatch.model.text import counted
from eventwatch.timeline.axis import Axis, about, duration_of, state_of, trouble_first, verdict_of
from eventwatch.timeline.model import Mark, Row, Timeline, tally

MOST_PARTS = 50
_MOST_PHASES = 10
_MOST_FINDINGS = 20
_MESSAGE_ROOM = 400
_WIDTH_IN_A_PIPE = 120
# Red and yellow are for findings, and many themes draw magenta as red.
_STEPS = [("░", "cyan"), ("▇", "blue"), ("▒", "green"), ("▄", "cyan"), ("▓", "white"), ("▚", "blue")]
_PHASE = ("■", "blue")
_NO_STEP = ("━", "bright_black")
_STYLES = {"failed": "red", "stuck": "red", "done": "green", "succeeded": "green", "queued": "dim", "unknown": "dim"}
_MARKS = {
    "open": ("!", "bold white on red"),
    "failed": ("X", "bold white on red"),
    "resolved": ("+", "black on yellow"),
}
_MARK_WORDS = {"open": "open finding", "failed": "cause of a failure", "resolved": "resolved finding"}


def rendered(timeline: Timeline, *, most_parts: int = MOST_PARTS, width: int | None = None) -> str:
    """With a `width`, it is plain text whatever stdout is."""
    console = Console(color_system=None) if width else screen.console()
    width = width or screen.wrapping_width(console) or _WIDTH_IN_A_PIPE
    console.size = width, console.height
    with console.capture() as captured:
        console.print(Escaped(Group(*_drawing(timeline, width, most_parts))))
        for part in screen.unseen_reasons(timeline.unseen):
            console.print(part, soft_wrap=isinstance(part, Text))
    return "".join(f"{line.rstrip()}\n" for line in captured.get().split("\n")[:-1])


def _drawing(timeline: Timeline, width: int, most_parts: int) -> Iterator[RenderableType]:
    axis = Axis(timeline)
    verdict = one_line(verdict_of(timeline), f"bold {_STYLES.get(timeline.verdict, '')}")
    yield Text.assemble(one_line(str(timeline.owner), "bold"), " ", verdict)
    yield Text(f"{axis.period()}, from {' and '.join(timeline.sources)}")
    if len(timeline.parts) > 1:
        yield Text(f"{counted(len(timeline.parts), timeline.noun)}: {tally(timeline.parts)}")
    yield Text()
    yield from _Chart(timeline, axis, width, most_parts).rows()

    groups = timeline.marks_by_cause()
    if groups:
        yield Text("\nFindings:", "bold")
    # Of too many, those that still matter are kept.
    kept = sorted(range(len(groups)), key=lambda i: (groups[i][0].state == "resolved", -len(groups[i])))
    for marks in (groups[index] for index in sorted(kept[:_MOST_FINDINGS])):
        first = marks[0]
        when = axis.clock(first.time) if first.time else "undated "
        reason = one_line(first.reason, "yellow" if first.state == "resolved" else "bold red")
        course = one_line(f"({axis.course(marks)})", "dim")
        yield indented(Text.assemble(when, "  ", reason, " ", one_line(f"on {about(marks, 5)}"), " ", course))
        yield indented(one_line(shortened(first.message, _MESSAGE_ROOM)), 12)
    if len(groups) > _MOST_FINDINGS:
        yield Text(f"  and {len(groups) - _MOST_FINDINGS:,} more; -o html and -o json have them all", "dim")
    if timeline.limits:
        yield Text("\nNot known:", "bold")
        yield from (indented(text(sentence, "dim")) for sentence in timeline.limits)


class _Chart:
    def __init__(self, timeline: Timeline, axis: Axis, width: int, most_parts: int) -> None:
        self._timeline, self._axis, self._width = timeline, axis, width
        self._marks = timeline.marks_by_part()
        self._steps = dict(zip(timeline.main_steps(len(_STEPS)), _STEPS, strict=False))
        longest = sorted(timeline.phases, key=lambda row: -sum(step.end - step.start for step in row.steps))
        kept = {row.name for row in longest[:_MOST_PHASES]}
        self._phases = [row for row in timeline.phases if row.name in kept]
        ranked = trouble_first(timeline) if len(timeline.parts) > most_parts else timeline.parts
        self._parts, self._left_out = ranked[:most_parts], ranked[most_parts:]
        names = [timeline.whole.name, *(f"  {row.name}" for row in (*self._phases, *self._parts))]
        self._name_width = min(max(6, *map(cell_len, names)), width * 3 // 10)
        self._state_width = min(max(cell_len(state_of(row)) for row in (timeline.whole, *self._parts)), width // 4)
        self._bar_width = width - self._name_width - self._state_width - len("  59m59s ") - 1
        self._drawn: dict[str, tuple[str, str]] = {}

    def rows(self) -> Iterator[Text]:
        timeline = self._timeline
        yield self._ruler()
        whole = Row(timeline.whole.name, timeline.whole.state, timeline.whole.start, timeline.whole.end)
        yield self._row(whole, self._marks.get("", []), indent="")
        if self._phases:
            yield Text("Phases", "bold")
            yield from (self._row(row, [], is_phase=True) for row in self._phases)
        if (hidden := len(timeline.phases) - len(self._phases)) > 0:
            yield Text(f"  and {hidden} shorter ones", "dim")
        if self._parts:
            yield Text("Parts", "bold")
            yield from (self._row(row, self._marks.get(row.name, [])) for row in self._parts)
        if self._left_out:
            yield Text(f"  and {len(self._left_out):,} more ({tally(self._left_out)}); -o html has them all", "dim")
        yield from self._legend()

    def _legend(self) -> Iterator[Text]:
        row = Text()
        yield from [Text()] if self._drawn else []
        for name in (name for name in (*self._steps, *_MARK_WORDS.values()) if name in self._drawn):
            entry = Text.assemble("  ", self._drawn[name], " ", one_line(name), " ")
            if row and row.cell_len + entry.cell_len > self._width:
                yield row
                row = Text()
            row += entry
        yield from [row] if row else []

    def _column(self, time: float) -> int:
        return min(self._bar_width - 1, int(self._axis.share(time) * self._bar_width))

    def _ruler(self) -> Text:
        ruler = ""
        for time, label in self._axis.ticks(self._bar_width // 11):
            if (column := self._column(time)) >= len(ruler):
                ruler = f"{ruler:{column}}╷{label} "
        return Text(f"{'':{self._name_width}} {ruler}", "dim", no_wrap=True, overflow="crop")

    def _row(self, row: Row, marks: list[Mark], *, indent: str = "  ", is_phase: bool = False) -> Text:
        cells = [(" ", "")] * self._bar_width

        def fill(start: float, end: float, sign: tuple[str, str]) -> None:
            first = self._column(start)
            last = max(first + 1, math.ceil(self._axis.share(end) * self._bar_width))
            cells[first:last] = [sign] * (last - first)

        if row.start and not is_phase:
            fill(row.start, row.end or row.start, _NO_STEP)
        # The shortest are drawn first, so that a cell shows the step that most of it is.
        steps = [step for step in row.steps if is_phase or step.name in self._steps]
        for step in sorted(steps, key=lambda step: step.end - step.start):
            own_sign = is_phase and not self._timeline.phases_of_parts
            fill(step.start, step.end, _PHASE if own_sign else self._steps.get(step.name, _PHASE))
        for step in () if is_phase else steps:
            if self._steps[step.name] in cells:
                self._drawn[step.name] = self._steps[step.name]
        for mark in sorted(marks, key=lambda mark: mark.state != "resolved"):
            if extent := self._axis.extent(mark):
                first, last = map(self._column, extent)
                colour = "yellow" if mark.state == "resolved" else "red"
                cells[first : last + 1] = [(sign, colour) for sign, _ in cells[first : last + 1]]
                cells[first] = self._drawn[_MARK_WORDS[mark.state]] = _MARKS[mark.state]

        name = Text(indent) + one_line(_middle_cut(row.name, self._name_width - len(indent)), "" if indent else "bold")
        name.truncate(self._name_width, overflow="ellipsis", pad=True)
        state = one_line("" if is_phase else state_of(row), _STYLES.get(row.state, ""))
        state.truncate(self._state_width, overflow="ellipsis")
        duration = f" {duration_of(row, is_phase=is_phase):>6}  "
        return Text.assemble(name, " ", *cells, duration, state, no_wrap=True, overflow="crop")


def _middle_cut(name: str, room: int) -> str:
    """Generated names differ at their end."""
    return name if len(name) <= room else f"{name[: room // 2]}…{name[len(name) - (room - room // 2 - 1) :]}"

"""The table of claims. It is laid out here and not by rich, which takes seconds over thousands of rows."""

import textwrap
from collections.abc import Iterator

from rich.style import Style

from eventwatch.coverage.model import Report, Result, Row, State
from eventwatch.explain.answer import where
from eventwatch.explain.screen import console, wrapping_width
from eventwatch.explain.words import shortened
from eventwatch.model.text import printable
from eventwatch.model.times import format_duration

_HEADINGS = ("STATE", "CLAIM", "PROTECTED BY", "LAST BACKUP", "RUNS")
_MARKS = {Result.COPIED: "✓", Result.FAILED: "✗", Result.RUNNING: "…", Result.UNVERIFIED: "?", Result.UNKNOWN: "?"}
_COLOURS = {State.FAILING: "red", State.STALE: "red", State.OK: "green", State.EXEMPT: "dim"}
_LONGEST_WHY = 500
_INDENT = "    "


def for_stdout(report: Report) -> str:
    target = console()
    return rendered(report, wrapping_width(target), colour=bool(target.color_system))


def rendered(report: Report, width: int | None = None, *, colour: bool = False) -> str:
    """Without a width, as in a pipe, a claim is one line."""
    lines = [_summary(report)]
    if report.rows:
        lines += ["", *_table(report, width, colour)]
    if report.unseen:
        reasons = (line for reason in report.unseen for line in reason.split("\n"))
        lines += ["", "Not everything could be checked:", *(f"  {printable(line)}" for line in reasons)]
    return "".join(f"{line.rstrip()}\n" for line in lines)


def _summary(report: Report) -> str:
    if not report.rows:
        hint = "" if "" in report.namespaces else " -A looks in every namespace."
        return f"There is no claim {where(report.namespaces)}.{hint}"
    counts = ", ".join(f"{count} {state}" for state, count in report.counts.items() if count)
    return f"{len(report.rows)} claim{'s' * (len(report.rows) > 1)}: {counts}"


def _table(report: Report, width: int | None, colour: bool) -> Iterator[str]:
    cells = [_cells(row, report.now) for row in report.rows]
    widths = [max(map(len, column)) for column in zip(_HEADINGS, *cells, strict=True)]

    def line(texts: tuple[str, ...], style: str) -> str:
        first, *rest = (text.ljust(room) for text, room in zip(texts, widths, strict=True))
        return "  ".join([Style.parse(style).render(first) if colour else first, *rest])

    yield line(_HEADINGS, "none") + ("" if width else "  WHY")
    for row, texts in zip(report.rows, cells, strict=True):
        head, why = line(texts, _COLOURS.get(row.state, "yellow")), printable(shortened(row.why, _LONGEST_WHY))
        if width:
            yield head
            yield from textwrap.wrap(
                why, width, initial_indent=_INDENT, subsequent_indent=_INDENT, break_on_hyphens=False
            )
        else:
            yield f"{head}  {why}"


def _cells(row: Row, now: float) -> tuple[str, ...]:
    names = [f"{ref.kind.name.lower()}/{ref.name}" for ref in row.protected_by]
    protectors = names[0] + (f" +{len(names) - 1}" if len(names) > 1 else "") if names else "-"
    age = f"{format_duration(now - row.last_success)} ago" if row.last_success else "-"
    marks = "".join(_MARKS[each.result] for each in row.runs)
    return row.state.value, printable(str(row.claim)), printable(protectors), age, marks or "-"

"""A row for each part that is in trouble or under way. Of hundreds, a few of each kind stand for the rest."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.text import Text

from eventwatch.diagnosis.state import OperationState
from eventwatch.explain.explanation import Explanation
from eventwatch.explain.parts import Parts, PartStatus, in_words
from eventwatch.explain.words import one_line, text, time_left
from eventwatch.model.times import format_duration

_MOST_IN_TROUBLE = 15
_MOST_UNDER_WAY = 10
_WIDEST_NAME = 48
_STYLES = {"stuck": "red", "failed": "red", "running": "green", "paused": "yellow"}


def part_rows(explanation: Explanation, parts: Parts, now: float) -> Iterator[Text]:
    trouble = [each for each in parts.statuses if each.findings or each.state == "failed"]
    trouble.sort(key=lambda each: each.state != "stuck")
    under_way = [each for each in parts.statuses if each.state in ("running", "paused") and not each.findings]
    if len(under_way) > _MOST_UNDER_WAY + 1:
        under_way.sort(key=lambda each: (each.state == "paused", each.part.start or now))
    sections = [_of_each_kind(trouble, parts), _first(under_way, _MOST_UNDER_WAY)]
    cells = {id(each): _cells(each, explanation, now) for shown, _ in sections for each in shown}
    widths = [min(max(map(cell_len, column)), _WIDEST_NAME) for column in zip(*cells.values(), strict=True)]
    for shown, rest in sections:
        yield from (_row(cells[id(each)], widths, _STYLES.get(each.state, "")) for each in shown)
        if rest:
            words = {each.word for each in rest}
            which = f"({in_words(rest)})" if len(words) > 1 else words.pop()
            yield text(f"  and {len(rest):,} more {which}; -o json has them all", "dim")


def _first(statuses: list[PartStatus], most: int) -> tuple[list[PartStatus], list[PartStatus]]:
    count = most if len(statuses) > most + 1 else len(statuses)
    return statuses[:count], statuses[count:]


def _of_each_kind(trouble: list[PartStatus], parts: Parts) -> tuple[list[PartStatus], list[PartStatus]]:
    """Those to show and the rest. A trouble that hundreds share must not hide one that a single part has."""
    groups: dict[object, list[PartStatus]] = {}
    for each in trouble:
        groups.setdefault((each.state, (each.findings and parts.likeness(each.findings[0])) or ()), []).append(each)
    places = [(turn, kind, each) for kind, group in enumerate(groups.values()) for turn, each in enumerate(group)]
    shown, rest = _first([each for *_, each in sorted(places, key=lambda place: place[:2])], _MOST_IN_TROUBLE)
    chosen = set(map(id, shown))
    return [each for *_, each in places if id(each) in chosen], rest


def _cells(status: PartStatus, explanation: Explanation, now: float) -> list[str]:
    part, is_active = status.part, explanation.diagnosis.state is OperationState.ACTIVE
    end = part.end or (now if is_active and status.state != "failed" else None)
    took = format_duration(end - part.start) if part.start and end else ""
    percent = "" if part.percent is None else f"{int(part.percent)}%"
    pace = explanation.pace_of(part.name)
    last = status.findings[0].evidence.reason if status.findings else time_left(pace, now) if pace else ""
    return [status.word, part.name, part.step, took, percent, last]


def _row(cells: list[str], widths: list[int], style: str) -> Text:
    word, name, step, took, percent, last = (one_line(cell) for cell in cells)
    word.stylize(style)
    name.stylize("bold")
    step.stylize("dim")
    for cell, width in zip((word, name, step), widths, strict=False):
        cell.pad_right(max(0, width - cell.cell_len))
    for cell, width in zip((took, percent), widths[3:], strict=False):
        cell.pad_left(width - cell.cell_len)
    row = Text("  ").join([Text(), *filter(None, (word, name, step, took, percent, last))])
    row.rstrip()
    return row

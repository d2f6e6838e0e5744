"""Turns a survey into text: wrapped and coloured for a terminal, plain and unwrapped for a pipe."""

import os
import sys
from collections.abc import Iterator
from typing import NamedTuple

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.text import Text

from eventwatch.explain.answer import Survey
from eventwatch.explain.overview import overview
from eventwatch.explain.trace import traces
from eventwatch.explain.tree import drawing
from eventwatch.explain.words import Escaped, indented, text

_UNWRAPPED = 10_000
_NARROWEST = 60
"""Any narrower, and the deep branches of a tree have no room left for their text."""
_COMMANDS = ("kubectl get ", "kubectl logs ", "eventwatch record ")
"""These are to be pasted, so they are never wrapped."""


class _Line(NamedTuple):
    """Skips the search for line breaks, which is most of what a thousand lines in a pipe would cost."""

    text: Text

    def __rich_console__(self, console: Console, _: ConsoleOptions) -> RenderResult:
        return self.text.render(console, end="\n")


def console() -> Console:
    return Console(color_system=None) if os.environ.get("NO_COLOR") else Console()


def wrapping_width(target: Console) -> int | None:
    """None in a pipe, where a message that is wrapped could not be searched for."""
    wrap = sys.stdout.isatty() or os.environ.get("COLUMNS", "").isdecimal()
    return max(target.width, _NARROWEST) if wrap else None


def rendered(survey: Survey, *, named: bool) -> str:
    target = console()
    width = wrapping_width(target)
    target.size = width or _UNWRAPPED, target.height
    with target.capture() as captured:
        target.print(Group(*parts(survey, named, width)))
        for part in unseen(survey):
            target.print(part, soft_wrap=isinstance(part, Text))
    return "".join(f"{line.rstrip()}\n" for line in captured.get().split("\n")[:-1])


def parts(survey: Survey, named: bool, width: int | None, *, bars: bool = False) -> Iterator[RenderableType]:
    found = _parts(survey, named, width, bars)
    yield Escaped(
        Group(*(_Line(part) if isinstance(part, Text) and part.no_wrap and not width else part for part in found))
    )


def _parts(survey: Survey, named: bool, width: int | None, bars: bool) -> Iterator[RenderableType]:
    if named:
        if not survey.explanations and not survey.unseen:
            yield Text("It has had no run, or none is left.")
        for index, explanation in enumerate(survey.explanations):
            yield from [Text()] * 2 * bool(index)
            yield from drawing(explanation, survey.now, bars=bars)
    else:
        yield from overview(survey, width, bars=bars)
    yield from traces(survey.explanations)


def unseen(survey: Survey) -> Iterator[RenderableType]:
    return unseen_reasons(survey.unseen)


def unseen_reasons(reasons: list[str]) -> Iterator[RenderableType]:
    if reasons:
        yield Text("\nNot everything could be checked:", "bold yellow")
    for line in (line for reason in reasons for line in reason.split("\n")):
        yield text(f"    {line}") if line.startswith(_COMMANDS) else indented(text(line))

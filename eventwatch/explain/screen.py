"""Turns a survey into text: wrapped and coloured for a terminal, plain and unwrapped for a pipe."""

import os
import sys
from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.text import Text

from eventwatch.explain.answer import Survey
from eventwatch.explain.overview import overview
from eventwatch.explain.tree import drawing
from eventwatch.explain.words import indented, text

_UNWRAPPED = 10_000
_NARROWEST = 60
"""Any narrower, and the deep branches of a tree have no room left for their text."""
_COMMANDS = ("kubectl get ", "kubectl logs ", "eventwatch record ")
"""These are to be pasted, so they are never wrapped."""


def rendered(survey: Survey, *, named: bool) -> str:
    console = Console(color_system=None) if os.environ.get("NO_COLOR") else Console()
    # A message that is wrapped cannot be searched for.
    wrap = sys.stdout.isatty() or os.environ.get("COLUMNS", "").isdecimal()
    width = max(console.width, _NARROWEST) if wrap else None
    console.size = width or _UNWRAPPED, console.height
    with console.capture() as captured:
        console.print(Group(*_parts(survey, named, width)))
        _print_unseen(console, survey.unseen)
    return "".join(f"{line.rstrip()}\n" for line in captured.get().split("\n")[:-1])


def _parts(survey: Survey, named: bool, width: int | None) -> Iterator[RenderableType]:
    if named:
        for index, explanation in enumerate(survey.explanations):
            yield from [Text()] * 2 * bool(index)
            yield from drawing(explanation, survey.now)
    else:
        yield from overview(survey, width)


def _print_unseen(console: Console, reasons: list[str]) -> None:
    if reasons:
        console.print(Text("\nNot everything could be checked:", "bold yellow"))
    for line in (line for reason in reasons for line in reason.split("\n")):
        if line.startswith(_COMMANDS):
            console.print(text(f"    {line}"), soft_wrap=True)
        else:
            console.print(indented(text(line)))

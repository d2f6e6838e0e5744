"""Prints the demo. eventwatch's own output has a margin, which sets it apart from the demo's text."""

import json
import shlex
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from eventwatch.demo.api import Json

_MAX_WIDTH = 110
MARGIN = "  │ "
_STATE_STYLES = {"resolved": "bold green", "failed": "bold red"}


class Screen:
    def __init__(self) -> None:
        self._console = Console(highlight=False, markup=False, emoji=False)
        self._margin = MARGIN if self._console.encoding.startswith("utf") else "  | "
        self._full_width = min(self._console.width, _MAX_WIDTH)
        self.width = max(self._full_width - len(MARGIN), 30)
        self.colour = self._console.is_terminal and not self._console.no_color

    def heading(self, text: str) -> None:
        self._console.print()
        self._console.print(text, style="bold")

    def say(self, text: str) -> None:
        for row in self._wrap(Text(text), self._full_width):
            self._console.print(row, soft_wrap=True)

    def gap(self) -> None:
        self._console.print()

    def command(self, *words: str) -> None:
        # Never wrapped, so that it can be copied.
        self._console.print(f"$ {shlex.join(words)}", style="cyan", soft_wrap=True)

    def finding(self, line: Json, *, message: bool = True) -> None:
        state = line["findingState"]
        place = "/".join(filter(None, (line.get("objectNamespace"), line.get("objectName"))))
        label = Text(f"{state:<9}", _STATE_STYLES.get(state, "bold yellow"))
        about = f" on {line['objectKind']} {place}" if place else ""
        symptom = " (symptom)" if message and not line["rootCause"] else ""
        self._quote(Text.assemble((line["eventReason"], "bold"), about, (symptom, "dim")), label)
        if message:
            self._quote(Text(line["eventMessage"]), Text(" " * len(label)))

    def owner(self, line: Json) -> None:
        name = f"{line['ownerKind']} {line['ownerNamespace']}/{line['ownerName']}"
        self._quote(Text(f"{name}, phase {line['phase']}" if "phase" in line else name, "dim"))

    def raw(self, line: Json) -> None:
        self._console.print(json.dumps(line, separators=(",", ":")), style="dim", soft_wrap=True)

    def conditions(self, conditions: Sequence[Json]) -> None:
        for condition in conditions:
            self._quote(
                Text.assemble((f"{condition['type']}={condition['status']}", "bold"), f" {condition['reason']}")
            )
            self._quote(Text(condition["message"]), Text("  "))

    def output(self, text: str) -> None:
        for row in text.rstrip().splitlines():
            self._console.print(Text.assemble((self._margin, "dim"), Text.from_ansi(row)), soft_wrap=True)

    def _quote(self, text: Text, label: Text | None = None) -> None:
        """The label stands before the first row, and the others are indented to match."""
        label = label or Text()
        for row in self._wrap(text, self.width - len(label)):
            self._console.print(Text.assemble((self._margin, "dim"), label, row), soft_wrap=True)
            label = Text(" " * len(label))

    def _wrap(self, text: Text, width: int) -> Iterator[Text]:
        for row in text.wrap(self._console, width):
            row.rstrip()
            yield row

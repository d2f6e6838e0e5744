"""Makes docs/explain.svg from the two answers of `explain` in the demo's output: `make picture`."""

import io
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from eventwatch.demo.screen import MARGIN
from tests.support.daemon import COMMAND, clean_environment

WIDTH = 100
# rich's own frame fetches its font from the web.
FRAME = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg" role="img">
<style>
.{unique_id}-matrix {{ font: {char_height}px Menlo, "DejaVu Sans Mono", Consolas, monospace; white-space: pre }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}<g class="{unique_id}-matrix">{matrix}</g></g>
</svg>
"""


def answers(demo_output: str) -> Iterator[Text]:
    """Each `explain` command and the rows of its answer, without the demo's margin."""
    is_answer = False
    for row in Text.from_ansi(demo_output).split():
        if is_answer and row.plain.startswith(MARGIN):
            yield row[len(MARGIN) :]
        elif is_answer := row.plain.startswith("$ eventwatch explain"):
            yield Text()
            yield Text.assemble(("$ ", "green"), (row.plain.removeprefix("$ "), "bold"))


def main(path: Path) -> None:
    appearance = {"COLUMNS": str(WIDTH + len(MARGIN)), "FORCE_COLOR": "1", "NO_COLOR": "", "TERM": "xterm"}
    demo = subprocess.run([*COMMAND, "demo"], env=clean_environment(appearance), stdout=subprocess.PIPE, check=True)
    if not (rows := list(answers(demo.stdout.decode()))):
        sys.exit("The demo's output has no answer of explain.")
    console = Console(record=True, width=WIDTH, file=io.StringIO())
    console.print(*rows[1:], sep="\n")
    path.write_text(console.export_svg(title="", theme=MONOKAI, code_format=FRAME, unique_id="explain"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

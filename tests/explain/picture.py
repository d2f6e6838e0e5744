"""Makes docs/explain.svg from what the real command prints for a staged migration: `make picture`."""

import io
import sys
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from eventwatch.demo import crds
from eventwatch.demo.controlplane import ControlPlane
from tests.support import scenes
from tests.support.daemon import eventwatch
from tests.support.stage import Stage

ARGUMENTS = ["migmigration/mssql-stage", "-n", "openshift-migration"]
WIDTH = 80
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


def main(path: Path) -> None:
    with ControlPlane() as plane, Stage(plane) as stage:
        crds.install(plane.api)
        stage.act(scenes.load("mtc-rsync-transfer-pod")["acts"][0])
        looks = {"COLUMNS": str(WIDTH), "FORCE_COLOR": "1", "NO_COLOR": "", "TERM": "xterm"}
        result = eventwatch("explain", *ARGUMENTS, env=looks | {"KUBECONFIG": str(plane.kubeconfig)})
    if result.returncode != 1 or result.stderr:
        sys.exit(f"explain found nothing to show: {result.stderr or result.stdout}")
    console = Console(record=True, width=WIDTH, file=io.StringIO())
    console.print(Text.assemble(("$ ", "green"), (" ".join(["eventwatch explain", *ARGUMENTS]), "bold")))
    console.print(Text.from_ansi(result.stdout.rstrip()))
    path.write_text(console.export_svg(title="", theme=MONOKAI, code_format=FRAME, unique_id="explain"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""`eventwatch demo`. It reads no EVENTWATCH_ variable: only the command line may point it at a cluster."""

import sys
from pathlib import Path
from typing import Annotated

from eventwatch.cli.command import option
from eventwatch.model.errors import UserError


def demo(
    context: Annotated[
        str | None,
        option(
            "--context", metavar="NAME", help="Play on this existing cluster, such as kind, and clean up afterwards."
        ),
    ] = None,
    kubeconfig: Annotated[
        Path | None,
        option("--kubeconfig", metavar="PATH", help="The file that has --context. Default: where kubectl looks."),
    ] = None,
    keep: Annotated[bool, option("--keep", help="Leave everything up at the end, until Ctrl-C.")] = False,
) -> None:
    """Stage stuck operations on a local control plane, and watch eventwatch explain them."""
    if context == "" or (kubeconfig and context is None):
        raise UserError("the demo creates objects, so it plays only on a cluster that you name: give --context NAME")

    from eventwatch.demo import run
    from eventwatch.demo.api import ApiError
    from eventwatch.demo.errors import DemoError

    try:
        if context is None:
            run.play_locally(keep=keep)
        else:
            run.play_on(context, kubeconfig, keep=keep)
    except (DemoError, ApiError) as error:
        print(f"The demo failed: {error}", file=sys.stderr)
        sys.exit(1)

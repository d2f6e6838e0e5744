"""`eventwatch demo`. It reads no EVENTWATCH_ variable: only the command line may point it at a cluster."""

from pathlib import Path
from typing import Annotated

import typer

from eventwatch.model.errors import UserError


def demo(
    context: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Play on this existing cluster, such as kind, and clean up afterwards."),
    ] = None,
    kubeconfig: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The file that has --context. Default: where kubectl looks.")
    ] = None,
    keep: Annotated[bool, typer.Option("--keep", help="Leave everything up at the end, until Ctrl-C.")] = False,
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
        typer.echo(f"The demo failed: {error}", err=True)
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        raise typer.Exit(130) from None

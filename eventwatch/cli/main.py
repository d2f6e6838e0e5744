"""The entry points. Every mistake of the user's ends here, as one plain message and exit code 2."""

import contextlib
import os
import shlex
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from eventwatch.cli import profile
from eventwatch.cli.demo import demo
from eventwatch.cli.explain import explain
from eventwatch.cli.output import prepare_streams, print_answer
from eventwatch.cli.record import record
from eventwatch.cli.replay import replay
from eventwatch.cli.run import run
from eventwatch.cli.wait import wait
from eventwatch.cli.webhook import webhook
from eventwatch.model.errors import UserError
from eventwatch.model.text import printable

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command(short_help="Keep watching, and print a line for each cause.")(run)
app.command()(explain)
app.command(short_help="Wait for operations to end, and exit with their outcome.")(wait)
app.command(short_help="Record a cluster, for `replay` or a bug report.")(record)
app.command()(replay)
app.add_typer(profile.app, name="profile")
app.command(short_help="Warn of a mistaken configuration as it is applied.")(webhook)
app.command(short_help="See stuck operations explained, on a local control plane.")(demo)


def _print_version(asked: bool) -> None:
    if asked:
        print_answer(f"eventwatch {version('eventwatch')}\n")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Tells you why a Kubernetes migration, replication or backup is stuck.

    Each flag is also a variable: --stall-after is EVENTWATCH_STALL_AFTER. Lists are comma-separated there.
    """


def _invoke(program: typer.Typer, name: str, arguments: list[str] | None = None) -> None:
    prepare_streams()
    try:
        sys.exit(program(arguments, prog_name=name, standalone_mode=False))
    except (UserError, typer.TyperException) as error:
        message = error.format_message() if isinstance(error, typer.TyperException) else str(error)
        plain = message.startswith("Usage:") or "\n" in message
        typer.echo(printable(message if plain else f"eventwatch: {message.removeprefix('eventwatch ')}"), err=True)
        sys.exit(2)


def main() -> None:
    _invoke(app, "eventwatch")


def _plugin_arguments() -> list[str]:
    """`kubectl eventwatch ARGS` is `eventwatch explain ARGS`, whether or not the word is said."""
    return sys.argv[2:] if sys.argv[1:2] == ["explain"] else sys.argv[1:]


def kubectl_plugin() -> None:
    plugin = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    plugin.command()(explain)
    _invoke(plugin, "kubectl eventwatch", _plugin_arguments())


def kubectl_completion() -> None:
    """kubectl runs this with the words so far, and reads a candidate a line; the last says to offer no files."""
    prepare_streams()
    words = ["eventwatch", "explain", *(_plugin_arguments() or [""])]
    os.environ.update(
        _EVENTWATCH_COMPLETE="complete_bash", COMP_WORDS=shlex.join(words), COMP_CWORD=str(len(words) - 1)
    )
    with contextlib.suppress(SystemExit):
        app(prog_name="eventwatch")
    typer.echo(":4")

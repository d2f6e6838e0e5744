"""The entry points. Every mistake of the user's ends here, as one plain message and exit code 2."""

import importlib
import os
import sys
from collections.abc import Callable

import click

from eventwatch.cli.command import Group, command
from eventwatch.cli.output import prepare_streams, print_answer
from eventwatch.model.errors import UserError

COMMANDS = {
    "run": "Keep watching, and print a line for each cause.",
    "explain": "Say why one operation is stuck, or list all that are going on.",
    "coverage": "Say of each claim whether it is backed up.",
    "timeline": "Show what happened when in one operation.",
    "wait": "Wait for operations to end, and exit with their outcome.",
    "record": "Record a cluster, for `replay` or a bug report.",
    "replay": "Print what `run` would have printed during a recording.",
    "mcp": "Answer an assistant, by the Model Context Protocol.",
    "webhook": "Warn of a mistaken configuration as it is applied.",
    "demo": "See stuck operations explained, on a local control plane.",
    "profile": "List, show and check profiles.",
}
"""The command NAME is the function or group NAME in eventwatch/cli/NAME.py, which is imported only if it is used."""


def load_command(name: str) -> click.Command:
    found = getattr(importlib.import_module(f"eventwatch.cli.{name}"), name)
    return found if isinstance(found, click.Command) else command(found, name, COMMANDS[name])


class _Commands(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            # click suggests the nearest of these.
            self.commands = {name: click.Command(name) for name in COMMANDS}
            return None
        return load_command(cmd_name)


def _version() -> str:
    from importlib.metadata import version

    return f"eventwatch {version('eventwatch')}\n"


def _completion(action: str) -> Callable[[], str]:
    return lambda: str(getattr(importlib.import_module("eventwatch.cli.completion"), action)())


def _action(flag: str, help_: str, act: Callable[[], str]) -> click.Option:
    def callback(context: click.Context, _: object, asked: bool) -> None:
        if asked and not context.resilient_parsing:
            print_answer(act())
            context.exit()

    return click.Option([flag], is_flag=True, is_eager=True, expose_value=False, callback=callback, help=help_)


app = _Commands(
    "eventwatch",
    help="Tells you why a Kubernetes migration, replication or backup is stuck.\n\n"
    "Each flag is also a variable: --stall-after is EVENTWATCH_STALL_AFTER. Lists are comma-separated there.",
    params=[
        _action("--version", "Print the version.", _version),
        _action("--install-completion", "Install completion for the current shell.", _completion("install")),
        _action("--show-completion", "Print the completion script for the current shell.", _completion("script")),
    ],
)


def _exit_with(program: Callable[[], int | None]) -> None:
    prepare_streams()
    try:
        sys.exit(program())
    except (UserError, click.ClickException) as error:
        from eventwatch.model.text import printable

        message = error.format_message() if isinstance(error, click.ClickException) else str(error)
        plain = message.startswith("Usage:") or "\n" in message
        print(printable(message if plain else f"eventwatch: {message.removeprefix('eventwatch ')}"), file=sys.stderr)
        sys.exit(2)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)


def main() -> None:
    if request := os.environ.get("_EVENTWATCH_COMPLETE"):
        from eventwatch.cli.completion import answer_shell

        _exit_with(lambda: answer_shell(app, request))
    _exit_with(lambda: app.main(prog_name="eventwatch", standalone_mode=False))


def _plugin_arguments() -> list[str]:
    """`kubectl eventwatch ARGS` is `eventwatch explain ARGS`, whether or not the word is said."""
    return sys.argv[2:] if sys.argv[1:2] == ["explain"] else sys.argv[1:]


def kubectl_plugin() -> None:
    _exit_with(lambda: load_command("explain").main(_plugin_arguments(), "kubectl eventwatch", standalone_mode=False))


def kubectl_completion() -> None:
    """kubectl runs this with the words so far, and reads a candidate a line; the last says to offer no files."""
    from eventwatch.cli.completion import candidates

    prepare_streams()
    *words, typed = _plugin_arguments() or [""]
    print_answer("".join(f"{item.value}\n" for item in candidates(app, ["explain", *words], typed)) + ":4\n")

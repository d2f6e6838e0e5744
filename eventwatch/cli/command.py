"""Makes a click command of a function, each of whose parameters is annotated with `option(...)` or `argument(...)`.

typer does the same, but it loads pydantic, which is a quarter of the time that `explain` may take.
"""

import inspect
import sys
import types
import typing
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import click

from eventwatch.cli.output import print_answer


class Declaration(NamedTuple):
    flags: tuple[str, ...]
    """Empty for an argument."""
    settings: dict[str, Any]
    """As click.Option or click.Argument takes them."""


def option(*flags: str, **settings: Any) -> Declaration:
    return Declaration(flags, settings)


def argument(**settings: Any) -> Declaration:
    return Declaration((), settings)


class _ListItem(click.types.StringParamType):
    def split_envvar_value(self, rv: str) -> Sequence[str]:
        # Not at spaces, which paths and context names may hold.
        return [value.strip() for value in rv.split(",") if value.strip()]


class Command(click.Command):
    def get_help_option(self, ctx: click.Context) -> click.Option | None:
        if found := super().get_help_option(ctx):
            found.callback = _print_help
        return found


class Group(Command, click.Group):
    pass


def _print_help(context: click.Context, _: object, asked: bool) -> None:
    """click's own ends in a traceback if stdout cannot be written."""
    if asked and not context.resilient_parsing:
        print_answer(f"{context.get_help()}\n")
        context.exit()


def command(function: Callable[..., None], name: str | None = None, short_help: str | None = None) -> click.Command:
    """A parameter of the type click.Context is given the context."""
    parameters = inspect.signature(function).parameters.values()
    contexts = [each.name for each in parameters if each.annotation is click.Context]

    def call(**values: Any) -> None:
        try:
            function(**values, **dict.fromkeys(contexts, click.get_current_context()))
        except KeyboardInterrupt:
            sys.exit(130)

    declared = [_parameter(each) for each in parameters if each.name not in contexts]
    help_ = inspect.getdoc(function)
    return Command(name or function.__name__, callback=call, params=declared, help=help_, short_help=short_help)


def _parameter(parameter: inspect.Parameter) -> click.Parameter:
    type_, declaration = typing.get_args(parameter.annotation)
    if typing.get_origin(type_) in (typing.Union, types.UnionType):
        type_ = typing.get_args(type_)[0]
    settings: dict[str, Any] = {"required": parameter.default is parameter.empty}
    if many := typing.get_origin(type_) is list:
        (type_,) = typing.get_args(type_)
        settings |= {"multiple": True} if declaration.flags else {"nargs": -1}
        settings["callback"] = lambda _context, _parameter, values: list(values)
    elif not settings["required"]:
        settings["default"] = parameter.default
    if type_ is bool:
        settings["is_flag"] = True
    elif typing.get_origin(type_) is Literal:
        settings["type"] = click.Choice(typing.get_args(type_))
    else:
        settings["type"] = _ListItem() if many and type_ is str else type_
    if declaration.flags:
        settings["show_default"] = type_ is not bool
        return click.Option([parameter.name, *declaration.flags], **settings | declaration.settings)
    return click.Argument([parameter.name], **settings | declaration.settings)

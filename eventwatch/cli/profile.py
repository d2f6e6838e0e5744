"""`eventwatch profile list|show|check|schema`."""

import json
from pathlib import Path
from typing import Annotated

import click

from eventwatch.cli import options
from eventwatch.cli.command import argument, command
from eventwatch.cli.output import print_answer
from eventwatch.model.errors import UserError
from eventwatch.model.text import printable


def list_(profile: options.Profiles = None) -> None:
    """Name each profile and its owner kinds."""
    profiles = sorted(options.catalog(profile).profiles, key=lambda loaded: loaded.name)
    width = max(len(loaded.name) for loaded in profiles)
    for loaded in profiles:
        kinds = ", ".join(kind.name for owner in loaded.owners for kind in owner.kinds)
        print_answer(printable(f"{loaded.name:{width}}  {loaded.description or loaded.path}\n{'':{width}}  {kinds}\n"))


def show(name: Annotated[str, argument()], profile: options.Profiles = None) -> None:
    """Print a profile, to start your own from."""
    for loaded in options.catalog(profile, [name]).profiles:
        print_answer(loaded.path.read_bytes())


def check(files: Annotated[list[Path], argument(metavar="FILE...")]) -> None:
    """Name the file, place and cause of each mistake."""
    from eventwatch.profiles.catalog import files_in, load
    from eventwatch.profiles.spelling import misspelt_kinds

    mistakes = []
    for file in (file for path in files for file in files_in(path)):
        try:
            loaded = load(file)
        except UserError as error:
            mistakes.append(str(error))
            continue
        if misspelt := list(misspelt_kinds(loaded)):
            mistakes.append(loaded.report(misspelt))
        else:
            print_answer(printable(f"{file}: profile {loaded.name} is valid\n"))
    if mistakes:
        raise UserError("\n".join(mistakes))


def schema() -> None:
    """Print the format's JSON Schema, for an editor."""
    from eventwatch.profiles.json_schema import json_schema

    print_answer(json.dumps(json_schema(), indent=2) + "\n")


profile = click.Group(
    "profile",
    [command(list_, "list"), command(show), command(check), command(schema)],
    help="List, show and check profiles.",
)

"""`eventwatch profile list|show|init|check|schema`."""

import json
from pathlib import Path
from typing import Annotated

from eventwatch.cli import asking, options
from eventwatch.cli.command import Group, argument, command
from eventwatch.cli.loop import run_loop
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


def init(
    kind: Annotated[str, argument(help="As kubectl spells it.")],
    namespace: asking.Namespaces = None,
    all_namespaces: asking.AllNamespaces = False,
    from_: asking.From = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Print a first profile for a kind, from what its objects show."""
    from eventwatch.diagnosis.settings import Settings
    from eventwatch.explain import sampling

    settings, namespaces = Settings(options.catalog(None)), asking.namespaces(namespace, all_namespaces)
    with asking.looking(settings):
        if from_:
            print_answer(sampling.profile_from_files(kind, namespaces, from_, settings.catalog))
        else:
            reach = options.reach(kubeconfig, context)
            print_answer(run_loop(sampling.profile_from_cluster(kind, namespaces, reach, settings)))


def check(files: Annotated[list[Path], argument(metavar="FILE...")]) -> None:
    """Name the file, place and cause of each mistake."""
    from eventwatch.profiles.catalog import files_in, load
    from eventwatch.profiles.dropped import dropped_fields
    from eventwatch.profiles.spelling import misspelt_kinds

    mistakes = []
    for file in (file for path in files for file in files_in(path)):
        try:
            loaded = load(file)
        except UserError as error:
            mistakes.append(str(error))
            continue
        if futile := [*misspelt_kinds(loaded), *(each for owner in loaded.owners for each in dropped_fields(owner))]:
            mistakes.append(loaded.report(futile))
        else:
            print_answer(printable(f"{file}: profile {loaded.name} is valid\n"))
    if mistakes:
        raise UserError("\n".join(mistakes))


def schema() -> None:
    """Print the format's JSON Schema, for an editor."""
    from eventwatch.profiles.json_schema import json_schema

    print_answer(json.dumps(json_schema(), indent=2) + "\n")


profile = Group(
    "profile",
    [command(list_, "list"), command(show), command(init), command(check), command(schema)],
    help="List, show, start and check profiles.",
)

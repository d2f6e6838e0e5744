"""`eventwatch explain`, which is also `kubectl eventwatch`."""

import contextlib
import os
import sys
from typing import Annotated, Literal

import typer

from eventwatch.cli import options
from eventwatch.cli.options import flag, repeatable
from eventwatch.model.errors import UserError


def explain(
    target: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KIND/NAME]", help="As kubectl spells it. Without a name, operations are listed."),
    ] = None,
    namespace: Annotated[
        list[str] | None, repeatable("namespace", "Where to look; default: where kubectl does.", "-n", metavar="NAME")
    ] = None,
    all_namespaces: Annotated[bool, flag("all-namespaces", "Look in every namespace.", "-A")] = False,
    output: Annotated[Literal["tree", "json"], flag("output", "The form of the answer.", "-o")] = "tree",
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    remote: options.Remotes = None,
    discover_clusters: options.Discover = False,
    profile: options.Profiles = None,
    only: options.Only = None,
    read_logs: options.ReadLogs = False,
    patience: options.Patience = "60s",
    stall_after: options.StallAfter = "10m",
    lookback: Annotated[str, flag("lookback", "How old a failure may be to be listed.", metavar="DURATION")] = "1h",
) -> None:
    """Say why one operation is stuck, or list all that are going on.

    Exits with 0 if there is no finding, 1 if there are findings, and 2 if it could not look.
    """
    kind, name = _kind_and_name(target or [])
    namespaces = ("",) if all_namespaces else tuple(map(options.namespace, options.names(namespace))) or None

    import uvloop

    from eventwatch.diagnosis.settings import Settings
    from eventwatch.explain.survey import Question, survey

    settings = Settings(
        options.catalog(profile, only),
        patience=options.duration("patience", patience),
        stall_after=options.duration("stall-after", stall_after),
        lookback=options.duration("lookback", lookback),
        read_logs=read_logs,
    )
    reach = options.reach(kubeconfig, context, remote, discover_clusters)
    found = uvloop.run(survey(Question(kind, name, namespaces), reach, settings))
    if found.unseen and not found.cases:
        raise UserError("\n".join(found.unseen))
    if output == "json":
        from eventwatch.explain.document import document

        _print(document(found))
    else:
        from eventwatch.explain.screen import rendered

        _print(rendered(found, named=bool(name)))
    raise typer.Exit(found.exit_code)


def _kind_and_name(words: list[str]) -> tuple[str, str]:
    """kubectl takes `job/copy` and `job copy` alike."""
    parts = [part for word in words for part in word.split("/")]
    if len(parts) > 2 or not all(parts):
        raise UserError(f"{' '.join(words)!r} is not of the form KIND/NAME, such as replicationsource/orders")
    kind, name, *_ = *parts, "", ""
    return kind, name


def _print(answer: str) -> None:
    # Past Python's buffer, which would complain at exit of a reader, such as `head`, that has had enough.
    rest = answer.encode(sys.stdout.encoding, "backslashreplace")
    try:
        with contextlib.suppress(BrokenPipeError):
            while rest:
                rest = rest[os.write(sys.stdout.fileno(), rest) :]
    except OSError as error:
        raise UserError(f"cannot write to stdout: {error.strerror}") from None

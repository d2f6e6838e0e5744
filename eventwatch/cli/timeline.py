"""`eventwatch timeline`."""

import gc
import sys
from typing import Annotated, Literal

from eventwatch.cli import asking, options
from eventwatch.cli.command import argument
from eventwatch.cli.loop import run_loop
from eventwatch.cli.options import flag, repeatable
from eventwatch.cli.output import print_answer
from eventwatch.model.errors import UserError


def timeline(
    target: Annotated[list[str] | None, argument(metavar="KIND/NAME", help="As kubectl spells it.")] = None,
    namespace: asking.Namespaces = None,
    output: Annotated[Literal["text", "json", "html"], flag("output", "The form of the answer.", "-o")] = "text",
    from_: asking.From = None,
    lines: Annotated[
        list[str] | None,
        repeatable("lines", "The daemon's lines, as a log store exports them; - is stdin.", metavar="FILE"),
    ] = None,
    at: asking.At = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    remote: options.Remotes = None,
    discover_clusters: options.Discover = False,
    profile: options.Profiles = None,
    only: options.Only = None,
    read_logs: options.LogsIfAllowed = None,
    patience: options.Patience = "60s",
    stall_after: options.StallAfter = "10m",
    max_age: options.MaxAge = None,
    max_duration: options.MaxDuration = options.MAX_DURATION,
) -> None:
    """Show what happened when: a bar for each phase and part of one operation, with the findings on it.

    With --lines, a cluster is read only if --context or --kubeconfig names one. Exits with 1 if it has failed or a
    finding stands, 2 if it could not look, and otherwise 0.
    """
    words, paths = asking.words_and_paths(target or [], from_ or [])
    kind, name = asking.kind_and_name(words)
    if not name:
        raise UserError("name one operation as KIND/NAME, such as plan/wave3; `eventwatch explain` lists them")
    if "-" in paths and "-" in (lines or ()):
        raise UserError("only one of --from and --lines can read stdin")
    now = asking.time_of(at, [*paths, *(lines or ())])

    gc.disable()
    from eventwatch.diagnosis.settings import Settings
    from eventwatch.explain.answer import Question
    from eventwatch.timeline import document, page, terminal
    from eventwatch.timeline.build import build

    settings = Settings(
        options.catalog(profile, only),
        patience=options.duration("patience", patience),
        stall_after=options.duration("stall-after", stall_after),
        max_age=options.max_age(max_age),
        max_duration=options.max_duration(max_duration),
        read_logs=read_logs is not False,
        logs_optional=bool(paths) or not read_logs,
    )
    question, live = Question(kind, name, asking.namespaces(namespace, False)), None
    with asking.looking(settings):
        if not paths and (context or kubeconfig or not lines):
            from eventwatch.timeline.live import look

            live = run_loop(look(question, options.reach(kubeconfig, context, remote, discover_clusters), settings))
        found = build(question, settings, live=live, paths=paths, at=now, lines=lines or ())
        if output == "text":
            print_answer(terminal.rendered(found))
        else:
            print_answer(document.document(found) if output == "json" else page.page(found))
    sys.exit(found.exit_code)

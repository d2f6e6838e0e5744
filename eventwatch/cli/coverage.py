"""`eventwatch coverage`."""

import gc
import json
from typing import Annotated, Literal

from eventwatch.cli import asking, options
from eventwatch.cli.command import argument
from eventwatch.cli.loop import run_loop
from eventwatch.cli.options import flag
from eventwatch.cli.output import print_answer
from eventwatch.model.errors import UserError


def coverage(
    more: Annotated[list[str] | None, argument(metavar="[PATH]...", help="More files for --from.")] = None,
    namespace: asking.Namespaces = None,
    all_namespaces: asking.AllNamespaces = False,
    output: Annotated[Literal["table", "json"], flag("output", "The form of the answer.", "-o")] = "table",
    strict: Annotated[bool, flag("strict", "Exit with 1 unless every claim is ok or exempt.")] = False,
    max_age: Annotated[str | None, flag("max-age", "How old a claim's last backup may be.", metavar="DURATION")] = None,
    from_: asking.From = None,
    at: asking.At = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    profile: options.Profiles = None,
    only: options.Only = None,
    read_logs: options.LogsIfAllowed = None,
    patience: options.Patience = "60s",
    stall_after: options.StallAfter = "10m",
) -> None:
    """Say of each PersistentVolumeClaim whether it is backed up.

    Exits with 1 if any is failing or stale, else with 2 if any is unknown, else with 0.
    """
    words, paths = asking.words_and_paths(more or [], from_ or [])
    if words:
        raise UserError(f"coverage takes no name such as {words[0]!r}: choose namespaces with -n, or all with -A")
    now, namespaces = asking.time_of(at, paths), asking.namespaces(namespace, all_namespaces)

    gc.disable()
    asking.import_aiohttp()
    from eventwatch.coverage.ask import ask_cluster, ask_files
    from eventwatch.coverage.document import document
    from eventwatch.coverage.table import for_stdout
    from eventwatch.diagnosis.settings import Settings
    from eventwatch.explain.files import read

    settings = Settings(
        options.catalog(profile, only),
        patience=options.duration("patience", patience),
        stall_after=options.duration("stall-after", stall_after),
        max_age=options.max_age(max_age),
        read_logs=read_logs is not False,
        logs_optional=bool(paths) or not read_logs,
    )
    with asking.looking(settings):
        if paths:
            files = read(paths, now, settings.catalog)
            gc.freeze()
            report = ask_files(namespaces, files, settings)
        else:
            report = run_loop(ask_cluster(namespaces, options.reach(kubeconfig, context), settings))
    if report.incomplete and not report.rows:
        raise UserError("\n".join(report.unseen))
    # json escapes all but ASCII, so that no character of a message can act on a terminal.
    print_answer(json.dumps(document(report), indent=2) + "\n" if output == "json" else for_stdout(report))
    asking.exit_at_once(report.exit_code(strict=strict))

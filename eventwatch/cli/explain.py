"""`eventwatch explain`, which is also `kubectl eventwatch`."""

import contextlib
import gc
import importlib
import threading
from typing import Annotated, Literal

import click

from eventwatch.cli import asking, options
from eventwatch.cli.command import argument
from eventwatch.cli.loop import run_loop
from eventwatch.cli.options import flag
from eventwatch.cli.output import print_answer
from eventwatch.model.errors import UserError
from eventwatch.model.selectors import Selector, parse_selector


def _complete_target(context: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    from eventwatch.diagnosis.settings import Settings
    from eventwatch.explain import completion

    given = context.params
    # Whatever is amiss, the command itself will say so: a message here would land in the middle of the line.
    with contextlib.suppress(Exception):
        settings = Settings(options.catalog(given["profile"], given["only"]))
        namespaces = asking.namespaces(given["namespace"], given["all_namespaces"])
        reach = options.reach(given["kubeconfig"], given["context"])
        found = run_loop(completion.targets(incomplete, namespaces, reach, settings))
        return [target for target in found if target.startswith(incomplete)]
    return []


def explain(
    target: Annotated[
        list[str] | None,
        argument(
            metavar="[KIND/NAME]",
            help="As kubectl spells it. Without a name, operations are listed.",
            shell_complete=_complete_target,
        ),
    ] = None,
    namespace: asking.Namespaces = None,
    all_namespaces: asking.AllNamespaces = False,
    selector: Annotated[
        str | None, flag("selector", "List only those with these labels.", "-l", metavar="SELECTOR")
    ] = None,
    output: Annotated[Literal["tree", "json"], flag("output", "The form of the answer.", "-o")] = "tree",
    from_: asking.From = None,
    at: asking.At = None,
    watch: Annotated[bool, flag("watch", "Keep the answer current, until Ctrl-C.", "-w")] = False,
    trace: Annotated[bool, flag("trace", "For a profile's author: show how each diagnosis came about.")] = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    remote: options.Remotes = None,
    discover_clusters: options.Discover = False,
    profile: options.Profiles = None,
    only: options.Only = None,
    follow: options.Follow = None,
    read_logs: options.LogsIfAllowed = None,
    patience: options.Patience = "60s",
    stall_after: options.StallAfter = "10m",
    lookback: Annotated[str, flag("lookback", "How old a failure may be to be listed.", metavar="DURATION")] = "1h",
    max_age: options.MaxAge = None,
    max_duration: options.MaxDuration = options.MAX_DURATION,
    copy_label: options.CopyLabels = None,
) -> None:
    """Say why one operation or any other object is stuck, or list all that are going on.

    Exits with 0 if there is no finding, 1 if there are findings, and 2 if it could not look.
    """
    words, paths = asking.words_and_paths(target or [], from_ or [])
    kind, name = asking.kind_and_name(words)
    now = asking.time_of(at, paths)
    if watch and paths:
        raise UserError("--watch needs a cluster: files do not change")
    namespaces = asking.namespaces(namespace, all_namespaces)
    labels = _selector(selector or "", name)

    # Most of the wait for an answer is imports, and what they make is never garbage.
    gc.disable()
    from eventwatch.diagnosis.settings import Settings
    from eventwatch.explain.answer import Question

    settings = Settings(
        options.catalog(profile, only, follow),
        patience=options.duration("patience", patience),
        stall_after=options.duration("stall-after", stall_after),
        lookback=options.duration("lookback", lookback),
        max_age=options.max_age(max_age),
        max_duration=options.max_duration(max_duration),
        copy_labels=options.label_names(copy_label),
        read_logs=read_logs is not False,
        logs_optional=bool(paths) or not read_logs,
        trace=trace,
    )
    if paths:
        from eventwatch.explain.files import read
        from eventwatch.explain.kinds_in_files import may_matter
        from eventwatch.explain.offline import survey_files
        from eventwatch.explain.recorded_pace import add_paces
    else:
        asking.import_aiohttp()
        from eventwatch.explain.survey import survey

        reach = options.reach(kubeconfig, context, remote, discover_clusters)
    question = Question(kind, name, namespaces, labels, upward=True)
    with asking.looking(settings):
        if paths:
            files = read(paths, now, settings.catalog, may_matter(kind, settings.catalog))
            found = survey_files(question, files, settings)
            if files.recorded:
                add_paces(found, paths[0], settings)
        elif watch:
            from eventwatch.explain.watch import watch as keep_current

            with contextlib.suppress(KeyboardInterrupt):
                run_loop(keep_current(question, reach, settings, print_answer, json=output == "json"))
            return
        else:
            # Nearly all that one look makes is needed until its end, so a search for garbage would find little.
            gc.disable()
            if output == "tree":
                # The wait for the cluster's answers is time enough for this.
                threading.Thread(target=importlib.import_module, args=["eventwatch.explain.screen"]).start()
            found = run_loop(survey(question, reach, settings))
    if found.unseen and not found.explanations:
        raise UserError("\n".join(found.unseen))
    if output == "json":
        from eventwatch.explain.document import document

        print_answer(document(found))
    else:
        from eventwatch.explain.screen import rendered

        print_answer(rendered(found, named=bool(name)))
    asking.exit_at_once(found.exit_code)


def _selector(text: str, name: str) -> Selector:
    if text and name:
        raise UserError("-l narrows a list: give either a name or a selector")
    try:
        return parse_selector(text)
    except ValueError as error:
        raise UserError(f"-l: {error}") from None

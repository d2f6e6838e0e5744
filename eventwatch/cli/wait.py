"""`eventwatch wait`."""

import math
import os
import sys
from typing import Annotated, Literal

from eventwatch.cli import options
from eventwatch.cli.command import argument
from eventwatch.cli.loop import run_loop
from eventwatch.cli.options import flag
from eventwatch.cli.output import print_answer
from eventwatch.model.errors import UserError


def wait(
    targets: Annotated[list[str], argument(metavar="KIND/NAME...", help="As kubectl spells them.")],
    namespace: Annotated[
        str | None, flag("namespace", "Where they are; default: where kubectl looks.", "-n", metavar="NAME")
    ] = None,
    timeout: Annotated[str | None, flag("timeout", "Give up after this long.", metavar="DURATION")] = None,
    fail_fast: Annotated[bool, flag("fail-fast", "Exit with 1 as soon as one of them has a finding.")] = False,
    output: Annotated[Literal["tree", "json"], flag("output", "The form of the answer at the end.", "-o")] = "tree",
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
    max_age: options.MaxAge = None,
    max_duration: options.MaxDuration = options.MAX_DURATION,
) -> None:
    """Wait for operations to end, showing their phases and causes on stderr.

    Exits with 0 if all succeeded, 1 if one failed, 2 if it could not look, 3 if the time ran out, and 4 if one was
    canceled or deleted.
    """
    names = _kinds_and_names(targets)
    namespaces = (options.namespace(namespace),) if namespace else None
    limit = options.duration("timeout", timeout) if timeout else math.inf

    from eventwatch.diagnosis.settings import Settings
    from eventwatch.explain.answer import Question
    from eventwatch.explain.document import document
    from eventwatch.explain.screen import rendered
    from eventwatch.report.diagnostics import log, start_diagnostics
    from eventwatch.report.lines import Printer
    from eventwatch.wait.run import wait as wait_for

    settings = Settings(
        options.catalog(profile, only, follow),
        patience=options.duration("patience", patience),
        stall_after=options.duration("stall-after", stall_after),
        max_age=options.max_age(max_age),
        max_duration=options.max_duration(max_duration),
        read_logs=read_logs is not False,
        logs_optional=not read_logs,
    )
    reach = options.reach(kubeconfig, context, remote, discover_clusters)
    questions = [Question(kind, name, namespaces) for kind, name in names]
    stderr = start_diagnostics("console")
    show = Printer(stderr.write, "console", progress=True, colour=os.isatty(2) and not os.environ.get("NO_COLOR"))
    for message in settings.catalog.displaced:
        log.warning(message)
    try:
        code, survey = run_loop(
            wait_for(
                questions, reach, settings, show, limit=limit, fail_fast=fail_fast, with_successes=output == "json"
            )
        )
    except UserError:
        raise
    except Exception as error:
        # Python's own exit code for a crash would read as "it has failed".
        raise UserError(f"cannot look; this is a bug in eventwatch: {error!r}") from None
    finally:
        stderr.flush(2)
    if output == "json":
        print_answer(document(survey, exitCode=int(code)))
    elif code:
        print_answer(rendered(survey, named=True))
    sys.exit(code)


def _kinds_and_names(words: list[str]) -> list[tuple[str, str]]:
    """kubectl takes `job/a job/b` and `job a b` alike."""
    if len(words) > 1 and not any("/" in word for word in words):
        words = [f"{words[0]}/{name}" for name in words[1:]]
    pairs = [word.split("/") for word in dict.fromkeys(words)]
    for pair in pairs:
        if len(pair) != 2 or not all(pair):
            raise UserError(f"{'/'.join(pair)!r} is not of the form KIND/NAME, such as backup/nightly")
    return [(kind, name) for kind, name in pairs]

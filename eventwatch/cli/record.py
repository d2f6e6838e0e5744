"""`eventwatch record`."""

import contextlib
from typing import Annotated

from eventwatch.cli import options
from eventwatch.cli.command import argument
from eventwatch.cli.loop import run_loop
from eventwatch.cli.options import flag, repeatable


def record(
    file: Annotated[str, argument(metavar="FILE", help="Gzipped if it ends in .gz; - for stdout.")],
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    namespace: Annotated[
        list[str] | None,
        repeatable("namespace", "Only this, and what its operations wait on; default: all.", "-n", metavar="NAME"),
    ] = None,
    for_: Annotated[str | None, flag("for", "How long to record; default: until Ctrl-C.", metavar="DURATION")] = None,
    profile: options.Profiles = None,
    only: options.Only = None,
    follow: options.Follow = None,
    read_logs: options.ReadLogs = False,
    remote: options.Remotes = None,
    discover_clusters: options.Discover = False,
    force: Annotated[bool, flag("force", "Replace FILE if it exists.")] = False,
) -> None:
    """Write all that the profiles could ask for to a file, for `replay` or a bug report."""
    from eventwatch.diagnosis.settings import Settings

    namespaces = tuple(map(options.namespace, options.names(namespace)))
    settings = Settings(options.catalog(profile, only, follow), namespaces=namespaces, read_logs=read_logs)
    seconds = None if for_ is None else options.duration("for", for_)
    reach = options.reach(kubeconfig, context, remote, discover_clusters)

    from eventwatch.replay import record as program
    from eventwatch.replay.pipe import open_writer

    with contextlib.closing(open_writer(file, replace=force)) as writer:
        run_loop(program.record(writer, reach, settings, seconds))

"""`eventwatch mcp`."""

import importlib.util
from typing import Annotated

from eventwatch.cli import asking, options
from eventwatch.cli.loop import run_loop
from eventwatch.cli.options import repeatable
from eventwatch.model.errors import UserError


def mcp(
    namespace: Annotated[
        list[str] | None,
        repeatable("namespace", "Where to look unless a question says; default: everywhere.", "-n", metavar="NAME"),
    ] = None,
    from_: Annotated[
        list[str] | None, repeatable("from", "Answer from a dump or a recording, not a cluster.", metavar="PATH")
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
    """Serve explain, coverage and timeline to an assistant, by the Model Context Protocol on stdio. It only reads."""
    if not importlib.util.find_spec("mcp"):
        raise UserError("mcp needs the Model Context Protocol's SDK: install eventwatch[mcp]")
    if "-" in (from_ or ()):
        raise UserError("--from - is not possible here: stdin carries the protocol")
    # A mistake in these is refused now, rather than at every question.
    namespaces = list(map(options.namespace, options.names(namespace)))
    asking.time_of(at, from_ or [])
    options.catalog(profile, only)
    options.reach(kubeconfig, context, remote)
    options.duration("patience", patience)
    options.duration("stall-after", stall_after)
    options.max_age(max_age)
    options.max_duration(max_duration)

    from eventwatch.mcp.commands import Commands
    from eventwatch.mcp.server import server

    given = {
        "AT": at,
        "KUBECONFIG": kubeconfig,
        "CONTEXT": context,
        "REMOTE": ",".join(remote or ()),
        "DISCOVER_CLUSTERS": discover_clusters,
        "ONLY": ",".join(only or ()),
        "READ_LOGS": read_logs,
        "PATIENCE": patience,
        "STALL_AFTER": stall_after,
        "MAX_AGE": max_age,
        "MAX_DURATION": max_duration,
    }
    variables = {f"EVENTWATCH_{name}": str(value) for name, value in given.items() if value is not None}
    flags = [*(f"--from={path}" for path in from_ or ()), *(f"--profile={path}" for path in profile or ())]
    run_loop(server(Commands(flags, variables, namespaces)).run_stdio_async())

"""`eventwatch run`."""

import os
import signal
from typing import Annotated, Literal

import typer

from eventwatch.cli import options
from eventwatch.cli.loop import run_loop
from eventwatch.cli.options import flag, repeatable
from eventwatch.model.errors import UserError


def run(
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    namespace: Annotated[
        list[str] | None,
        repeatable("namespace", "Where owners are looked for; default: everywhere.", "-n", metavar="NAME"),
    ] = None,
    listen: Annotated[str | None, flag("listen", "Serve /readyz, /healthz and /metrics.", metavar="HOST:PORT")] = None,
    format_: Annotated[Literal["json", "mtc", "console"], flag("format", "The form of a line.")] = "json",
    profile: options.Profiles = None,
    only: options.Only = None,
    patience: options.Patience = "60s",
    stall_after: options.StallAfter = "10m",
    remind_every: Annotated[
        str, flag("remind-every", "How often an open finding is repeated.", metavar="DURATION")
    ] = "10m",
    lookback: options.Lookback = "1h",
    progress: Annotated[bool, flag("progress", "Also print each change of phase.")] = False,
    read_logs: options.ReadLogs = False,
    remote: options.Remotes = None,
    discover_clusters: options.Discover = False,
    report: Annotated[
        list[str] | None, repeatable("report", "Also write findings to their owners.", metavar="events|conditions")
    ] = None,
    leader_elect: Annotated[
        str | None, flag("leader-elect", "Report only while holding this Lease.", metavar="NAMESPACE/NAME")
    ] = None,
) -> None:
    """Watch every operation, and print a line for each reason why one is stuck."""
    # Until the loop runs there is nothing to tidy up.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os._exit(0))
    reports = frozenset(options.names(report))
    if unknown := sorted(reports - {"events", "conditions"}):
        raise UserError(f"--report: {unknown[0]!r} is not one of: events, conditions")

    from eventwatch.diagnosis.settings import Settings

    settings = Settings(
        options.catalog(profile, only),
        namespaces=tuple(map(options.namespace, options.names(namespace))),
        patience=options.duration("patience", patience),
        stall_after=options.duration("stall-after", stall_after),
        remind_every=options.duration("remind-every", remind_every, least=1),
        lookback=options.duration("lookback", lookback),
        read_logs=read_logs,
        check_idle="conditions" in reports,
    )
    address = options.address(listen) if listen else None
    lease = options.lease(leader_elect) if leader_elect else None
    reach = options.reach(kubeconfig, context, remote, discover_clusters)

    from eventwatch.daemon import run as daemon
    from eventwatch.report.diagnostics import start_diagnostics

    stderr = start_diagnostics()
    try:
        code = run_loop(daemon.run(daemon.Options(reach, settings, address, format_, progress, reports, lease)))
    finally:
        stderr.flush(0.5)
    raise typer.Exit(code)

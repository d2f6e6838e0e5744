"""`eventwatch run`."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import click

from eventwatch.cli import options
from eventwatch.cli.command import command as as_command
from eventwatch.cli.explain import explain
from eventwatch.cli.loop import run_loop
from eventwatch.cli.options import flag, repeatable
from eventwatch.model.errors import UserError

_NOT_CARRIED = {"kubeconfig", "context", "namespace", "profile", "only", "read_logs", "remote", "discover_clusters"}
"""They describe the daemon's own set-up. An alert adds a profile or another cluster only where it needs one."""


def _flags_for_explain(command: click.Context) -> list[str]:
    """The flags that were given and that `explain` has too, so that an alert's command judges as the daemon does."""
    shared = {parameter.name for parameter in as_command(explain).params} - _NOT_CARRIED
    words = []
    for parameter in command.command.params:
        value = command.params.get(parameter.name or "")
        if parameter.name in shared and value and value != parameter.default:
            for each in value if isinstance(value, list) else [value]:
                words += parameter.opts[:1] if each is True else [parameter.opts[0], str(each)]
    return words


def run(
    command: click.Context,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    namespace: options.OwnerNamespaces = None,
    listen: Annotated[str | None, flag("listen", "Serve /readyz, /healthz and /metrics.", metavar="HOST:PORT")] = None,
    coverage: Annotated[bool, flag("coverage", "With --listen: count the claims by their coverage.")] = False,
    format_: options.LineFormat = "json",
    profile: options.Profiles = None,
    only: options.Only = None,
    follow: options.Follow = None,
    patience: options.Patience = "60s",
    stall_after: options.StallAfter = "10m",
    remind_every: options.RemindEvery = "10m",
    lookback: options.Lookback = "1h",
    max_age: options.MaxAge = None,
    max_duration: options.MaxDuration = options.MAX_DURATION,
    copy_label: options.CopyLabels = None,
    progress: options.Progress = False,
    read_logs: options.ReadLogs = False,
    remote: options.Remotes = None,
    discover_clusters: options.Discover = False,
    report: Annotated[
        list[str] | None, repeatable("report", "Also write findings to their owners.", metavar="events|conditions")
    ] = None,
    leader_elect: Annotated[
        str | None, flag("leader-elect", "Report only while holding this Lease.", metavar="NAMESPACE/NAME")
    ] = None,
    alertmanager: Annotated[
        list[str] | None, repeatable("alertmanager", "Keep an alert there for each cause.", metavar="URL")
    ] = None,
    alertmanager_ca_file: Annotated[
        Path | None, flag("alertmanager-ca-file", "The CA of the Alertmanagers.", metavar="PATH")
    ] = None,
    alertmanager_token_file: Annotated[
        Path | None, flag("alertmanager-token-file", "A bearer token for the Alertmanagers.", metavar="PATH")
    ] = None,
    alertmanager_server_name: Annotated[
        str | None,
        flag("alertmanager-server-name", "The name in their certificates, if not the URL's.", metavar="NAME"),
    ] = None,
    alertmanager_header: Annotated[
        list[str] | None, repeatable("alertmanager-header", "A header, such as Mimir's tenant.", metavar="NAME=VALUE")
    ] = None,
    alert_label: Annotated[
        list[str] | None, repeatable("alert-label", "A label for every alert.", metavar="NAME=VALUE")
    ] = None,
) -> None:
    """Watch every operation, and print a line for each reason why one is stuck."""
    # Until the loop runs there is nothing to tidy up.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os._exit(0))
    reports = frozenset(options.names(report))
    if unknown := sorted(reports - {"events", "conditions"}):
        raise UserError(f"--report: {unknown[0]!r} is not one of: events, conditions")
    settings = options.line_settings(command.params, check_idle="conditions" in reports)
    if coverage and not listen:
        raise UserError("--coverage keeps a metric, so it needs --listen HOST:PORT")
    address = options.address(listen) if listen else None
    lease = options.lease(leader_elect) if leader_elect else None
    reach = options.reach(kubeconfig, context, remote, discover_clusters)

    from eventwatch.daemon import run as daemon
    from eventwatch.daemon.alerting import alert_options
    from eventwatch.report.alerts import ExplainFlags
    from eventwatch.report.diagnostics import start_diagnostics

    profiles = [str(Path(path).absolute()) for path in profile or ()]
    alerts = alert_options(
        alertmanager or [],
        alertmanager_ca_file,
        alertmanager_token_file,
        alert_label or [],
        server_name=alertmanager_server_name,
        headers=alertmanager_header or [],
        explain_flags=ExplainFlags(_flags_for_explain(command), profiles, reach.remotes, discover_clusters),
    )
    stderr = start_diagnostics(format_)
    try:
        given = daemon.Options(reach, settings, address, format_, progress, reports, lease, alerts, coverage)
        code = run_loop(daemon.run(given))
    finally:
        stderr.flush(0.5)
    sys.exit(code)

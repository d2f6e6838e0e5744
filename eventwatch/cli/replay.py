"""`eventwatch replay`."""

import sys
from typing import Annotated

import click

from eventwatch.cli import options
from eventwatch.cli.command import argument
from eventwatch.cli.output import print_answer


def replay(
    command: click.Context,
    file: Annotated[str, argument(metavar="FILE", help="A recording, gzipped or not; - for stdin.")],
    namespace: options.OwnerNamespaces = None,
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
) -> None:
    """Print what `run` would have printed during a recording. Needs no cluster."""
    settings = options.line_settings(command.params)

    from eventwatch.replay import replay as program
    from eventwatch.report.diagnostics import start_diagnostics

    stderr = start_diagnostics(format_)
    try:
        program.replay(file, settings, format_, _print_or_end, progress=progress)
    finally:
        stderr.flush(0.5)


def _print_or_end(line: bytes) -> None:
    if not print_answer(line):
        sys.exit(0)

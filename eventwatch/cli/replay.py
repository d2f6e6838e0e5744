"""`eventwatch replay`."""

import os
import sys
from typing import Annotated

import typer

from eventwatch.cli import options
from eventwatch.model.errors import UserError


def replay(
    command: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="A recording, gzipped or not; - for stdin.")],
    namespace: options.OwnerNamespaces = None,
    format_: options.LineFormat = "json",
    profile: options.Profiles = None,
    only: options.Only = None,
    patience: options.Patience = "60s",
    stall_after: options.StallAfter = "10m",
    remind_every: options.RemindEvery = "10m",
    lookback: options.Lookback = "1h",
    max_age: options.MaxAge = None,
    progress: options.Progress = False,
    read_logs: options.ReadLogs = False,
) -> None:
    """Print what `run` would have printed during a recording. Needs no cluster."""
    settings = options.line_settings(command.params)

    from eventwatch.replay import replay as program
    from eventwatch.report.diagnostics import start_diagnostics

    stderr = start_diagnostics(format_)
    try:
        program.replay(file, settings, format_, progress=progress)
    except OSError as error:
        # Python would try to flush stdout again as it ends.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise UserError(f"cannot write to stdout: {error.strerror}") from None
    finally:
        stderr.flush(0.5)

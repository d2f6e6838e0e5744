"""Puts the daemon together, and ends it: on a signal, on a closed stdout, or when any of its tasks crashes."""

import asyncio
import contextlib
import gc
import os
import signal
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from eventwatch.cluster.clusters import ClusterOptions, open_clusters
from eventwatch.cluster.lease import Election
from eventwatch.daemon.alerting import Alerting, AlertOptions
from eventwatch.daemon.blindness import BlindnessCheck
from eventwatch.daemon.coverage import CoverageMetric
from eventwatch.daemon.engine import Engine
from eventwatch.daemon.leadership import LeaderGate
from eventwatch.daemon.metrics import Metrics
from eventwatch.daemon.probes import probes
from eventwatch.diagnosis.settings import Settings
from eventwatch.model.errors import UserError
from eventwatch.report.conditions import ConditionReporter
from eventwatch.report.diagnostics import log
from eventwatch.report.events import EventReporter
from eventwatch.report.lines import Format, Printer
from eventwatch.report.serving import Address, serving
from eventwatch.report.stdout import LineReporter
from eventwatch.report.writer import LineWriter


@dataclass(frozen=True)
class Options:
    reach: ClusterOptions
    settings: Settings
    listen: Address | None = None
    format: Format = "json"
    progress: bool = False
    reports: frozenset[str] = frozenset()
    lease: tuple[str, str] | None = None
    alerts: AlertOptions | None = None
    coverage: bool = False


def is_about_a_lost_connection(context: dict[str, object]) -> bool:
    """uvloop complains when a socket is cut under TLS. The request that used it, if any is left, says what matters."""
    error = context.get("exception")
    abandoned_handshake = "future" in context and isinstance(error, ConnectionResetError)
    return abandoned_handshake or ("transport" in context and "the handler is closed" in str(error))


async def run(options: Options) -> int:
    """The exit code."""
    loop = asyncio.get_running_loop()
    ended: asyncio.Future[int] = loop.create_future()

    def end(code: int) -> None:
        if not ended.done():
            ended.set_result(code)

    def stdout_broke(error: OSError) -> None:
        closed = isinstance(error, BrokenPipeError)
        if not closed:
            log.error("Cannot write to stdout", errorMessage=error)
        with contextlib.suppress(RuntimeError):  # The loop has ended already.
            loop.call_soon_threadsafe(end, 0 if closed else 1)

    def callback_crashed(_: object, context: dict[str, object]) -> None:
        if is_about_a_lost_connection(context):
            return
        ours = "handle" in context or "Exception in callback" in str(context["message"])
        (log.error if ours else log.warning)(str(context["message"]), exc_info=context.get("exception"))
        if ours:
            end(1)

    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, end, 0)
    loop.set_exception_handler(callback_crashed)
    # Modules and profiles are never garbage, and scanning them would pause the loop at every collection.
    gc.freeze()
    gc.set_threshold(10_000)
    stdout = LineWriter(1, stdout_broke)
    serving_task = asyncio.create_task(serve(options, stdout))
    either: list[asyncio.Future[Any]] = [ended, serving_task]
    await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    serving_task.cancel()
    try:
        with contextlib.suppress(asyncio.CancelledError):
            await serving_task
    finally:
        stdout.flush(0.5)
    return ended.result() if ended.done() else 1


async def serve(options: Options, stdout: LineWriter) -> None:
    """Runs until it is cancelled, or returns because a task has crashed."""
    settings = options.settings
    async with contextlib.AsyncExitStack() as stack:
        clusters = await stack.enter_async_context(open_clusters(options.reach, settings.catalog.ignored_annotations))
        election = Election(clusters.local.link.client, *options.lease) if options.lease else None
        gate = LeaderGate(election)
        colour = os.isatty(1) and not os.environ.get("NO_COLOR")
        printer = Printer(stdout.write, options.format, progress=options.progress, colour=colour)
        gate.reporters.append(LineReporter(printer, lambda: stdout.congested))
        engine = Engine(clusters, settings, gate)
        blindness_check = BlindnessCheck(engine, gate, election)
        alerting = Alerting(options.alerts, engine, gate) if options.alerts else None
        if alerting:
            gate.reporters.append(alerting)
        if "events" in options.reports:
            gate.reporters.append(EventReporter(clusters.local.link.client, lambda: gate.leading))
        if "conditions" in options.reports:
            gate.reporters.append(ConditionReporter(clusters.local.link, lambda: gate.leading))
        if options.listen:
            gate.reporters.append(metrics := Metrics(engine, gate, stdout, alerting.up if alerting else {}))
            registry = metrics.registry()
            if options.coverage:
                registry.register(coverage := CoverageMetric(clusters, settings, lambda: gate.leading))
                clusters.spawn(coverage.run())
            await stack.enter_async_context(serving(probes(engine, registry), options.listen))

        def lead() -> None:
            log.info("Leading")
            gate.take_over()
            engine.monitor.announce()
            blindness_check.announce()

        for reporter in gate.reporters:
            clusters.spawn(reporter.run())
        clusters.spawn(engine.run())
        if election:
            stack.push_async_callback(election.resign)
            stack.callback(clusters.spawn(election.run(lead)).cancel)
        # Cancelled first, or it would take the resignation for a Lease that cannot be renewed.
        stack.callback(clusters.spawn(blindness_check.run()).cancel)
        log.info(
            "Started",
            version=version("eventwatch"),
            apiServer=clusters.local.link.client.server,
            profiles=",".join(profile.name for profile in settings.catalog.profiles),
            namespaces=",".join(settings.namespaces) or "all",
        )
        for message in settings.catalog.displaced:
            log.warning(message)
        if isinstance(error := await clusters.crashed, UserError):
            raise error
        log.error("A task has crashed; ending, so as not to look healthy", exc_info=error)

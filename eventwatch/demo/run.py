"""Runs the demo on a local control plane or on an existing cluster, and cleans up afterwards."""

import contextlib
import secrets
import signal
from collections.abc import Iterator
from pathlib import Path

from eventwatch.demo import binaries
from eventwatch.demo.api import Api
from eventwatch.demo.cluster import LABEL, DemoCluster
from eventwatch.demo.connect import connect
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.errors import DemoError
from eventwatch.demo.launcher import Launcher
from eventwatch.demo.scenarios.scenario import Scenario
from eventwatch.demo.screen import Screen
from eventwatch.demo.walkthrough import SCENARIOS, Walkthrough

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def play_locally(*, keep: bool) -> None:
    screen = Screen()
    with _unwinding_on_signals():
        binaries.install()
        screen.say(f"Starting a real Kubernetes {binaries.KUBERNETES_VERSION} control plane on loopback.")
        with ControlPlane(controllers=True) as plane:
            cluster = DemoCluster(plane.api, _run_id(), shared=False)
            flags = ["--kubeconfig", str(plane.kubeconfig)]
            with Launcher(flags, direct=True) as launcher:
                Walkthrough(cluster, launcher, screen).play(SCENARIOS)
            if keep:
                screen.heading("The cluster stays up until you press Ctrl-C. In another terminal:")
                screen.command("export", f"KUBECONFIG={plane.kubeconfig}")
                screen.command("eventwatch", "explain", "-A")
                screen.command(str(plane.kubectl), "get", "events", "-A")
                _wait_for_signal()
    screen.heading("Done. The control plane is stopped and its files are removed.")


def play_on(context: str, kubeconfig: Path | None, *, keep: bool) -> None:
    screen = Screen()
    cluster = DemoCluster(connect(kubeconfig, context), _run_id(), shared=True)
    flags = ["--context", context, *(["--kubeconfig", str(kubeconfig)] if kubeconfig else [])]
    scenarios = list(_scenarios_without_operator(cluster.api, screen))
    screen.say(f"Playing on context {context} ({cluster.api.server}). Its objects are labelled {LABEL}={cluster.run}.")
    with _unwinding_on_signals(), _removing(cluster, screen):
        with Launcher(flags, direct=False) as launcher:
            Walkthrough(cluster, launcher, screen).play(scenarios)
        if keep:
            screen.heading("The objects stay until you press Ctrl-C. In another terminal:")
            screen.command("eventwatch", "explain", "-A", *flags)
            _wait_for_signal()
    screen.say("Done. All that the demo made is removed.")


def _scenarios_without_operator(api: Api, screen: Screen) -> Iterator[Scenario]:
    """An installed operator would act on the staged objects. For example, cass-operator would start a database."""
    deployments = api.items("apps/v1", "Deployment")
    for scenario in SCENARIOS:
        operators = [
            "{namespace}/{name}".format_map(deployment["metadata"])
            for deployment in deployments
            for container in deployment["spec"]["template"]["spec"]["containers"]
            if any(part in container["image"] for part in scenario.operator_images)
        ]
        if operators:
            screen.say(f'Leaving out "{scenario.title}": Deployment {operators[0]} would act on the staged objects.')
        else:
            yield scenario


@contextlib.contextmanager
def _removing(cluster: DemoCluster, screen: Screen) -> Iterator[None]:
    try:
        yield
    finally:
        # A second Ctrl-C would leave objects behind. It is safe to ignore, because each step has a time limit.
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        # Printing fails if the demo is ending because its terminal or pipe was closed.
        with contextlib.suppress(OSError, SystemExit):
            screen.heading("Removing the demo's objects")
        if left := cluster.remove():
            raise DemoError("\n".join([f"these objects, labelled {LABEL}={cluster.run}, may be left:", *left]))


@contextlib.contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Makes SIGTERM and SIGHUP end the demo as Ctrl-C does, through every `with` and `finally`."""
    previous = {number: signal.signal(number, signal.default_int_handler) for number in _STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _wait_for_signal() -> None:
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            signal.pause()


def _run_id() -> str:
    # Starts with a letter, so that YAML and shells never take the label's value for a number.
    return f"x{secrets.token_hex(2)}"

"""The two places where the demo plays, and how each is left as it was found."""

import contextlib
import secrets
import signal
from collections.abc import Iterator
from pathlib import Path

from eventwatch.demo import binaries
from eventwatch.demo.api import Api
from eventwatch.demo.borrowed import connect
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.errors import DemoError
from eventwatch.demo.program import Program
from eventwatch.demo.screen import Screen
from eventwatch.demo.show import STORIES, Show
from eventwatch.demo.site import LABEL, Site
from eventwatch.demo.stories.story import Story

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def play_locally(*, keep: bool) -> None:
    screen = Screen()
    with _unwinding_on_signals():
        binaries.install()
        screen.say(f"Starting a real Kubernetes {binaries.KUBERNETES_VERSION} control plane on loopback.")
        with ControlPlane(controllers=True) as plane:
            site = Site(plane.api, _run_id(), shared=False)
            flags = ["--kubeconfig", str(plane.kubeconfig)]
            with Program(flags, direct=True) as program:
                Show(site, program, screen).play(STORIES)
            if keep:
                screen.heading("The cluster stays up until you press Ctrl-C. In another terminal:")
                screen.command("export", f"KUBECONFIG={plane.kubeconfig}")
                screen.command("eventwatch", "explain", "-A")
                screen.command(str(plane.kubectl), "get", "events", "-A")
                _wait_for_signal()
    screen.heading("Done. The control plane is stopped and its files are removed.")


def play_on(context: str, kubeconfig: Path | None, *, keep: bool) -> None:
    screen = Screen()
    site = Site(connect(kubeconfig, context), _run_id(), shared=True)
    flags = ["--context", context, *(["--kubeconfig", str(kubeconfig)] if kubeconfig else [])]
    stories = list(_stories_without_operator(site.api, screen))
    screen.say(f"Playing on context {context} ({site.api.server}). All that it makes is labelled {LABEL}={site.run}.")
    with _unwinding_on_signals(), _removing(site, screen):
        with Program(flags, direct=False) as program:
            Show(site, program, screen).play(stories)
        if keep:
            screen.heading("The objects stay until you press Ctrl-C. In another terminal:")
            screen.command("eventwatch", "explain", "-A", *flags)
            _wait_for_signal()
    screen.say("Done. All that the demo made is removed.")


def _stories_without_operator(api: Api, screen: Screen) -> Iterator[Story]:
    """A running operator would take staged objects for orders: cass-operator would start a database."""
    deployments = api.items("apps/v1", "Deployment")
    for story in STORIES:
        operators = [
            "{namespace}/{name}".format_map(deployment["metadata"])
            for deployment in deployments
            for container in deployment["spec"]["template"]["spec"]["containers"]
            if any(part in container["image"] for part in story.operator_images)
        ]
        if operators:
            screen.say(f'Leaving out "{story.title}": Deployment {operators[0]} would act on the staged objects.')
        else:
            yield story


@contextlib.contextmanager
def _removing(site: Site, screen: Screen) -> Iterator[None]:
    try:
        yield
    finally:
        # Removal is bounded, and a second Ctrl-C would leave half of it undone.
        for number in _ENDINGS:
            signal.signal(number, signal.SIG_IGN)
        # The terminal or pipe may be what has gone.
        with contextlib.suppress(OSError, SystemExit):
            screen.heading("Removing the demo's objects")
        if left := site.remove():
            raise DemoError("\n".join([f"these objects, labelled {LABEL}={site.run}, may be left:", *left]))


@contextlib.contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Makes SIGTERM and SIGHUP end the demo as Ctrl-C does, through every `with` and `finally`."""
    previous = {number: signal.signal(number, signal.default_int_handler) for number in _ENDINGS}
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

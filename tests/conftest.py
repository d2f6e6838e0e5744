"""Fixtures that put a test on a real control plane. Their helpers are described in tests/support.

plane         one API server for the whole run: every operator's CRDs, an audit log, no controllers. Do not break it
stage         puts objects, events and logs on `plane`, and removes them after the test
run_daemon    run_daemon(*flags, kubeconfig=..., ready=True, env=...) starts `eventwatch run`, by default on `plane`
audit         eventwatch's requests to `plane` during this test
east          a second API server for the whole run, with an audit log and no CRDs. Its context is east-context
new_plane     new_plane(crds=..., **ControlPlane's options) starts a private one, to break or to configure
new_stage     new_stage(plane) is a stage on such a plane
new_relay     new_relay(plane) is a relay to it
"""

import contextlib
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pytest

from eventwatch.demo import crds as definitions
from eventwatch.demo.controlplane import ControlPlane
from tests.support.audit import Audit
from tests.support.daemon import Daemon
from tests.support.relay import Relay
from tests.support.stage import Stage
from tests.support.world import catalog

pytest_plugins = ["tests.support.scheduling"]

# A shell starts a background job with Ctrl-C ignored, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# readline exports it to pytest's workers, and output would be wrapped there only.
os.environ.pop("COLUMNS", None)


@pytest.fixture(autouse=True)
def _fresh_catalog() -> None:
    catalog.cache_clear()


@pytest.fixture(scope="session")
def plane() -> Iterator[ControlPlane]:
    with ControlPlane(audit=True) as shared:
        definitions.install(shared.api)
        yield shared


@pytest.fixture(scope="session")
def east() -> Iterator[ControlPlane]:
    with ControlPlane(name="east-context", audit=True) as shared:
        yield shared


@pytest.fixture
def cleanup() -> Iterator[contextlib.ExitStack]:
    """One stack for all that a test starts, so that it ends in reverse order whatever the order of the fixtures."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def new_stage(cleanup: contextlib.ExitStack) -> Callable[[ControlPlane], Stage]:
    return lambda plane: cleanup.enter_context(Stage(plane))


@pytest.fixture
def stage(plane: ControlPlane, new_stage: Callable[[ControlPlane], Stage]) -> Stage:
    return new_stage(plane)


@pytest.fixture
def audit(plane: ControlPlane) -> Audit:
    return Audit(plane)


@pytest.fixture
def new_plane(cleanup: contextlib.ExitStack) -> Callable[..., ControlPlane]:
    def start(*, crds: Iterable[str] = definitions.KINDS, **options: Any) -> ControlPlane:
        private = cleanup.enter_context(ControlPlane(**options))
        definitions.install(private.api, crds)
        return private

    return start


@pytest.fixture
def new_relay(cleanup: contextlib.ExitStack) -> Callable[[ControlPlane], Relay]:
    return lambda plane: cleanup.enter_context(Relay(plane.port))


@pytest.fixture
def run_daemon(request: pytest.FixtureRequest, cleanup: contextlib.ExitStack) -> Callable[..., Daemon]:
    def start(*flags: str | Path, **options: Any) -> Daemon:
        # Looked up late, so that a test with a plane of its own does not start the shared one.
        kubeconfig = (
            options.pop("kubeconfig") if "kubeconfig" in options else request.getfixturevalue("plane").kubeconfig
        )
        return cleanup.enter_context(Daemon(kubeconfig, *flags, **options))

    return start

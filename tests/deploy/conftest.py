import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future

import pytest

from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane
from tests.deploy import chart
from tests.deploy.performances import Performance, perform_all
from tests.deploy.pod import Pod
from tests.support.stage import Stage


@pytest.fixture(scope="session")
def home(plane: ControlPlane) -> Iterator[None]:
    """The namespace of install.yaml, which enforces the restricted Pod Security level."""
    with Stage(plane) as stage:
        stage.act(objects=chart.read("namespace.yaml"))
        yield


@pytest.fixture
def install(plane: ControlPlane, home: None, cleanup: contextlib.ExitStack) -> Callable[[Json], Pod]:
    """Installs the chart with these values, until the end of the test."""

    def start(values: Json) -> Pod:
        chart.install(plane, values)
        cleanup.callback(chart.helm, plane, "uninstall", "eventwatch")
        return Pod(plane)

    return start


@pytest.fixture(scope="session")
def performances() -> dict[str, Future[Performance]]:
    return perform_all()

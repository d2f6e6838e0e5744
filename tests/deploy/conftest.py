import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pytest

from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane
from tests.deploy import chart
from tests.deploy.pod import Pod
from tests.support import scenes
from tests.support.audit import Audit, Request
from tests.support.stage import Stage


@dataclass(frozen=True)
class Performance:
    lines: list[Json]
    refused: list[Request]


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
def perform(plane: ControlPlane, home: None) -> Iterator[Callable[[str], Performance]]:
    """Plays a scene with the chart's arguments and account, only once however many tests ask."""
    releases = {False: "eventwatch-default", True: "eventwatch-logs"}
    for read_logs, release in releases.items():
        chart.install(plane, {"readLogs": read_logs}, release=release)
    played: dict[str, Performance] = {}

    def play(name: str) -> Performance:
        if name not in played:
            scene = scenes.load(name)
            others = [flag for flag in scene.get("args", ()) if flag != "--read-logs"]
            pod = Pod(plane, releases["--read-logs" in scene.get("args", ())])
            audit = Audit(plane)
            with Stage(plane) as stage:
                lines = pod.play(scene | {"args": others}, stage)
            played[name] = Performance(lines, audit.requests(code=403))
        return played[name]

    yield play
    chart.helm(plane, "uninstall", *releases.values())

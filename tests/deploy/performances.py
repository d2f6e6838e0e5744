"""Every scene, played once with the chart's arguments and account: it proves the rights, and yields lines to ship."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from eventwatch.demo import crds
from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane
from tests.deploy import chart, tools
from tests.deploy.pod import Pod
from tests.support import scenes
from tests.support.audit import Audit, Request
from tests.support.stage import Stage

# A scene needs a cluster to itself, and spends most of its time listening.
PLANES = 3
RELEASES = {False: "eventwatch", True: "eventwatch-logs"}


@dataclass(frozen=True)
class Performance:
    lines: list[Json]
    refused: list[Request]


def perform_all() -> dict[str, Future[Performance]]:
    """All are done on return. A scene that does not hold keeps its failure for whoever asks for its result."""
    outcomes: dict[str, Future[Performance]] = {name: Future() for name in scenes.NAMES}
    waiting = deque(outcomes.items())
    tools.helm()  # Installed before the threads would race for it.
    with ThreadPoolExecutor(PLANES) as pool:
        for worker in [pool.submit(_work, waiting) for _ in range(PLANES)]:
            worker.result()
    return outcomes


def _work(waiting: deque[tuple[str, Future[Performance]]]) -> None:
    with ControlPlane(audit=True) as plane:
        crds.install(plane.api)
        chart.kubectl(plane, "apply", "-f", "-", manifests=chart.read("namespace.yaml"))
        for read_logs, release in RELEASES.items():
            chart.install(plane, {"readLogs": read_logs}, release=release)
        while waiting:
            name, outcome = waiting.popleft()
            try:
                outcome.set_result(_perform(plane, scenes.load(name)))
            except AssertionError as failure:
                outcome.set_exception(failure)


def _perform(plane: ControlPlane, scene: Json) -> Performance:
    flags = scene.get("args", [])
    pod, audit = Pod(plane, RELEASES["--read-logs" in flags]), Audit(plane)
    with Stage(plane) as stage:
        lines = pod.play(scene | {"args": [flag for flag in flags if flag != "--read-logs"]}, stage)
    return Performance(lines, audit.requests(code=403))

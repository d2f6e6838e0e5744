"""Sidecars and init containers."""

import pytest

from tests.support.builders import copier as c
from tests.support.builders import kubernetes as k
from tests.support.builders.jobs import POD, pod, started
from tests.support.lines import told
from tests.support.world import World

HOUR = 3600


def test_a_native_sidecar_that_the_kubelet_stops_after_the_work_has_not_failed():
    status = k.exited(0) | {"phase": "Running", "initContainerStatuses": k.exited(143)["containerStatuses"]}
    status["initContainerStatuses"][0]["name"] = "mesh"
    sidecar = [{"name": "mesh", "restartPolicy": "Always"}]
    world = World()
    assert world.act({"objects": [started(), pod(status, POD, initContainers=sidecar)]}) + world.wait(30) == []


@pytest.mark.parametrize(
    ("done", "runs_on", "expected"),
    [("copy", "proxy", 1), ("istio-proxy", "copy", 0), ("prepare", "copy", 0), ("dump", "vault", 1)],
)
def test_a_sidecar_that_outlives_the_work_is_a_stall(done, runs_on, expected):
    status = k.running(900, ready=False)
    status["containerStatuses"] = [
        k.exited(0, age=700)["containerStatuses"][0] | {"name": done},
        k.running(900)["containerStatuses"][0] | {"name": runs_on},
    ]
    containers = [{"name": name, "image": f"example.com/{name}"} for name in (done, runs_on)]
    lines = World().act({"objects": [started(900), pod(status, containers=containers)]})
    assert [runs_on in line["eventMessage"] for line in lines] == [True] * expected


@pytest.mark.parametrize(("image", "expected"), [("cloud-sql-proxy", ["open Stalled"]), ("orders-exporter", [])])
def test_a_sidecar_is_known_by_its_image_too(image, expected):
    status = k.running(900, ready=False)
    status["containerStatuses"][0]["ready"] = True
    status["containerStatuses"] += [k.exited(0, age=700)["containerStatuses"][0] | {"name": "copy"}]
    containers = [{"name": "c", "image": f"example.com/{image}:2.8"}, {"name": "copy"}]
    assert told(World().act({"objects": [started(900), pod(status, containers=containers)]})) == expected


def initializing(state, **more):
    status = k.waiting("PodInitializing")
    return status | {"initContainerStatuses": [{"name": "i", "state": state, **more}]}


def test_the_crash_of_an_init_container_is_over_once_it_has_completed():
    crash, end = ({"terminated": {"exitCode": code, "finishedAt": k.ago(0)}} for code in (1, 0))
    world = World()
    world.act({"objects": [started(), pod(initializing(crash), restartPolicy="OnFailure")]})
    status = initializing(end, restartCount=1, lastState=crash) | k.running()
    world.act({"objects": [pod(status, restartPolicy="OnFailure")]})
    assert told(world.lines) == ["open ContainerFailed", "recovered ContainerFailed"]


def test_an_init_container_does_not_keep_a_short_phase_silent_for_ever():
    world = c.world(c.copy(phase="Preparing"), c.worker(initializing({"running": {"startedAt": k.ago(0)}})))
    assert world.wait(4 * HOUR) == []
    assert told(world.wait(2 * HOUR))[0] == "open Stalled"

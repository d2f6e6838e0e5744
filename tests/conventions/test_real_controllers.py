"""Rollouts and the deletion of a namespace, as the real controller manager carries them out."""

import pytest

from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import poll
from tests.conventions.test_live import install
from tests.support.builders import kubernetes as k
from tests.support.builders.exports import custom
from tests.support.daemon import eventwatch
from tests.support.stage import Stage


@pytest.fixture(scope="module")
def stage():
    with ControlPlane(controllers=True) as plane:
        yield Stage(plane)


def says(stage, words, *args):
    def explain():
        return eventwatch(
            "explain", *args, "--patience", "0", "--kubeconfig", stage.plane.kubeconfig, env={"COLUMNS": ""}
        )

    assert poll(lambda: (answer := explain()).returncode == 1 and words in answer.stdout, 90), explain()


def workload(kind, name, **pod):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "c", "image": "web"}]} | pod}
    return k.obj("apps/v1", kind, name, spec={"replicas": 1, "selector": {"matchLabels": labels}, "template": template})


def test_workloads_that_do_not_roll_out(stage):
    stage.put(k.namespace())
    stage.api.create(workload("Deployment", "web", serviceAccountName="absent"))
    stage.api.create(workload("StatefulSet", "db"))
    says(stage, "absent", "deploy/web", "-n", "shop")
    says(stage, "no nodes available", "sts/db", "-n", "shop")
    waited = eventwatch("wait", "deploy/web", "-n", "shop", "--timeout", "1s", "--kubeconfig", stage.plane.kubeconfig)
    assert waited.returncode == 3


def test_a_namespace_that_a_custom_resource_keeps_terminating(stage):
    install(stage)
    stage.put(k.namespace("old"))
    stage.put(custom(meta={"namespace": "old", "finalizers": ["example.com/clean-up"]}, phase="Completed"))
    stage.api.delete(k.namespace("old"))
    says(stage, "Export old/orders is held by finalizer example.com/clean-up", "ns/old")

"""A kind comes, changes and goes while eventwatch runs; and its objects hold whatever their users put in them."""

import pytest

from eventwatch.cluster.api.timing import Timing
from tests.cluster import gadgets
from tests.cluster.gadgets import DEFINITION, GADGET, gadget
from tests.cluster.rig import eventually, metric, stick, story
from tests.support.daemon import eventwatch
from tests.wait.test_command import Waiting


def test_a_crd_is_installed_changed_removed_and_installed_again(stage, launch, tmp_path):
    daemon = launch(*gadgets.flags(tmp_path), unreachable=Timing.unreachable)
    assert metric(daemon, "watch_up", resource="gadgets.tests.example.com") is None
    gadgets.install(stage)
    stage.put(gadget("first"))
    daemon.wait_for(ownerName="first", eventReason="Jammed")

    changed = GADGET.definition()["spec"]
    changed["versions"][0]["subresources"] = {"status": {}}
    stage.patch(DEFINITION, spec=changed)
    eventually(lambda: metric(daemon, "relists_total", resource="gadgets.tests.example.com"))
    stage.put(gadget("second"))
    daemon.wait_for(ownerName="second")

    stage.api.delete(GADGET.definition())
    daemon.wait_for(resolution="deleted", lines=2)
    eventually(lambda: metric(daemon, "watch_up", resource="gadgets.tests.example.com") is None)
    stage.act(delete=[DEFINITION])
    gadgets.install(stage)
    stage.put(gadget("third"))
    daemon.wait_for(ownerName="third")
    assert story(daemon) == {"first": ["open", "deleted"], "second": ["open", "deleted"], "third": ["open"]}


def serve(stage, *served):
    (template,) = GADGET.definition()["spec"]["versions"]
    versions = [template | {"name": name, "served": name in served, "storage": name == "v1"} for name in ("v1", "v2")]
    stage.patch(DEFINITION, spec={"versions": versions})
    for name in ("v1", "v2"):
        eventually(lambda name=name: stage.api.answers(f"/apis/tests.example.com/{name}/gadgets") == (name in served))


@pytest.mark.parametrize("gap", [False, True], ids=["at once", "after serving none"])
def test_an_owner_is_read_in_the_version_that_is_served_and_is_never_taken_for_deleted(
    gap, stage, launch, cleanup, tmp_path
):
    gadgets.install(stage)
    cleanup.callback(serve, stage, "v1")
    stage.put(gadget("first"))
    flags = gadgets.flags(tmp_path)
    daemon = launch(*flags, **({} if gap else {"unreachable": Timing.unreachable}))
    waiting = Waiting(stage.plane.kubeconfig, "gadget/first", *flags)
    cleanup.callback(waiting.process.communicate)
    cleanup.callback(waiting.process.kill)
    daemon.wait_for(ownerName="first")
    waiting.says("Jammed")
    if gap:
        serve(stage)
        daemon.wait_for(evidenceType="blind", eventMessage="~serves Gadget in no API version, though 1 existed")
    serve(stage, "v2")
    eventually(lambda: "Gadget is read in tests.example.com/v2" in daemon.stderr())
    path = "/apis/tests.example.com/v2/namespaces/shop/gadgets"
    stage.api.request("POST", path, gadget("second") | {"apiVersion": "tests.example.com/v2"})
    cleanup.callback(stage.api.request, "DELETE", f"{path}/second")
    daemon.wait_for(ownerName="second", eventReason="Jammed")
    assert story(daemon)["first"] == ["open"]
    waiting.says("Gadget is read in tests.example.com/v2")
    answer = eventwatch("explain", "-n", "shop", "gadget/first", "--kubeconfig", stage.plane.kubeconfig, *flags)
    assert "Jammed" in answer.stdout, answer.stderr
    assert waiting.process.poll() is None


def test_names_that_nothing_can_have_are_simply_not_found(stage, launch, tmp_path):
    gadgets.install(stage)
    odd = [{"where": "a/b"}, {"where": "%2e"}, {"where": ".."}, {"label": "a,b in (c"}, {"label": "x" * 64}]
    stage.act(objects=[gadget(f"odd-{number}", **spec) for number, spec in enumerate(odd)])
    daemon = launch(*gadgets.flags(tmp_path))
    daemon.wait_for(eventReason="Jammed", lines=len(odd))
    daemon.expect_silence(3)
    assert not daemon.select(evidenceType="blind")


def test_an_object_that_is_nested_absurdly_does_not_end_the_process(stage, launch, tmp_path):
    gadgets.install(stage)
    nested: list = [None]
    for _ in range(700):
        nested = [nested]
    stage.put(gadget("sound"))
    stage.api.request("POST", "/apis/tests.example.com/v1/namespaces/shop/gadgets", gadget("deep", nested=nested))
    stick(stage, "copy")
    daemon = launch(*gadgets.flags(tmp_path), ready=False)
    daemon.wait_for(ownerName="copy")
    eventually(lambda: daemon.select(ownerName="sound") or daemon.select(eventMessage="~cannot be decoded"))
    stage.api.request("DELETE", "/apis/tests.example.com/v1/namespaces/shop/gadgets/deep")
    daemon.wait_for(ownerName="sound")

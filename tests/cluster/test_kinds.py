"""A kind comes, changes and goes while eventwatch runs; and its objects hold whatever their users put in them."""

from eventwatch.cluster.api.timing import Timing
from tests.cluster import gadgets
from tests.cluster.gadgets import DEFINITION, GADGET, gadget
from tests.cluster.rig import eventually, metric, stick, story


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
    daemon.wait_for(ownerName="copy", timeout=60)
    eventually(lambda: daemon.select(ownerName="sound") or daemon.select(eventMessage="~cannot be decoded"))
    stage.api.request("DELETE", "/apis/tests.example.com/v1/namespaces/shop/gadgets/deep")
    daemon.wait_for(ownerName="sound")

"""What `served` adds to a World's objects is what the real API server adds."""

from tests.support import acts, served
from tests.support.builders import kubernetes as k
from tests.support.builders import volsync as v
from tests.support.world import World

HELD = {"finalizers": ["example.com/hold"]}
PODS = [
    k.pod(None, k.running(), "running", restartPolicy=None),
    k.pod(None, k.running(), "slow", meta=HELD, terminationGracePeriodSeconds=90),
    k.pod(None, k.exited(0), "done"),
    k.pod(None, k.exited(1), "held", meta=HELD),
    k.pod(None, None, "unscheduled", nodeName=None),
]
CLONE = {"kind": "PersistentVolumeClaim", "name": "other"}
OTHERS = [
    k.namespace(),
    k.manifest("Node/spare"),
    k.storage_class(default=True),
    k.claim(storageClassName=None, dataSource=CLONE),
    k.job(),
    k.job("wide", spec={"parallelism": 3}),
    k.manifest("Secret/shop/keys", stringData={"password": "hunter2"}),
    k.manifest("Service/shop/web", spec={"ports": [{"port": 80}]}),
    v.source(),
]
ACTS = [
    # Without nulls, which in a new object would remove the default.
    {"objects": [acts.merge_patch({}, entry) for entry in OTHERS + PODS]},
    {"objects": [v.source(copy="Clone")], "terminate": [acts.key_of(pod) for pod in PODS]},
    {"objects": [k.manifest(f"Pod/shop/{name}", metadata={"finalizers": None}) for name in ("slow", "held")]},
]
# These differ from run to run.
OWN = {"uid", "creationTimestamp", "deletionTimestamp"}


def leaves(value, path=()):
    """Lists are left out: the server fills in their items."""
    if isinstance(value, dict):
        for key in value.keys() - OWN:
            yield from leaves(value[key], (*path, key))
    elif not isinstance(value, list):
        yield path, value


def test_defaults_and_deletions_are_those_of_the_api_server(stage):
    world = World()
    for act in ACTS:
        served.stage(world, act)
        stage.act(act)
        for entry in OTHERS + PODS:
            real, virtual = stage.api.get(entry), world.staged.get(acts.key_of(entry))
            assert (real is None) == (virtual is None), acts.key_of(entry)
            if real:
                # The server also counts a deletion as a generation.
                skipped = {"startTime"} | ({"generation"} if "deletionTimestamp" in real["metadata"] else set())
                assert {leaf for leaf in leaves(virtual) if leaf[0][-1] not in skipped} <= set(leaves(real))
    assert [key for key in world.staged if key.startswith("Pod/")] == ["Pod/shop/running", "Pod/shop/slow"]
    assert world.staged["PersistentVolumeClaim/shop/data"]["spec"]["storageClassName"] == "block"
    assert world.staged["ReplicationSource/shop/db"]["metadata"]["generation"] == 2

"""Node: only whether it is Ready. Its heartbeats are not kept, so they wake nobody."""

from collections.abc import Iterator

from msgspec import field

from eventwatch.kinds.rules import NODE, Bearing, Rules, shared_node
from eventwatch.model.evidence import Evidence, Fault, Health, Level, Rank, Wait
from eventwatch.model.objects import Condition, Obj, Slim, condition
from eventwatch.model.view import Reader


class NodeStatus(Slim):
    conditions: list[Condition] = []


class Node(Obj):
    status: NodeStatus = field(default_factory=NodeStatus)


def health(node: Node) -> Health:
    ready = condition(node.status.conditions, "Ready")
    if ready.true or not ready.status:
        # With no time, a healthy Node is past all its events.
        return Health(Level.HEALTHY, "Ready")
    return Health(Level.WAITING, "NotReady", ready.since)


def not_ready(node: Node, _: Reader) -> Iterator[Evidence]:
    if not health(node).ok:
        ready = condition(node.status.conditions, "Ready")
        why = f" ({ready.words.rstrip('.')})" if ready.words else ""
        remedy = "Repair it, or delete the Node if it is gone for good, so that its pods are released."
        message = f"Node {node.metadata.name} is not Ready{why}. {remedy}"
        shared = shared_node(node.metadata.name)
        yield Fault("NodeNotReady", message, Wait.PATIENCE, ready.since, rank=Rank.STOPPED, shared=shared)


RULES = Rules(
    NODE,
    Node,
    namespaced=False,
    health=health,
    sources=(not_ready,),
    # Its condition says why it is not Ready. Its Warnings are mostly advice from when the kubelet started.
    bearing=lambda *_: Bearing.PASSED,
    details=lambda node: {"nodeName": node.metadata.name},
)

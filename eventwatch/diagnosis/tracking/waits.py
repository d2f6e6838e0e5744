"""A wait is judged at its deepest link: which awaited objects is someone at work on, and which hold things up?"""

from eventwatch.diagnosis.observation import AwaitedObject, walk
from eventwatch.diagnosis.state import OperationState, OwnersFinding, Peers
from eventwatch.diagnosis.tracking.timers import Timers
from eventwatch.kinds.claim import waits_for_consumer
from eventwatch.model.evidence import Level, Place


def _work(place: Place) -> tuple[str, str, int]:
    return place.slot, place.task, place.depth


class Waits:
    def __init__(self, tree: list[AwaitedObject], peers: Peers, timers: Timers) -> None:
        self._peers = peers
        self._timers = timers
        self._working: dict[AwaitedObject, bool] = {}
        self.by_uid = {node.place.uid: node for node in walk(tree) if node.obj}
        self.working = frozenset(uid for uid, node in self.by_uid.items() if self.is_working(node))
        self._taken_up = {_work(self.by_uid[uid].place) for uid in self.working}
        self.blockers = list(dict.fromkeys(blocker for root in tree for blocker in self._blockers(root)))
        """The deepest objects that wait, and that nobody is at work on."""

    @property
    def gets_on(self) -> bool:
        """All that the operation waits for is being worked on."""
        return bool(self.working) and not self.blockers

    def is_taken_up(self, place: Place) -> bool:
        """Someone is at work on another attempt at the same thing."""
        return _work(place) in self._taken_up

    def cause_below(self, node: AwaitedObject) -> OwnersFinding | None:
        """What holds up an awaited object that is an owner itself, or made it fail."""
        peer = self._peers.get(node.place.uid) if node.delegated else None
        return peer.cause if peer and peer.state is not OperationState.IDLE else None

    def is_working(self, node: AwaitedObject) -> bool:
        if node not in self._working:
            self._working[node] = self._works(node)
        return self._working[node]

    def _works(self, node: AwaitedObject) -> bool:
        if node.gone or node.lookup.to_go or node.health.level is Level.FAILED:
            return False
        if node.delegated:
            peer = self._peers.get(node.place.uid)
            return bool(peer and peer.gets_on)
        if node.activity and not self._timers.reached(node.activity.until):
            return True
        unfinished = [need for need in node.needs if self.is_working(need) or self._holds_up(need)]
        return bool(unfinished) and all(map(self.is_working, unfinished))

    def _holds_up(self, node: AwaitedObject) -> bool:
        if node.gone or node.health.level is not Level.WAITING:
            return False
        return not (node.obj and waits_for_consumer(node.obj, [need.obj for need in node.needs]))

    def _blockers(self, node: AwaitedObject) -> list[AwaitedObject]:
        if node.gone or node.delegated or self.is_working(node):
            return []
        if node.lookup.to_go:
            return [node]
        below = [blocker for need in node.needs for blocker in self._blockers(need)]
        if below or any(need.delegated and not need.health.ok for need in node.needs):
            return below
        return [node] if self._holds_up(node) or node.health.work_ended else []

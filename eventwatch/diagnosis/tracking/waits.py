"""A wait is judged at its deepest link: which awaited objects is someone at work on, and which hold things up?"""

from functools import cached_property

from msgspec.structs import replace

from eventwatch.diagnosis.observation import AwaitedObject, Successes, walk
from eventwatch.diagnosis.state import OperationState, OwnersFinding, Peers
from eventwatch.kinds.claim import waits_for_consumer
from eventwatch.model.evidence import Level, Place


class Waits:
    def __init__(self, tree: list[AwaitedObject], peers: Peers, now: float) -> None:
        self._peers = peers
        self._now = now
        self._working: dict[AwaitedObject, bool] = {}
        self.by_uid = {node.place.uid: node for node in walk(tree) if node.obj}
        self.working = frozenset(uid for uid, node in self.by_uid.items() if self.is_working(node))
        self.blockers = list(dict.fromkeys(blocker for root in tree for blocker in self._blockers(root)))
        """The deepest objects that wait, and that nobody is at work on."""

    @property
    def is_progressing(self) -> bool:
        """All that the operation waits for is being worked on."""
        return bool(self.working) and not self.blockers

    @cached_property
    def successes(self) -> Successes:
        return Successes(self.by_uid.values())

    @cached_property
    def _by_work(self) -> dict[tuple[str, str], list[AwaitedObject]]:
        found: dict[tuple[str, str], list[AwaitedObject]] = {}
        for node in self.by_uid.values():
            found.setdefault((node.place.dedup_key, node.place.completion_index), []).append(node)
        return found

    def attempts_at(self, place: Place) -> list[AwaitedObject]:
        """The objects that do the same work as the one at that place."""
        return self._by_work.get((place.dedup_key, place.completion_index), [])

    def is_taken_up(self, place: Place) -> bool:
        """Someone is at work on another attempt at the same thing."""
        return any(n.place.uid in self.working and n.place.depth == place.depth for n in self.attempts_at(place))

    def cause_below(self, node: AwaitedObject) -> OwnersFinding | None:
        """What holds up an awaited object that is an owner itself, or made it fail."""
        peer = self._peers.get(node.place.uid) if node.delegated else None
        if not (peer and peer.cause) or peer.state is OperationState.IDLE:
            return None
        # Whatever the other owner's own parts are, to this one it is all the part that it works for.
        finding = peer.cause.finding
        return peer.cause._replace(finding=replace(finding, place=replace(finding.place, part=node.place.part)))

    def causes_below(self) -> list[OwnersFinding]:
        """Those of the owners that have failed come first."""
        failed = {uid for uid, peer in self._peers.items() if peer and peer.state is OperationState.FAILED}
        owners = sorted((n for n in self.by_uid.values() if n.delegated), key=lambda n: n.place.uid not in failed)
        return [cause for node in owners if (cause := self.cause_below(node))]

    def is_working(self, node: AwaitedObject) -> bool:
        if node not in self._working:
            self._working[node] = self._works(node)
        return self._working[node]

    def _works(self, node: AwaitedObject) -> bool:
        if node.gone or node.lookup.to_go or node.health.level is Level.FAILED:
            return False
        if node.delegated:
            peer = self._peers.get(node.place.uid)
            return bool(peer and peer.is_progressing)
        if node.activity and self._now < node.activity.until:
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

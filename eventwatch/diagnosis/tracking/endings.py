"""What becomes of a finding whose evidence is no longer there. Not seeing it is not the same as its being over."""

from collections.abc import Collection

from eventwatch.diagnosis.observation import AwaitedObject, Observation, Successes
from eventwatch.diagnosis.tracking.lifecycle import Over, Unsure
from eventwatch.diagnosis.tracking.moment import Moment
from eventwatch.kinds.pod import Pod
from eventwatch.kinds.pod_evidence import crashes
from eventwatch.model.evidence import Finding, Level, Place, Resolution


class Endings:
    def __init__(self, moment: Moment, troubled: Collection[str]) -> None:
        """`troubled` has the uids of the objects that have an open finding."""
        self._moment = moment
        self._troubled = troubled
        self._successes = Successes(moment.waits.by_uid.values())
        self._by_slot: dict[str, list[AwaitedObject]] = {}
        for node in moment.waits.by_uid.values():
            self._by_slot.setdefault(node.place.slot, []).append(node)
        self.to_look_at: list[Place] = []
        """The objects whose fate has to be observed."""

    def of(self, finding: Finding) -> Over | Unsure:
        moment, place, evidence = self._moment, finding.place, finding.evidence
        if moment.observation.unreadable_sources.intersection(place.sources):
            return Unsure()
        if evidence.type == "stall":
            return Over("movedOn") if moment.moved else Over("recovered", rests_on_absence=True)
        if _operator_is_still_down(moment.observation, place):
            return Over("movedOn")
        if self._successes.overcome(evidence, place) or (evidence.attempt and self._got_past(place)):
            return Over("recovered")
        if evidence.attempt and self._is_taken_over(finding):
            return Over("recovered")
        if evidence.attempt and (not place.root or place.root in moment.observation.awaited):
            return Unsure()
        if place.root:
            return self._of_awaited(finding)
        # The profile's own rule, or the owner's event, has stopped holding.
        if moment.moved:
            return Over("movedOn" if place.uid and evidence.type == "event" else "recovered")
        return Over("recovered", rests_on_absence=place.depth > 0)

    def _got_past(self, place: Place) -> bool:
        """The pod runs, and the container that failed in it, an init container or a sidecar, has done its part."""
        node = self._moment.waits.by_uid.get(place.uid)
        if not (node and isinstance(node.obj, Pod)) or node.gone or node.obj.metadata.deletion_timestamp:
            return False
        return node.health.ok and any(c.restart_count for c in node.obj.containers) and not crashes(node.obj)

    def _is_taken_over(self, finding: Finding) -> bool:
        """Its pod was disrupted, which is the only attempt that has a wait, and another runs in its place."""
        place, evidence = finding.place, finding.evidence
        if node := self._moment.waits.by_uid.get(place.uid):
            # An eviction that was announced may also be given up.
            return node.replaced or (bool(evidence.wait) and node.health.ok and not node.gone)
        others = (n for n in self._by_slot.get(place.slot, ()) if isinstance(n.obj, Pod) and n.place.task == place.task)
        return bool(evidence.wait) and any(
            other.health.ok and (other.health.since or 0) >= (evidence.observed or 0) for other in others
        )

    def _of_awaited(self, finding: Finding) -> Over | Unsure:
        moment, place = self._moment, finding.place
        present = [node for node in self._by_slot.get(place.slot, ()) if not node.gone]
        itself = next((node for node in present if node.place.uid == place.uid), None)
        if itself and itself.obj:
            if itself.health.ok:
                return Over("recovered")
            return Over("deleted" if itself.obj.metadata.deletion_timestamp else "recovered", rests_on_absence=True)
        if successors := [n for n in present if n.place.ref.kind == place.ref.kind and n.place.task == place.task]:
            if any(node.health.ok for node in successors):
                return Over("recovered")
            # Its successor has yet to get as far as it did, or to fail in a way of its own.
            waiting = {node.place.uid for node in successors if node.health.level is Level.WAITING}
            if waiting and not waiting.intersection(self._troubled):
                return Unsure()
        self.to_look_at.append(place)
        if not (resolution := _fate(moment.observation, finding)):
            return Unsure()
        return Over(
            resolution, rests_on_absence=not (resolution == "recovered" or (resolution == "movedOn" and moment.moved))
        )


def _operator_is_still_down(observation: Observation, place: Place) -> bool:
    return any(item.place.slot == place.slot and item.evidence.observed is None for item in observation.operator)


def _fate(observation: Observation, finding: Finding) -> Resolution | None:
    fate = observation.fates.get(finding.place.uid)
    return "recovered" if fate and finding.evidence.attempt else fate


def needs_a_last_look(observation: Observation, finding: Finding) -> bool:
    place = finding.place
    return bool(place.root) and place.uid != observation.owner.uid and finding.evidence.type != "stall"


def at_the_end(observation: Observation, finding: Finding) -> Resolution:
    """The operation is over, so nothing is waited for any longer."""
    if observation.outcome == "canceled" or finding.evidence.type == "stall":
        return "movedOn"
    if _operator_is_still_down(observation, finding.place):
        return "movedOn"
    return (_fate(observation, finding) or "movedOn") if needs_a_last_look(observation, finding) else "recovered"

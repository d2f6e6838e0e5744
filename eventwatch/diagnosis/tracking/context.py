"""What the steps of `track` share during one diagnosis, and what the step for a running or failed operation gives."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from eventwatch.diagnosis.identity import identify
from eventwatch.diagnosis.observation import Observation
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Diagnosis, FailedRun, History, OperationState, OwnersFinding, Peers, Phase
from eventwatch.diagnosis.tracking.lifecycle import TrackedFinding
from eventwatch.diagnosis.tracking.timers import Timers
from eventwatch.diagnosis.tracking.waits import Waits
from eventwatch.model.evidence import Evidence, Finding, Place, Timing


class TrackContext(NamedTuple):
    observation: Observation
    history: History
    """Of this operation, up to the last diagnosis."""
    settings: Settings
    timing: Timing
    timers: Timers
    peers: Peers
    waits: Waits
    phase: Phase | None
    phase_changed: bool
    moved_at: float | None
    """When its work, or any below it, was last seen to move."""
    failed_run: FailedRun | None

    @property
    def now(self) -> float:
        return self.timing.now

    @property
    def began(self) -> float:
        return self.observation.began or self.now

    def identify(self, evidence: Evidence, place: Place) -> str:
        return identify(self.observation.owner.uid, self.history.run, evidence, place)

    def is_open(self, id_: str) -> bool:
        before = self.history.findings.get(id_)
        return bool(before and before.is_open)

    def first_seen(self, id_: str) -> float:
        before = self.history.findings.get(id_)
        return before.seen if before else self.now

    def related(self, role: str) -> list[Diagnosis]:
        uids = (each.obj.metadata.uid for each in self.observation.related if each.role == role)
        return [peer for uid in uids if (peer := self.peers.get(uid))]

    @property
    def stuck_child(self) -> OwnersFinding | None:
        """The cause of the first awaited owner that is under way and has one."""
        active = (peer for peer in self.related("child") if peer.state is OperationState.ACTIVE)
        return next((peer.cause for peer in active if peer.cause), None)

    @property
    def is_measured(self) -> bool:
        """It, or an owner below it, shows how much work is done, and has some left."""
        return self.observation.shows_progress or any(peer.measured for peer in self.related("child"))

    @property
    def awaits_peers(self) -> bool:
        """The diagnosis of an owner that might explain this one is still to come."""
        uids = (each.obj.metadata.uid for each in self.observation.related if each.role != "schedule")
        return any(uid in self.peers and not self.peers[uid] for uid in uids)


class Step(NamedTuple):
    state: OperationState
    tracked: dict[str, TrackedFinding]
    """Every finding as `advance` has left it."""
    findings: list[Finding]
    """Those that are open, or that the operation has failed of, with their causes linked."""
    cause: OwnersFinding | None = None
    deadlines: Sequence[float] = ()
    """The times at which this step would come out otherwise, besides those of `tracked`."""
    stalled: bool = False
    failure_evidence: Mapping[str, Finding] = {}

"""What the parts of `track` share during one diagnosis."""

from typing import NamedTuple

from eventwatch.diagnosis.identity import identify
from eventwatch.diagnosis.observation import Observation
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Diagnosis, History, Peers, Phase
from eventwatch.diagnosis.tracking.timers import Timers
from eventwatch.diagnosis.tracking.waits import Waits
from eventwatch.model.evidence import Evidence, Place


class Moment(NamedTuple):
    observation: Observation
    history: History
    """Of this operation, up to the last diagnosis."""
    settings: Settings
    timers: Timers
    peers: Peers
    waits: Waits
    phase: Phase | None
    phase_seen: float
    moved: bool
    """The phase has just changed."""

    @property
    def now(self) -> float:
        return self.timers.now

    @property
    def began(self) -> float:
        return self.observation.began or self.now

    @property
    def failed(self) -> bool:
        return self.observation.state == "failed"

    def identify(self, evidence: Evidence, place: Place) -> str:
        return identify(self.observation.owner.uid, self.history.run, evidence, place)

    def related(self, role: str) -> list[Diagnosis]:
        uids = (each.obj.metadata.uid for each in self.observation.related if each.role == role)
        return [peer for uid in uids if (peer := self.peers.get(uid))]

    @property
    def awaits_peers(self) -> bool:
        """The diagnosis of an owner that might explain this one is still to come."""
        uids = (each.obj.metadata.uid for each in self.observation.related if each.role != "schedule")
        return any(uid in self.peers and not self.peers[uid] for uid in uids)

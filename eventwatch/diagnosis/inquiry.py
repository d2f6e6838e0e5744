"""The working state of one diagnosis: what it has dated, when to look again, and what it could not find out."""

from collections.abc import Hashable
from types import TracebackType

from eventwatch.diagnosis.lookups import Lookups
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Memory
from eventwatch.model.evidence import Place
from eventwatch.model.objects import LOCAL, Cluster, Obj
from eventwatch.model.times import parse_time
from eventwatch.model.view import NotKnown, Unknown, View
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.expressions import ExpressionError


class Inquiry:
    def __init__(
        self, owner: Obj, profile: OwnerProfile, view: View, memory: Memory, now: float, settings: Settings
    ) -> None:
        self.owner = owner
        self.profile = profile
        self.spec = profile.spec
        self.view = view
        self.memory = memory
        self.now = now
        self.settings = settings
        self.lookups = Lookups(owner, profile, view, now, settings)
        self.scope = self.lookups.scope
        self.place = Place(owner.ref(LOCAL), owner.metadata.uid, owner.kind)
        self.stated_start: float | None = None
        self.start = parse_time(owner.metadata.creation_timestamp) or now
        self.phase_since: float | None = None
        self.failed = False
        self.seen: dict[Hashable, float] = {}
        self.wake_at: float | None = None
        self.gaps: set[Hashable] = set()
        self.loading = False
        self.loading_clusters: set[Cluster] = set()
        self.errors: list[str] = []

    def source(self, key: Hashable) -> "_Source":
        """A block that may be unable to answer. If so it is skipped, and what it found last time stands."""
        return _Source(self, key)

    def first_seen(self, key: Hashable, *, at_start_up: float | None = None) -> float:
        """Since when something has been so without a break, as far as eventwatch can tell."""
        if key not in self.seen:
            fresh = self.now if self.memory.settled else min(self.now, at_start_up or self.start)
            self.seen[key] = self.memory.seen.get(key, fresh)
        return self.seen[key]

    def reached(self, time: float) -> bool:
        """Whether that time has come; if not, there will be another diagnosis then."""
        if time > self.now and (self.wake_at is None or time < self.wake_at):
            self.wake_at = time
        return time <= self.now

    def lasted(self, key: Hashable, seconds: float) -> bool:
        """Whether eventwatch itself has seen something be so for that long."""
        return self.reached(self.first_seen(key, at_start_up=self.now) + seconds)


class _Source:
    __slots__ = ("_inquiry", "_key")

    def __init__(self, inquiry: Inquiry, key: Hashable) -> None:
        self._inquiry = inquiry
        self._key = key

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> bool:
        inquiry = self._inquiry
        if isinstance(error, ExpressionError):
            inquiry.errors.append(str(error))
        elif not isinstance(error, NotKnown):
            return False
        elif error.why is Unknown.LOADING:
            inquiry.loading = True
            if error.cluster:
                inquiry.loading_clusters.add(error.cluster)
        inquiry.gaps.add(self._key)
        return True

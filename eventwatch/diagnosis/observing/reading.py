"""One observation in the making: what its parts read from, and where they note what could not be read."""

from collections.abc import Hashable, Iterable
from types import TracebackType

from msgspec.structs import replace

from eventwatch.diagnosis.observation import Observation, PlacedEvidence, Request
from eventwatch.diagnosis.observing.lookups import Lookups
from eventwatch.diagnosis.settings import Settings
from eventwatch.model.evidence import Evidence, Note, Place, Rank, Wait
from eventwatch.model.objects import LOCAL, Obj
from eventwatch.model.times import parse_time
from eventwatch.model.view import NotKnown, Unknown, View
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.expressions import ExpressionError


class Reading:
    def __init__(self, owner: Obj, profile: OwnerProfile, view: View, settings: Settings, request: Request) -> None:
        self.owner = owner
        self.profile = profile
        self.spec = profile.spec
        self.view = view
        self.settings = settings
        self.lookups = Lookups(owner, profile, view, settings, request.now)
        self.variables = self.lookups.variables
        self.place = Place(owner.ref(LOCAL), owner.metadata.uid, owner.kind)
        created = parse_time(owner.metadata.creation_timestamp)
        self.result = Observation(owner=self.place, profile=profile, created=created, request=request)

    def __enter__(self) -> "Reading":
        return self

    def __exit__(self, *_: object) -> None:
        self.variables.close()

    @property
    def failed(self) -> bool:
        return self.result.state == "failed"

    @property
    def start(self) -> float:
        return self.result.start or 0

    def source(self, key: Hashable, *, optional: bool = False) -> "_Attempt":
        """A block that may be unable to answer. If so it is skipped, and what it found last time stands."""
        return _Attempt(self.result, key, optional)

    def note(self, evidence: Evidence, place: Place, why: str) -> None:
        self.result.notes.append(Note(evidence, place, why))

    def read_state(self) -> None:
        variables, spec, result = self.variables, self.spec, self.result
        with self.source("state"):
            variables.test(spec.select)
            result.start = variables.time(spec.start)
            if (partial := variables.test(spec.partial)) or variables.test(spec.failed):
                result.end = variables.time(spec.end)
                result.state, result.outcome = "failed", "partial" if partial else "failed"
                self.lookups.last_chance = True
            else:
                result.state = "active" if variables.test(spec.active) else "idle"
        if result.state == "idle":
            with self.source("outcome"):
                result.outcome = "canceled" if variables.test(spec.canceled) else "succeeded"
                result.end = variables.time(spec.end)


def placed(place: Place, source: Hashable, found: Iterable[Evidence], *, quiet: bool = False) -> list[PlacedEvidence]:
    result = []
    for each in found:
        # What takes as long as a stall to count says no more than a stall does.
        ranked = replace(each, rank=Rank.WAITING) if each.wait is Wait.STALL else each
        result.append(PlacedEvidence(ranked, replace(place, sources=(*place.sources, source)), quiet))
    return result


class _Attempt:
    __slots__ = ("_key", "_optional", "_result")

    def __init__(self, result: Observation, key: Hashable, optional: bool) -> None:
        self._result = result
        self._key = key
        self._optional = optional

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> bool:
        if error is None:
            return False
        if isinstance(error, ExpressionError):
            self._result.errors.append(str(error))
        elif not isinstance(error, NotKnown):
            return False
        elif error.why is Unknown.LOADING:
            self._result.loading.add(error.cluster)
        elif self._optional:
            return True
        self._result.unreadable_sources.add(self._key)
        return True

"""Reads one run, and says what it did for each claim."""

import math
from collections.abc import Iterable
from functools import cached_property

from eventwatch.coverage.model import ClaimRun, Result, Run
from eventwatch.diagnosis.observing.reading import Reading
from eventwatch.kinds.storage import Claim
from eventwatch.model.objects import Obj
from eventwatch.model.text import listing
from eventwatch.model.times import parse_time
from eventwatch.model.view import NotKnown, Unknown
from eventwatch.profiles import data
from eventwatch.profiles.data import ClaimName, Claims, Copy
from eventwatch.profiles.schema import Data

_WORST_FIRST = ("failed", "running", "empty", "copied")
_READS = {"pods": "pods", "volume": "PersistentVolume", "namespace": "namespace"}


def created(obj: Obj) -> float:
    return parse_time(obj.metadata.creation_timestamp) or 0


def could_not_read(lacking: Iterable[str]) -> str:
    return f"The claim's {listing([_READS[part] for part in lacking])} could not be read."


class RunReader:
    """`reading` is of the owner whose `data` describes the run: the run itself, or else its schedule."""

    def __init__(self, run: Run, reading: Reading, spec: Data, claims: Claims, *, own_copies: bool = True) -> None:
        self._variables = reading.variables
        self._view = reading.view
        self._spec = spec
        self._claims = claims
        self._scope = data.data_scope(spec, reading.variables, reading.owner.metadata.namespace)
        self._copies: dict[ClaimName | str, list[Copy]] = {}
        self._copies_unreadable = False
        if own_copies:
            self._read_copies(reading.owner.metadata.namespace, run.outcome == "succeeded")
        self._has_unnamed = any(isinstance(key, str) for key in self._copies)
        workers = frozenset(copy.uid for found in self._copies.values() for copy in found)
        self.run = run._replace(expires=reading.variables.time(spec.expires), workers=workers)

    def _read_copies(self, home: str, succeeded: bool) -> None:
        loading, wanted = None, self._claims.within(self._scope).keys() if succeeded and self._spec.copies else None
        # All are asked before any is missed, so that the answers load together.
        for source in self._spec.copies:
            try:
                for copy in data.copies(source, self._variables):
                    name = ClaimName.parse(copy.claim, home)
                    self._copies.setdefault(name if name.name else copy.claim_uid or copy.pod_volume, []).append(copy)
            except NotKnown as unknown:
                self._copies_unreadable = True
                loading = unknown if unknown.why is Unknown.LOADING else loading
            if wanted is not None and wanted <= self._copies.keys():
                return  # A run that succeeded has no failed copy to add.
        if loading:
            raise loading

    def shown(self, name: ClaimName, claim: Claim) -> ClaimRun | None:
        """What the run's copies say of the claim, if any names it."""
        run, found = self.run, self._copies_of(name, claim)
        if not found:
            return None
        workers = tuple(copy.uid for copy in found)
        # Each worker has to be done: a snapshot that is ready is no backup while its upload fails.
        worst = min(found, key=lambda copy: _WORST_FIRST.index(copy.result))
        result, message = worst.result, worst.message
        if result == "failed":
            return ClaimRun(run, Result.FAILED, message, workers)
        if not run.outcome:
            return ClaimRun(run, Result.RUNNING, "", workers)
        if run.outcome == "failed" or (result == "running" and run.outcome == "partial"):
            return ClaimRun(run, Result.FAILED, message if result == "running" else "", workers)
        if result == "copied":
            return ClaimRun(run, Result.COPIED, "", workers)
        return ClaimRun(run, Result.UNVERIFIED, message or "Its copy of the claim is empty or unfinished.", workers)

    def _copies_of(self, name: ClaimName, claim: Claim) -> list[Copy]:
        uid, found = claim.metadata.uid, self._copies.get(name, [])
        if self._has_unnamed:
            pods = self._claims.item(claim, self._spec.reads)[0].get("pods", ())
            keys = [uid, *(f"{name.namespace}/{pod['metadata']['name']}/{pod['volume']}" for pod in pods)]
            found = [*found, *(copy for key in keys if key for copy in self._copies.get(key, ()))]
        if not found or (self.run.end and created(claim) > self.run.end):
            return []
        # A claim that was deleted and made again has none of its namesake's data.
        return [copy for copy in found if not (copy.claim_uid and uid) or copy.claim_uid == uid]

    def inferred(self, name: ClaimName, claim: Claim) -> ClaimRun | None:
        """For a claim that no copy names. None if the run does not take it."""
        run, spec, variables = self.run, self._spec, self._variables
        # A run waits for a claim that it names, and lists the others as it begins.
        latest = run.start if name not in self._scope.claims else run.time if run.outcome else math.inf
        if created(claim) > latest or not self._scope.includes(name):
            return None
        item, lacking = self._claims.item(claim, spec.reads)
        given = {"item": item}
        if variables.text(spec.skips, given):
            return None
        if not run.outcome:
            return ClaimRun(run, Result.RUNNING)
        if run.outcome == "failed":
            return ClaimRun(run, Result.FAILED)
        # A count shows that the claim was copied whatever else has failed. A mere outcome does not.
        counted = spec.copied_count != "" and self._count_suffices
        clean = run.outcome == "succeeded" or self._only_copies_failed
        if (counted or (clean and spec.copied_count == "")) and not lacking and variables.test(spec.copied, given):
            return ClaimRun(run, Result.COPIED)
        if self._copies_unreadable:
            return ClaimRun(run, Result.UNKNOWN, "The objects that would show what it copied could not be read.")
        if not clean:
            return ClaimRun(run, Result.FAILED)
        if lacking:
            return ClaimRun(run, Result.UNKNOWN, could_not_read(lacking))
        return ClaimRun(run, Result.UNVERIFIED, variables.text(spec.unverified, given))

    @cached_property
    def _only_copies_failed(self) -> bool:
        try:
            return self._variables.test(self._spec.only_copies_failed)
        except NotKnown:
            return False

    @cached_property
    def _count_suffices(self) -> bool:
        """The run counts at least as many copies as there are claims that it should have copied that way."""
        spec, variables, scope = self._spec, self._variables, self._scope
        count = variables.value(spec.copied_count)
        if not isinstance(count, int) or count < 1:
            return False
        claims = self._claims.widened_to(scope)
        if claims.unknown:
            return False
        for claim in claims.within(scope).values():
            if created(claim) <= self.run.start:
                given = {"item": claims.item(claim, spec.reads)[0]}
                count -= not variables.text(spec.skips, given) and variables.test(spec.copied, given)
        return count >= 0

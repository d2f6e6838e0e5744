"""Finds the protectors of some namespaces' claims, and what their runs did for each claim. It has no clock."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from eventwatch.coverage.model import SHOWN_RUNS, Protection, Protector, Result, Run
from eventwatch.coverage.runs import RunReader, could_not_read, created
from eventwatch.diagnosis.observation import Request
from eventwatch.diagnosis.observing.reading import Reading
from eventwatch.diagnosis.observing.recurrence import recurrence
from eventwatch.diagnosis.settings import Settings
from eventwatch.kinds.storage import Claim
from eventwatch.model.objects import LOCAL, Kind, Obj
from eventwatch.model.view import NotKnown, Query, Unknown, View
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.data import ClaimName, Claims, data_scope
from eventwatch.profiles.expressions import ExpressionError
from eventwatch.profiles.schema import ClaimSelector, Data

NO_BACKUP = "eventwatch/no-backup"
_MOST_LOADING = 30
"""After this many protectors have waited for a list, the others would only ask for the same."""


@dataclass
class Inventory:
    claims: list[Claim] = field(default_factory=list)
    protections: dict[ClaimName, list[Protection]] = field(default_factory=dict)
    exempt: dict[ClaimName, str] = field(default_factory=dict)
    unreadable: list[str] = field(default_factory=list)
    """Each names protectors that could not be read, and may cover any claim."""
    errors: list[str] = field(default_factory=list)
    lacks_claims: bool = False


def collect(view: View, namespaces: Sequence[str], settings: Settings, absent: Collection[Kind] = ()) -> Inventory:
    """`absent` kinds are not installed. While anything is loading, the result is not to be used."""
    collector = _Collector(view, namespaces, settings)
    with contextlib.suppress(NotKnown):
        collector.collect(absent)
    return collector.inventory


class _Collector:
    def __init__(self, view: View, namespaces: Sequence[str], settings: Settings) -> None:
        self._view = view
        self._namespaces = namespaces
        self._settings = settings
        self._claims = Claims(view, namespaces)
        self._loading = int(self._claims.unknown is Unknown.LOADING)
        self._scheduled: set[str] = set()
        """The uids of the runs that belong to a schedule."""
        self._named: set[ClaimName] = set()
        """The claims that a protector names, and does not merely take with their namespace."""
        self._partly_read: dict[str, str] = {}
        """By profile, a kind of its protectors that could not be listed."""
        self.inventory = Inventory(list(self._claims), lacks_claims=bool(self._claims.unknown))

    def collect(self, absent: Collection[Kind]) -> None:
        found = [each for profile in self._settings.catalog.owners for each in self._listed(profile, absent)]
        if self._loading:
            return
        for obj, profile, spec in sorted(found, key=lambda each: not each[1].spec.recurring):
            if obj.metadata.uid not in self._scheduled and self._loading < _MOST_LOADING:
                with self._reading(obj, profile) as reading:
                    self._add_protector(reading, spec)
        owners = self._settings.catalog.owners
        temporary = [(p.name, each) for p in owners if p.spec.data for each in p.spec.data.temporary_claims]
        for claim in self.inventory.claims:
            if why := self._exemption(claim, temporary):
                self.inventory.exempt[ClaimName.of(claim)] = why

    def _reading(self, obj: Obj, profile: OwnerProfile) -> Reading:
        return Reading(obj, profile, self._view, self._settings, Request(0))

    def _listed(self, profile: OwnerProfile, absent: Collection[Kind]) -> Iterator[tuple[Obj, OwnerProfile, Data]]:
        if not (spec := profile.spec.data) or spec.backup is False:
            return
        for kind in profile.kinds:
            if kind in absent or (spec.backup_kinds and kind.name not in spec.backup_kinds):
                continue
            query = Query(LOCAL, kind, "", labels=profile.labels)
            for answer in self._answers(query, lies_elsewhere=spec.namespaces != ""):
                if isinstance(answer, Unknown):
                    self._loading += answer is Unknown.LOADING
                    why = self._partly_read[profile.name] = f"The {kind.name}s of {kind.api_version} could not be read."
                    self.inventory.unreadable.append(why)
                else:
                    yield from ((obj, profile, spec) for obj in answer if self._settings.profile_for(obj) is profile)

    def _answers(self, query: Query, *, lies_elsewhere: bool) -> list[Sequence[Obj] | Unknown]:
        """From every namespace or, for a user who may not list them all, from those that were asked about."""
        everywhere = self._view.find(query._replace(optional="" not in self._namespaces))
        if everywhere is not Unknown.UNREADABLE or "" in self._namespaces:
            return [everywhere]
        answers = [self._view.find(query._replace(namespace=n, optional=lies_elsewhere)) for n in self._namespaces]
        if not lies_elsewhere or Unknown.LOADING in answers:
            return answers
        # They are all in the operator's namespace. If that is not among these, the right that is lacking gets named.
        found: list[Sequence[Obj] | Unknown] = [each for each in answers if each and each is not Unknown.UNREADABLE]
        return found or [self._view.find(query)]

    def _add_protector(self, reading: Reading, spec: Data) -> None:
        protector = Protector(reading.owner, reading.profile)
        claims: dict[ClaimName, Claim] | None = None
        try:
            if not reading.variables.test(spec.backup):
                return
            scope = data_scope(spec, reading.variables, reading.owner.metadata.namespace)
            claims = self._claims.within(scope)
            self._named.update(scope.claims)
            runs = reading.lookups.find(reading.spec.runs).objects if reading.spec.runs else []
            self._scheduled.update(run.metadata.uid for run in runs)
            protections = self._protections(reading, spec, claims, runs) if claims else {}
        except (NotKnown, ExpressionError) as error:
            if isinstance(error, ExpressionError):
                why = f"An expression of profile {reading.profile.name} fails on {protector.ref}: {error}"
                self.inventory.errors.append(why)
            else:
                why = f"What {protector.ref} has backed up could not be read."
                self._loading += error.why is Unknown.LOADING
            if claims is None:
                self.inventory.unreadable.append(why)
            protections = {name: Protection(protector, unknown=why) for name in claims or ()}
        for name, protection in protections.items():
            self.inventory.protections.setdefault(name, []).append(protection)

    def _protections(
        self, reading: Reading, spec: Data, claims: dict[ClaimName, Claim], runs: list[Obj]
    ) -> dict[ClaimName, Protection]:
        variables = reading.variables
        past = recurrence(reading) if reading.spec.recurring else None
        last_run = variables.time(reading.spec.schedule.last_run) if reading.spec.schedule else None
        protector = Protector(reading.owner, reading.profile, past, last_run)
        unknown = variables.text(spec.unknown) or self._partly_read.get(reading.profile.name, "")
        protections = {}
        for name, claim in claims.items():
            skipped = variables.text(spec.skips, {"item": self._claims.item(claim, spec.reads)[0]})
            protections[name] = Protection(protector, skipped=skipped, unknown=unknown)
        unfinished, ended = dict(claims), 0
        for reader in self._runs(reading, spec, protector, runs):
            for name, claim in list(unfinished.items()):
                if _add_run(protections[name], reader, name, claim, ended):
                    del unfinished[name]
            ended += bool(reader.run.outcome)
            if not unfinished:
                break
        for name, protection in protections.items():
            if protection.skipped and "pods" in self._claims.item(claims[name], spec.reads)[1]:
                protection.unknown = could_not_read(["pods"])
        if past:
            return protections
        # A backup that was made once is nothing to a claim that it did not take.
        return {name: each for name, each in protections.items() if each.runs or each.skipped}

    def _runs(self, reading: Reading, spec: Data, protector: Protector, objects: list[Obj]) -> Iterator[RunReader]:
        """Newest first."""
        own = _run_of(reading)
        if not protector.recurrence:
            yield from [RunReader(own, reading, spec, self._claims)] if own else []
            return
        with contextlib.ExitStack() as stack:
            found: list[tuple[Run, Reading]] = []
            for obj in objects:
                if profile := self._settings.profile_for(obj, any_labels=True):
                    its = stack.enter_context(self._reading(obj, profile))
                    has_own = profile.spec.data and profile.spec.data.backup is not False
                    found += [(run, its if has_own else reading)] if (run := _run_of(its)) else []
            if own and own.outcome != "succeeded":
                found.append((own, reading))
            found += [(run, reading) for run in _runs_not_kept(reading, protector, [run for run, _ in found])]
            for run, described_by in sorted(found, key=lambda each: (not each[0].outcome, each[0].time), reverse=True):
                # An owner's copies are those of the run that it is busy with.
                own_copies = described_by is not reading or run is own or not (own and not own.outcome)
                yield RunReader(run, described_by, described_by.spec.data or spec, self._claims, own_copies=own_copies)

    def _exemption(self, claim: Claim, temporary: list[tuple[str, ClaimSelector]]) -> str:
        for obj, what in ((claim, "It"), (self._claims.namespace_of(claim), "Its namespace")):
            if obj and (reason := obj.metadata.annotations.get(NO_BACKUP)) is not None and reason != "false":
                return f"{what} has the annotation {NO_BACKUP}{f': {reason}' if reason else '.'}"
        # A claim that a mover has filled can be put to use, and be given a backup of its own.
        if ClaimName.of(claim) in self._named:
            return ""
        profile = next((name for name, selector in temporary if _selects(selector, claim)), None)
        return f"It is a working claim of {profile}." if profile else ""


def _add_run(protection: Protection, reader: RunReader, name: ClaimName, claim: Claim, ended_since: int) -> bool:
    """True once older runs can add nothing."""
    run, entry = reader.run, reader.shown(name, claim)
    # What the newest run did counts for more than what the spec says: the operator may have defaults of its own.
    if not entry and not (protection.skipped and ended_since):
        entry = reader.inferred(name, claim)
    if entry:
        protection.runs.append(entry)
        protection.skipped = protection.skipped if ended_since else ""
    elif run.outcome and not protection.last_ended and created(claim) <= run.start:
        protection.left_out_by = protection.left_out_by or run
    if run.end and run.end < created(claim):
        return True
    copied = protection.skipped or any(each.result is Result.COPIED for each in protection.runs)
    return bool(copied) and ended_since + 1 >= SHOWN_RUNS


def _run_of(reading: Reading) -> Run | None:
    """None if it was canceled, which is neither a backup nor a failure."""
    reading.read_state()
    result = reading.result
    if result.errors:
        raise ExpressionError(result.errors[0])
    if result.unreadable_sources:
        raise NotKnown(Unknown.LOADING if result.loading else Unknown.UNREADABLE)
    if result.outcome == "canceled":
        return None
    return Run(reading.owner, reading.profile, result.began or 0, result.end, result.outcome)


def _runs_not_kept(reading: Reading, protector: Protector, kept: list[Run]) -> Iterator[Run]:
    """The last success and the last failure, where only the protector's own times show them."""
    if reading.spec.last_success == "":
        return
    success, last_run = reading.variables.time(reading.spec.last_success), protector.last_run
    # The operator may count its own partial run as a success.
    succeeded = (run for run in kept if run.outcome == "succeeded" or (run.obj is protector.obj and run.end == success))
    if success and not any(run.time >= success - 1 for run in succeeded):
        took = protector.recurrence.last_duration if protector.recurrence else None
        yield Run(protector.obj, protector.profile, success - (took or 0), success, "succeeded")
    if last_run and last_run > max([success or 0, *(run.start + 1 for run in kept)]):
        yield Run(protector.obj, protector.profile, last_run, None, "failed")


def _selects(selector: ClaimSelector, claim: Claim) -> bool:
    meta = claim.metadata
    labelled = all(key in meta.labels and value in ("*", meta.labels[key]) for key, value in selector.labels.items())
    return labelled and (not selector.owner_kinds or any(o.kind in selector.owner_kinds for o in meta.owner_references))

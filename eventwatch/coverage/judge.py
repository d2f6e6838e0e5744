"""Gives each claim its state."""

from collections.abc import Iterator
from typing import NamedTuple

from eventwatch.coverage.causes import Causes
from eventwatch.coverage.collect import Inventory
from eventwatch.coverage.model import SHOWN_RUNS, ClaimRun, Protection, Protector, Result, Row, State
from eventwatch.coverage.runs import created
from eventwatch.diagnosis.monitor import Monitor
from eventwatch.diagnosis.settings import Settings
from eventwatch.kinds.storage import Claim
from eventwatch.model.objects import Obj
from eventwatch.model.text import clean
from eventwatch.model.times import format_duration, format_time
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.data import ClaimName

_ORDER = {state: index for index, state in enumerate(State)}


class Verdict(NamedTuple):
    """What one protector makes of a claim."""

    state: State
    why: str
    time: float
    """Of the run that it rests on."""
    repeats: bool


class Judge:
    def __init__(self, inventory: Inventory, settings: Settings, now: float) -> None:
        self._inventory = inventory
        self._settings = settings
        self._now = now
        self._missed: dict[tuple[str, float, bool], float | None] = {}

    def to_diagnose(self) -> list[tuple[Obj, OwnerProfile]]:
        """The runs that are under way or have failed, and the schedules that may be overdue. Most need no diagnosis."""
        return list({obj.metadata.uid: (obj, profile) for obj, profile in self._in_doubt()}.values())

    def _in_doubt(self) -> Iterator[tuple[Obj, OwnerProfile]]:
        for protections in self._inventory.protections.values():
            for protection in _deciding(protections):
                last, protector = protection.last_ended, protection.protector
                for each in protection.runs:
                    if not each.run.outcome or (each is last and each.result is Result.FAILED):
                        yield each.run.obj, each.run.profile
                if protector.recurrence and (not protector.recurrence.timetable or self._missed_time(protection)):
                    yield protector.obj, protector.profile

    def rows(self, monitor: Monitor, other_tools: str) -> list[Row]:
        """The monitor has diagnosed all of `to_diagnose`. `other_tools` says which backup tools have no profile."""
        causes, doubt = Causes(monitor), next(iter(self._inventory.unreadable), other_tools)
        rows = [self._row(claim, causes, doubt) for claim in self._inventory.claims]
        return sorted(rows, key=lambda row: (_ORDER[row.state], row.claim))

    def _row(self, claim: Claim, causes: Causes, doubt: str) -> Row:
        name = ClaimName.of(claim)
        protections = self._inventory.protections.get(name, [])
        runs = sorted((each for p in protections for each in p.runs), key=lambda e: (not e.run.outcome, e.run.time))
        success = next((each.run.time for each in reversed(runs) if each.result is Result.COPIED), None)
        deciding = _deciding(protections)
        if why := self._inventory.exempt.get(name):
            state = State.EXEMPT
        elif deciding:
            state, why = _combined([self._verdict(protection, claim, causes) for protection in deciding])
        elif why := next((each.unknown for each in protections if each.unknown), doubt):
            state = State.UNKNOWN
        else:
            skipping = max(protections, key=lambda each: bool(each.protector.recurrence), default=None)
            left_out = skipping and f"{skipping.protector.ref} leaves it out. {skipping.skipped}"
            state, why = State.UNPROTECTED, left_out or "No backup that eventwatch knows takes it."
        protectors = tuple(each.protector.ref for each in deciding)
        return Row(name, state, why and clean(why), protectors, success, tuple(runs[-SHOWN_RUNS:]))

    def _verdict(self, protection: Protection, claim: Claim, causes: Causes) -> Verdict:
        protector, last = protection.protector, protection.last_ended
        repeats = bool(protector.recurrence)
        for each in protection.runs:
            if not each.run.outcome and (why := _stuck(each, causes)):
                return Verdict(State.FAILING, why, self._now, repeats)
        time = last.run.time if last else 0
        if last and last.result is Result.FAILED:
            return Verdict(State.FAILING, _failure(last, causes), time, repeats)
        if why := self._staleness(protection, claim, causes):
            return Verdict(State.STALE, why, time, repeats)
        if protection.unknown:
            return Verdict(State.UNKNOWN, protection.unknown, time, repeats)
        if not last:
            under_way = protection.runs and f"{protection.runs[0].run.ref} is under way."
            return Verdict(State.PENDING, under_way or f"No run of {protector.ref} has taken it yet.", time, repeats)
        if last.result is Result.UNKNOWN:
            return Verdict(State.UNKNOWN, f"{last.run.ref}: {last.why}", time, repeats)
        if last.result is Result.UNVERIFIED:
            why = f"{last.run.ref} does not show that it copied the claim. {last.why}"
            return Verdict(State.UNVERIFIED, why.strip(), time, repeats)
        return Verdict(State.OK, _caveat(protector), time, repeats)

    def _staleness(self, protection: Protection, claim: Claim, causes: Causes) -> str:
        protector, last, now = protection.protector, protection.last_ended, self._now
        past = protector.recurrence
        if last and last.run.expires and last.run.expires <= now:
            return f"{last.run.ref} expired at {format_time(last.run.expires)}."
        if last and protection.left_out_by:
            return f"{protection.left_out_by.ref} did not take it, and its last backup is {last.run.ref}."
        max_age = past.max_age if past else self._settings.max_age
        if last and max_age and now - last.run.time > max_age:
            age = format_duration(now - last.run.time)
            return f"Its last backup is {age} old, and the maximum age is {format_duration(max_age)}."
        if not past:
            return ""
        made = protector.last_run
        gone = made and made > created(claim) and all(run.start < made - 60 for run in past.runs if not run.outcome)
        if made and gone and not last and not protection.left_out_by and not protection.unknown:
            return f"The backup that {protector.ref} made at {format_time(made)} has expired or was deleted."
        missed = self._missed_time(protection)
        if missed and past.paused:
            return f"{protector.ref} is paused, and has skipped every backup since {format_time(missed)}."
        if (missed or not past.timetable) and (why := causes.of_schedule(protector)):
            return f"{protector.ref}: {why}"
        if missed and last and last.run.obj is protector.obj and last.run.outcome == "partial":
            # It is diagnosed as failed, and so is never Overdue.
            return f"{protector.ref} has made no backup since {format_time(last.run.time)}."
        return ""

    def _missed_time(self, protection: Protection) -> float | None:
        """A scheduled time that has brought this claim no backup. A schedule can be overdue for other claims alone."""
        protector, last = protection.protector, protection.last_ended
        if not (protector.recurrence and (timetable := protector.recurrence.timetable)):
            return None
        since = last.run.start if last else created(protector.obj)
        under_way = not protector.recurrence.paused and any(not each.run.outcome for each in protection.runs)
        key = protector.obj.metadata.uid, since, under_way
        if key not in self._missed:
            due = timetable.after(since)
            # The run that is under way stands for one scheduled time.
            due = timetable.after(due) if due and under_way else due
            self._missed[key] = due if due and due + self._settings.stall_after <= self._now else None
        return self._missed[key]


def _deciding(protections: list[Protection]) -> list[Protection]:
    """Those that take the claim. Of the backups that were made once and have ended, only the newest counts."""
    taking = [each for each in protections if not each.skipped]
    ended = [(last.run.time, each) for each in taking if not each.protector.recurrence and (last := each.last_ended)]
    newest = [max(ended, key=lambda pair: pair[0])[1]] if ended else []
    return [*(each for each in taking if each.protector.recurrence or not each.last_ended), *newest]


def _combined(verdicts: list[Verdict]) -> tuple[State, str]:
    """The newest run decides, but a schedule that keeps the claim backed up makes up for another's lapse."""
    verdicts.sort(key=lambda verdict: (-verdict.time, _ORDER[verdict.state]))
    newest = verdicts[0]
    decisive = next((each for each in verdicts if each.state in (State.OK, State.FAILING)), None)
    if decisive and decisive.state is State.OK and decisive.repeats:
        chosen = decisive
    elif newest.state is State.OK:
        # One backup made by hand does not mend a schedule that makes none.
        chosen = next((each for each in verdicts if each.state in (State.STALE, State.UNKNOWN)), newest)
    else:
        chosen = newest
    if chosen.state is not State.OK:
        return chosen.state, chosen.why
    trouble = next((each.why for each in verdicts if each.repeats and each.state in (State.FAILING, State.STALE)), "")
    scheduled = any(each.repeats for each in verdicts)
    return State.OK, trouble or chosen.why or ("" if scheduled else "No schedule repeats this backup.")


def _stuck(entry: ClaimRun, causes: Causes) -> str:
    own, general = causes.of_run(entry)
    if entry.result is Result.FAILED:
        return f"{entry.run.ref} is failing: {own or entry.why or general or 'its copy of the claim has failed.'}"
    return f"{entry.run.ref} is stuck: {own or general}" if own or general else ""


def _failure(entry: ClaimRun, causes: Causes) -> str:
    run = entry.run
    if run.profile.spec.runs:
        return f"The run that {run.ref} began at {format_time(run.start)} did not succeed, and is not kept."
    own, general = causes.of_run(entry)
    cause = own or entry.why or general
    return f"{run.ref} failed: {cause}" if cause else f"{run.ref} failed."


def _caveat(protector: Protector) -> str:
    return f"{protector.ref} is paused." if protector.recurrence and protector.recurrence.paused else ""

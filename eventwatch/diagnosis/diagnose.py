"""The one function that does the thinking. `run`, `explain` and `webhook` all call it."""

from collections.abc import Mapping

from msgspec.structs import replace

from eventwatch.diagnosis import events
from eventwatch.diagnosis.endings import Outlook, at_the_end, ending
from eventwatch.diagnosis.gather import from_tree, leads, overcome, succeeded
from eventwatch.diagnosis.inquiry import Inquiry
from eventwatch.diagnosis.merging import identify, make_finding, merge
from eventwatch.diagnosis.phases import choose_phase, entry_of
from eventwatch.diagnosis.rules import from_profile
from eventwatch.diagnosis.settings import LAG, WARNING_LIFE, Settings
from eventwatch.diagnosis.stalls import stall
from eventwatch.diagnosis.state import AwaitedObject, Diagnosis, Memory, Operation, OperationState, Phase
from eventwatch.diagnosis.tree import awaited, walk
from eventwatch.model.evidence import Evidence, Finding, Resolution, Wait
from eventwatch.model.objects import Obj
from eventwatch.model.text import clean, cut
from eventwatch.model.view import View
from eventwatch.profiles.compiler import OwnerProfile

_MOST_LOST = 20


def diagnose(
    owner: Obj,
    profile: OwnerProfile,
    view: View,
    memory: Memory,
    now: float,
    settings: Settings,
    *,
    deleted: bool = False,
) -> Diagnosis:
    """`deleted` says that this is the owner's last state."""
    inquiry = Inquiry(owner, profile, view, memory, now, settings)
    try:
        return _Examination(inquiry, deleted).run()
    finally:
        inquiry.scope.close()


class _Examination:
    def __init__(self, inquiry: Inquiry, deleted: bool) -> None:
        self.inquiry = inquiry
        self.deleted = deleted
        self.phase: Phase | None = inquiry.memory.phase
        self.findings: dict[str, Finding] = {}
        self.checks: list[Finding] = []
        self.tree: list[AwaitedObject] = []
        self.awaited: list[str] = []
        self.ended: dict[str, Resolution] = {}
        self.lost = dict(inquiry.memory.lost)

    def run(self) -> Diagnosis:
        inquiry = self.inquiry
        state = self._state()
        before = inquiry.memory
        if self.deleted and state is not OperationState.FAILING:
            self.ended = dict.fromkeys(before.findings, "deleted")
            return self._result(OperationState.DELETED)
        if state is OperationState.UNKNOWN:
            self.findings = dict(before.findings)
            return self._result(before.state)
        if state is OperationState.FAILED:
            return self._result(state)

        self._begin(state)
        self._gather(idle=state is OperationState.IDLE)
        if state is OperationState.FAILING:
            return self._fail()
        self._carry_over()
        if state is OperationState.ACTIVE and self.phase and "phase" not in inquiry.gaps:
            with inquiry.source("stall"):
                self._stall(self.phase)
        return self._result(state)

    def _state(self) -> OperationState:
        inquiry = self.inquiry
        scope, spec = inquiry.scope, inquiry.spec
        with inquiry.source("state"):
            scope.test(spec.select)
            inquiry.stated_start = scope.time(spec.start)
            inquiry.start = inquiry.stated_start or inquiry.start
            if not scope.test(spec.failed):
                return OperationState.ACTIVE if scope.test(spec.active) else OperationState.IDLE
            inquiry.failed = inquiry.lookups.last_chance = True
            known = inquiry.memory.state
            if known is OperationState.UNKNOWN:
                recent = (scope.time(spec.end) or inquiry.start) >= inquiry.now - inquiry.settings.lookback
                return OperationState.FAILING if recent else OperationState.FAILED
            return OperationState.FAILED if known is OperationState.FAILED else OperationState.FAILING
        return OperationState.UNKNOWN

    def _begin(self, state: OperationState) -> None:
        """Ends the last operation, if this is another or none."""
        inquiry = self.inquiry
        before = inquiry.memory
        was_running = before.state in (OperationState.ACTIVE, OperationState.FAILING)
        running = state is not OperationState.IDLE
        run = inquiry.stated_start if inquiry.spec.recurring and running else None
        # A start that is cleared while the owner tidies up does not make a new operation.
        if running == was_running and run in (None, before.run):
            return
        canceled = False
        with inquiry.source("canceled"):
            canceled = bool(before.findings) and inquiry.scope.test(inquiry.spec.canceled)
        self.ended = {id_: at_the_end(inquiry, f, canceled=canceled) for id_, f in before.findings.items() if f.due}
        known = OperationState.UNKNOWN if before.state is OperationState.UNKNOWN else state
        inquiry.memory = Memory(before.settled, known, run, tags=before.tags)
        self.phase, self.lost = None, {}

    def _gather(self, *, idle: bool) -> None:
        inquiry = self.inquiry
        with inquiry.source("phase"):
            self.phase = choose_phase(inquiry, idle=idle)
            inquiry.scope.values["phase"], inquiry.phase_since = self.phase.name, self.phase.since
        found = from_profile(inquiry, idle=idle)
        if self.phase and not idle and "phase" not in inquiry.gaps:
            entry = entry_of(inquiry, self.phase)
            self.awaited = list(dict.fromkeys([*entry.waits_on, *inquiry.spec.waits_on]))
            self.tree = awaited(inquiry, self.awaited)
            found += from_tree(inquiry, self.tree)
            if "owner" not in self.awaited:
                with inquiry.source(key := ("events", inquiry.place.uid)):
                    own = events.of_owner(inquiry, self.phase, long=entry.long)
                    found += leads(replace(inquiry.place, basis=("phase",)), key, own)
        self.findings, self.checks = merge(inquiry, found)

    def _carry_over(self) -> None:
        inquiry = self.inquiry
        before = inquiry.memory
        moved = bool(before.phase and self.phase and before.phase.name != self.phase.name)
        outlook = Outlook(self.tree, self.awaited, dict(self.findings), moved)
        for id_, finding in before.findings.items():
            if id_ in self.findings:
                self._keep_attempt(finding)
                continue
            if not finding.due and not finding.place.root:
                continue
            resolution = ending(inquiry, finding, outlook)
            if resolution is None:
                self.findings[id_] = finding
                continue
            self.ended[id_] = resolution
            if resolution == "deleted":
                self.lost[id_] = inquiry.now, finding
        sound = (
            {node.place.slot for node in walk(self.tree) if node.health.ok and not node.children} if self.lost else ()
        )
        fresh = [
            (id_, (time, finding))
            for id_, (time, finding) in self.lost.items()
            if time > inquiry.now - WARNING_LIFE and id_ not in self.findings and finding.place.slot not in sound
        ]
        self.lost = dict(fresh[-_MOST_LOST:])

    def _keep_attempt(self, before: Finding) -> None:
        """When the newest failed pod is deleted, an older one must not speak in its place."""
        now = self.findings[before.id].evidence
        if before.evidence.attempt and now.attempt and (before.evidence.observed or 0) > (now.observed or 1e18):
            self.findings[before.id] = before

    def _stall(self, phase: Phase) -> None:
        if found := stall(self.inquiry, phase, self.tree, self.findings.values()):
            self.findings[found.id] = found
            self.ended.pop(found.id, None)
            self.inquiry.seen.pop(("over", found.id), None)

    def _fail(self) -> Diagnosis:
        inquiry = self.inquiry
        before = inquiry.memory
        seen_live = before.settled and not self.deleted
        if (seen_live and not inquiry.lasted("failed", LAG)) or (inquiry.loading and not self.deleted):
            # Until then nothing opens or ends; but what shows now is kept, in case it is cleaned up meanwhile.
            self.lost |= {id_: (inquiry.now, finding) for id_, finding in self.findings.items() if finding.due}
            self.findings = dict(before.findings)
            return self._result(OperationState.FAILING)
        successes = succeeded(walk(self.tree))
        present = {node.place.uid for node in walk(self.tree) if not node.gone}
        remembered = {id_: finding for id_, (_, finding) in self.lost.items()} | dict(before.findings)
        causes = {
            id_: replace(finding, due=True)
            for id_, finding in remembered.items()
            if finding.due or (finding.place.root and finding.place.uid not in present and _cause(finding.evidence))
            if not overcome(finding.evidence, finding.place.slot, successes)
        }
        causes |= {id_: finding for id_, finding in self.findings.items() if finding.due}
        self.ended |= {id_: "recovered" for id_ in before.findings if id_ not in causes}
        if not causes:
            why = "eventwatch cannot read all that might" if inquiry.gaps else "neither its status nor its objects"
            message = f"The {inquiry.owner.kind} has failed, and {why} say why."
            evidence = Evidence("status", "OperationFailed", message)
            id_ = identify(inquiry, evidence, inquiry.place)
            causes[id_] = make_finding(id_, evidence, inquiry.place)
        self.findings, self.lost = causes, {}
        return self._result(OperationState.FAILED)

    def _tags(self) -> Mapping[str, str]:
        inquiry = self.inquiry
        with inquiry.source("tags"):
            texts = {name: inquiry.scope.text(template) for name, template in inquiry.spec.tags.items()}
            return {name: cut(clean(text), 253) for name, text in texts.items() if text}
        return inquiry.memory.tags

    def _result(self, state: OperationState) -> Diagnosis:
        inquiry = self.inquiry
        before, place, tags = inquiry.memory, inquiry.place, self._tags()
        conditions = []
        with inquiry.source("conditions"):
            conditions = [
                c for c in inquiry.spec.conditions if inquiry.settings.check_idle and inquiry.scope.test(c.when)
            ]
        if inquiry.lookups.read_again_at:
            inquiry.reached(inquiry.lookups.read_again_at)
        over = state in (OperationState.FAILED, OperationState.DELETED)
        # What could not be looked at has not been seen to stop; what must be seen to last has not been seen at all.
        kept = {key: time for key, time in before.seen.items() if inquiry.gaps and not _momentary(key)}
        memory = Memory(
            before.settled or not inquiry.loading,
            state,
            before.run,
            self.phase,
            tags,
            {} if over else kept | inquiry.seen,
            {} if over else self.findings,
            self.lost,
        )
        return Diagnosis(
            Operation(place.ref, place.uid, inquiry.profile.name, inquiry.profile.logger, self.phase, tags),
            state,
            memory,
            sorted((finding for finding in self.findings.values() if finding.due), key=_deepest_first),
            self.ended,
            self.checks,
            self.tree,
            None if over else inquiry.wake_at,
            inquiry.loading and not over,
            not inquiry.gaps,
            tuple(dict.fromkeys(inquiry.errors)),
            conditions,
        )


def _cause(evidence: Evidence) -> bool:
    return evidence.type not in ("check", "stall") and evidence.wait is not Wait.STALL


def _momentary(key: object) -> bool:
    return key == "phase change" or (isinstance(key, tuple) and key[0] in ("over", "phase", "dismissed"))


def _deepest_first(finding: Finding) -> tuple[bool, bool, int, float]:
    evidence = finding.evidence
    only_waiting = evidence.type == "stall" or evidence.wait is Wait.STALL
    return only_waiting, evidence.type not in ("check", "log"), -finding.place.depth, evidence.since or 0

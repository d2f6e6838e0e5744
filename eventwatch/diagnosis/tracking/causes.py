"""Which finding follows from which. This alone decides their order, `rootCause` and `causeId`."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from eventwatch.diagnosis.identity import cause_id, finding_id
from eventwatch.diagnosis.observation import AwaitedObject, Observation
from eventwatch.diagnosis.state import OwnersFinding
from eventwatch.diagnosis.tracking.context import TrackContext
from eventwatch.diagnosis.tracking.waits import Waits
from eventwatch.kinds.rules import NODE
from eventwatch.model.evidence import LAST_RUN_FAILED, FailedAttempt, Finding, Rank, Stall
from eventwatch.model.objects import Ref
from eventwatch.model.text import substance

_SHORTEST_ERROR = 20
_TELLING_TAIL = 30
_MOST_COMPARED = 20
_PLACING = ("FailedScheduling", "FailedAttachVolume")
_PANIC = re.compile(r"panic: ([^\n\[]{10,200}[^\s\[])")
_NODE_IS_CLOSED = re.compile(r"taint(?:\(s\)| \{node\.kubernetes\.io/)|were unschedulable|^Multi-Attach error")


def by_rank(finding: Finding) -> tuple[Rank, bool, int, float]:
    evidence = finding.evidence
    return evidence.rank, evidence.type != "log", -finding.place.depth, evidence.since or 0


class Causes:
    """Links each of a set of findings to the one that it follows from."""

    def __init__(self, findings: Iterable[Finding], waits: Waits, below: Iterable[OwnersFinding] = ()) -> None:
        """`below` has the causes of the owners that this one waits on."""
        self._waits = waits
        self._ranked = sorted(findings, key=by_rank)
        self._ids = {finding.id for finding in self._ranked}
        self._below = sorted((cause.finding for cause in below), key=by_rank)
        self._by_ref: dict[Ref, list[Finding]] = {}
        self._by_key: dict[str, list[Finding]] = {}
        self._by_slot: dict[str, list[Finding]] = {}
        self._by_part: dict[str, list[Finding]] = {}
        self._in_branch: dict[AwaitedObject, list[Finding]] = {}
        for finding in self._ranked:
            self._by_ref.setdefault(finding.place.ref, []).append(finding)
            self._by_key.setdefault(_key(finding), []).append(finding)
            if finding.evidence.dedup_key not in ("", _key(finding)):
                self._by_slot.setdefault(finding.evidence.dedup_key, []).append(finding)
            self._by_part.setdefault(finding.place.part, []).append(finding)
        self._stated = [finding for finding in self._ranked if not finding.place.is_awaited][:_MOST_COMPARED]
        self._missing = {f.evidence.dedup_key: f for f in self._ranked if f.evidence.rank is Rank.CHECK}
        self._follows = {
            finding.id: next((other for other in self._candidates(finding) if _may_cause(other, finding)), None)
            for finding in self._ranked
        }

    def chain(self, finding: Finding) -> list[Finding]:
        """What it follows from, and what that follows from, down to the root cause."""
        chain = [finding]
        while (cause := self._follows.get(chain[-1].id)) and all(cause.id != seen.id for seen in chain):
            chain.append(cause)
        return chain[1:]

    def ordered(self, context: TrackContext) -> list[Finding]:
        """All of them, causes first, each with its `root_cause` and `cause_id`."""
        roots = {finding.id: [finding, *self.chain(finding)][-1] for finding in self._ranked}
        ids = _cause_ids([finding for finding in self._ranked if roots[finding.id] is finding], context)
        linked = []
        for finding, root in zip(self._ranked, roots.values(), strict=True):
            # One that comes with a cause's id follows from a finding of another owner's.
            shared = root.cause_id or ids.get(root.id) or cause_id(root)
            linked.append(replace(finding, root_cause=root is finding and not finding.cause_id, cause_id=shared))
        return sorted(linked, key=lambda finding: (not finding.root_cause, finding.place.skipped))

    def _candidates(self, finding: Finding) -> Iterator[Finding]:
        """What lies on its path and says more than it does, the nearest first."""
        place, evidence, rank = finding.place, finding.evidence, finding.evidence.rank
        if rank is Rank.CHECK or evidence.reason == LAST_RUN_FAILED:
            return
        same_work = self._by_key[_key(finding)][:_MOST_COMPARED]
        if place.is_awaited:
            if node := self._waits.by_uid.get(place.uid):
                needed = self._needed_by(node)
                yield from (other for other in needed if other.id not in self._ids or _explains(other, finding))
            yield from (other for other in self._by_ref[place.ref][:_MOST_COMPARED] if _says_more(other, finding))
        # What keeps an object from starting has nothing to do with the work that it would then need.
        if place.follows and (not place.is_awaited or (_is_attempt(finding) and rank > Rank.STOPPED)):
            needed = [*self._by_key.get(place.follows, ()), *self._by_slot.get(place.follows, ())][:_MOST_COMPARED]
            yield from (other for other in needed if other.evidence.rank <= Rank.EXIT_CODE)
        if evidence.canonical_reason in _PLACING and _NODE_IS_CLOSED.search(evidence.message):
            # What took the last pod off its Node also keeps the next one from it, or from a volume that is still there.
            yield from filter(_is_about_a_node, self._ranked[:_MOST_COMPARED])
        if evidence.canonical_reason == "FailedScheduling":
            yield from (other for other in same_work if other.evidence.reason == "PreemptionByScheduler")
        if evidence.type == "log":
            # An operator logs the error of a storage location or the like for each operation that meets it.
            yield from (o for o in self._stated if o.evidence.shared and o is not finding and _quotes(finding, o))
        if evidence.reason == "OperatorRestarted":
            yield from (other for other in self._stated if _crashed_of(finding, other))
        if rank < Rank.OPERATOR:
            return
        if place.is_awaited and not isinstance(evidence, Stall) and rank is not Rank.ADVICE:
            # What goes wrong with a retry is not why the attempt before it failed.
            others = (o for o in (*same_work, *self._stated) if not (_is_attempt(finding) and self._is_of_a_retry(o)))
            yield from (other for other in others if other.evidence.rank < rank)
        else:
            own_part = self._by_part[place.part][:_MOST_COMPARED] if place.part else ()
            anywhere = (*same_work, *own_part, *self._ranked[:_MOST_COMPARED])
            yield from (other for other in anywhere if by_rank(other)[:2] < by_rank(finding)[:2])
            yield from self._below
            if evidence.pointer and not place.is_awaited:
                # Neither says why, but the owner's only repeats that the awaited object has failed.
                yield from (o for o in anywhere if o.place.is_awaited and o.evidence.rank is rank)

    def _is_of_a_retry(self, finding: Finding) -> bool:
        node = self._waits.by_uid.get(finding.place.uid) if finding.place.is_awaited else None
        return bool(node and not node.gone) and not _is_attempt(finding) and finding.evidence.rank > Rank.STOPPED

    def _needed_by(self, node: AwaitedObject) -> list[Finding]:
        """The most telling findings on all that an object needs, other owners among it."""
        if node not in self._in_branch:
            found: list[Finding] = []
            for need in node.needs:
                if cause := self._waits.cause_below(need):
                    found.append(cause.finding)
                elif need.obj:
                    found += [*self._by_ref.get(need.place.ref, ()), *self._needed_by(need)]
                elif missing := self._missing.get(need.place.dedup_key):
                    found.append(missing)
            self._in_branch[node] = sorted(found, key=by_rank)[:_MOST_COMPARED]
        return self._in_branch[node]

    def is_redundant(self, finding: Finding, is_open: Collection[str]) -> bool:
        """It only points at another finding, or repeats another's error."""
        evidence = finding.evidence
        own = [cause for cause in self.chain(finding) if cause.id in self._ids]
        if (evidence.pointer or (evidence.event and evidence.rank is Rank.WAITING)) and own:
            return True
        if evidence.type in ("check", "stall"):
            return False

        def precedence(each: Finding) -> tuple[object, ...]:
            its = each.evidence
            return each.id not in is_open, its.type == "log", its.rank, -(its.observed or 0), each.id

        same_work = self._by_key[_key(finding)][:_MOST_COMPARED] if finding.place.is_awaited else ()
        beside = (*self._by_ref[finding.place.ref][:_MOST_COMPARED], *(o for o in same_work if o.place.is_awaited))
        rivals = (
            o for o in beside if o.evidence.dedup_key == evidence.dedup_key and precedence(o) < precedence(finding)
        )
        return any(_same_error(finding, other) for other in (*own, *rivals))


def first_cause(owner: Ref, findings: list[Finding], below: list[OwnersFinding]) -> OwnersFinding | None:
    """The first finding, or the finding of another owner that it follows from."""
    if not findings:
        return None
    others = (cause for cause in below if cause.finding.cause_id == findings[0].cause_id)
    own = OwnersFinding(owner, findings[0])
    return own if findings[0].root_cause else next(others, own)


def _may_cause(cause: Finding, finding: Finding) -> bool:
    """Parts fail on their own. A skipped failure can only cause findings about the same part."""
    one, other = cause.place, finding.place
    if one.completion_index and other.completion_index and one.completion_index != other.completion_index:
        return False
    if one.follows and one.follows in (other.dedup_key, finding.evidence.dedup_key):
        return False
    if _crashed_of(cause, finding):
        return False
    if cause.evidence.reason == LAST_RUN_FAILED:
        return False  # What follows from that run is linked to its cause.
    return one.part == other.part != "" or not (one.skipped or (one.part and other.part))


def _crashed_of(restart: Finding, logged: Finding) -> bool:
    """The operator was restarted after the very panic that it has logged about this operation."""
    if restart.evidence.reason != "OperatorRestarted" or logged.evidence.type != "log":
        return False
    panic = _PANIC.search(restart.evidence.message)
    return bool(panic and panic[1] in logged.evidence.message)


def _explains(cause: Finding, finding: Finding) -> bool:
    """`cause` is about something that the finding's object needs."""
    rank, its_rank = cause.evidence.rank, finding.evidence.rank
    if _is_attempt(cause) and not _is_attempt(finding) and its_rank < Rank.OPERATOR:
        return False
    # A claim that only waits is still the deepest link of a pod that waits for it.
    return rank <= Rank.OPERATOR or rank < its_rank or (rank is Rank.WAITING and its_rank is Rank.STEP)


def _says_more(cause: Finding, finding: Finding) -> bool:
    """Both are about the same object."""
    rank, its_rank = cause.evidence.rank, finding.evidence.rank
    if its_rank is Rank.TOOL and cause.evidence.type == "log":
        # Of two logs' errors, that which came first.
        return finding.evidence.type != "log" or _logged_at(cause) < _logged_at(finding)
    return rank < its_rank and (its_rank >= Rank.OPERATOR or rank <= Rank.CHECK)


def _logged_at(finding: Finding) -> tuple[float, str]:
    return finding.evidence.since or finding.evidence.observed or 0, finding.id


def _cause_ids(roots: list[Finding], context: TrackContext) -> dict[str, str]:
    """Within one operation, the parts or objects that fail with the same error have one cause."""
    observation, before = context.observation, context.history.cause_ids
    whole = observation.part_of or observation.owner.ref
    errors = {each.id: error for each in roots if (error := _error(each, observation))}
    counts = Counter(errors.values())
    # A part's id must not change when a second part fails alike, and it cannot know of parts that are other owners.
    alike = (f for f in roots if f.id in errors and (observation.part_of or f.place.part or counts[errors[f.id]] > 1))
    # An open cause keeps its id whatever its message becomes, since another id would end its alert.
    kept = {each.id: before[each.id] for each in roots if each.id in before and not each.evidence.shared}
    by_error = {errors[id_]: kept[id_] for id_ in kept if id_ in errors}
    return {f.id: by_error.get(errors[f.id]) or finding_id("cause", whole, *errors[f.id]) for f in alike} | kept


def _error(finding: Finding, observation: Observation) -> tuple[str, str] | None:
    """Its reason and message, less the names that tell it from the same error elsewhere. None if it has no error."""
    evidence, place = finding.evidence, finding.place
    has_error = evidence.rank in (Rank.TOOL, Rank.STEP, Rank.OPERATOR) or (isinstance(evidence, Stall) and place.part)
    if evidence.shared or evidence.vague or not has_error:
        return None
    message = evidence.message
    names = {name for name in (place.ref.name, place.part, observation.owner.ref.name) if name and name in message}
    for name in sorted(names, key=len, reverse=True):
        message = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "", message)
    # The start of a wrapped error names the pod and the volume of an owner that is one part of its parent.
    return evidence.canonical_reason, substance(_tail(message, _SHORTEST_ERROR) if observation.part_of else message)


def _is_attempt(finding: Finding) -> bool:
    return isinstance(finding.evidence, FailedAttempt)


def _is_about_a_node(finding: Finding) -> bool:
    evidence = finding.evidence
    by_node = evidence.shared.startswith(f"{NODE.name}/") or evidence.reason == "EvictionByEvictionAPI"
    return evidence.rank is Rank.STOPPED and by_node


def _key(finding: Finding) -> str:
    return finding.place.dedup_key or finding.evidence.dedup_key


def _tail(text: str, length: int = _TELLING_TAIL) -> str:
    """The end of a chain of wrapped errors, which each controller that copies it leaves as it is."""
    text = text.rstrip(" .\"'")
    start = text.rfind(": ", 0, max(0, len(text) - length))
    return text[start + 2 :] if start >= 0 else text


def _quotes(finding: Finding, other: Finding) -> bool:
    tail = _tail(other.gist[-1])
    return len(tail) >= _SHORTEST_ERROR and tail in "\n".join(finding.gist)


def _same_error(finding: Finding, other: Finding) -> bool:
    if finding.evidence.type == "log":
        others = "\n".join(other.gist)
        return all(line.strip() in others for line in finding.gist[-1].splitlines())
    # The exit code is worth its line beside the log.
    if (other.evidence.type == "log" and finding.place.is_awaited) or finding.evidence.vague:
        return False
    return _quotes(finding, other) or _quotes(other, finding)

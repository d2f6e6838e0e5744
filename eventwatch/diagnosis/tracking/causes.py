"""Which finding follows from which: this decides their order, `rootCause`, `causeId`, and what is only an echo."""

import re
from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from eventwatch.diagnosis.identity import cause_id
from eventwatch.diagnosis.observation import AwaitedObject
from eventwatch.diagnosis.state import OwnersFinding
from eventwatch.diagnosis.tracking.waits import Waits
from eventwatch.kinds.rules import NODE
from eventwatch.model.evidence import FailedAttempt, Finding, Rank
from eventwatch.model.objects import Ref

_SHORTEST_ERROR = 20
_TELLING_TAIL = 30
_MOST_COMPARED = 20
_PLACING = ("FailedScheduling", "FailedAttachVolume")
_NODE_IS_CLOSED = re.compile(r"taint(?:\(s\)| \{node\.kubernetes\.io/)|were unschedulable|^Multi-Attach error")


def by_rank(finding: Finding) -> tuple[Rank, bool, int, float]:
    evidence = finding.evidence
    return evidence.rank, evidence.type != "log", -finding.place.depth, evidence.since or 0


class Causes:
    """Links each of a set of findings to the one that it follows from."""

    def __init__(self, findings: Iterable[Finding], waits: Waits, below: Iterable[Finding] = ()) -> None:
        """`below` has the causes of the owners that this one waits on."""
        self._waits = waits
        self._ranked = sorted(findings, key=by_rank)
        self._ids = {finding.id for finding in self._ranked}
        self._below = sorted(below, key=by_rank)
        self._by_ref: dict[Ref, list[Finding]] = {}
        self._by_key: dict[str, list[Finding]] = {}
        self._in_branch: dict[AwaitedObject, list[Finding]] = {}
        for finding in self._ranked:
            self._by_ref.setdefault(finding.place.ref, []).append(finding)
            self._by_key.setdefault(_key(finding), []).append(finding)
        self._stated = [finding for finding in self._ranked if not finding.place.is_awaited][:_MOST_COMPARED]
        self._follows = {finding.id: self._cause_of(finding) for finding in self._ranked}

    def chain(self, finding: Finding) -> list[Finding]:
        """What it follows from, and what that follows from, down to the root cause."""
        chain = [finding]
        while (cause := self._follows.get(chain[-1].id)) and all(cause.id != seen.id for seen in chain):
            chain.append(cause)
        return chain[1:]

    def ordered(self) -> list[Finding]:
        """All of them, causes first, each with its `root_cause` and `cause_id`."""
        linked = []
        for finding in self._ranked:
            root = [finding, *self.chain(finding)][-1]
            shared = cause_id(root) if root.id in self._ids else root.cause_id
            linked.append(replace(finding, root_cause=root is finding, cause_id=shared))
        return sorted(linked, key=lambda finding: (not finding.root_cause, finding.place.skipped))

    def _cause_of(self, finding: Finding) -> Finding | None:
        """What the operation has gone on without explains only the rest that is said about the same VM."""
        vm = finding.place.part
        return next((o for o in self._candidates(finding) if not o.place.skipped or vm == o.place.part != ""), None)

    def _candidates(self, finding: Finding) -> Iterator[Finding]:
        place, rank = finding.place, finding.evidence.rank
        if rank is Rank.CHECK:
            return
        if place.is_awaited and (node := self._waits.by_uid.get(place.uid)):
            # Whatever holds up another owner that it needs holds it up too.
            needed = self._needed_by(node)
            yield from (other for other in needed if other.id not in self._ids or _explains_from_below(other, finding))
        for other in self._by_ref[place.ref][:_MOST_COMPARED] if place.is_awaited else ():
            if (other.evidence.rank < rank and (rank >= Rank.OPERATOR or other.evidence.rank <= Rank.CHECK)) or (
                rank is Rank.TOOL and other.evidence.type == "log" and other is not finding
            ):
                yield other
        if finding.evidence.canonical_reason in _PLACING and _NODE_IS_CLOSED.search(finding.evidence.message):
            # What took the last pod off its Node also keeps the next one from it, or from a volume that is still there.
            yield from (other for other in self._ranked[:_MOST_COMPARED] if _is_about_a_node(other))
        if finding.evidence.canonical_reason == "FailedScheduling":
            same_work = self._by_key[_key(finding)][:_MOST_COMPARED]
            yield from (other for other in same_work if other.evidence.reason == "PreemptionByScheduler")
        if rank < Rank.OPERATOR:
            return
        others = [*self._by_key[_key(finding)][:_MOST_COMPARED], *self._stated]
        if not place.is_awaited or finding.evidence.type == "stall" or rank is Rank.ADVICE:
            others = [*others[: -len(self._stated) or None], *self._ranked[:_MOST_COMPARED]]
            yield from (other for other in others if other.evidence.rank < rank and _same_vm(other, finding))
            yield from (other for other in self._below if _same_vm(other, finding))
        else:
            # What goes wrong with a retry is not why the attempt before it failed.
            fitting = (other for other in others if not (_is_attempt(finding) and self._is_of_a_retry(other)))
            yield from (other for other in fitting if other.evidence.rank < rank and _same_vm(other, finding))

    def _is_of_a_retry(self, finding: Finding) -> bool:
        node = self._waits.by_uid.get(finding.place.uid) if finding.place.is_awaited else None
        return bool(node and not node.gone) and not _is_attempt(finding) and finding.evidence.rank > Rank.STOPPED

    def _needed_by(self, node: AwaitedObject) -> list[Finding]:
        """The most telling findings on all that an object needs."""
        if node not in self._in_branch:
            found: list[Finding] = []
            for need in node.needs:
                cause = self._waits.cause_below(need)
                found += [cause.finding] if cause else [*self._by_ref.get(need.place.ref, ()), *self._needed_by(need)]
            self._in_branch[node] = sorted(found, key=by_rank)[:_MOST_COMPARED]
        return self._in_branch[node]

    def is_redundant(self, finding: Finding, reported: Collection[str]) -> bool:
        """It only points at another finding, or repeats another's error. `reported` has the ids that are open."""
        evidence, chain = finding.evidence, self.chain(finding)
        own = [cause for cause in chain if cause.id in self._ids]
        if (evidence.pointer or (evidence.type == "event" and evidence.rank is Rank.WAITING)) and own:
            return True
        if evidence.type in ("check", "stall"):
            return False

        def standing(each: Finding) -> tuple[object, ...]:
            return (
                each.id not in reported,
                each.evidence.type == "log",
                each.evidence.rank,
                -(each.evidence.observed or 0),
                each.id,
            )

        beside = (
            o for o in self._by_ref[finding.place.ref][:_MOST_COMPARED] if o.evidence.dedup_key == evidence.dedup_key
        )
        rivals = [*own, *(other for other in beside if standing(other) < standing(finding))]
        return any(_same_error(finding, other) for other in rivals)


def first_cause(owner: Ref, findings: list[Finding], below: list[OwnersFinding]) -> OwnersFinding | None:
    """The first finding, or the finding of another owner that it follows from."""
    if not findings:
        return None
    others = (cause for cause in below if cause.finding.cause_id == findings[0].cause_id)
    own = OwnersFinding(owner, findings[0])
    return own if findings[0].root_cause else next(others, own)


def _is_attempt(finding: Finding) -> bool:
    return isinstance(finding.evidence, FailedAttempt)


def _is_about_a_node(finding: Finding) -> bool:
    evidence = finding.evidence
    by_node = evidence.shared.startswith(f"{NODE.name}/") or evidence.reason == "EvictionByEvictionAPI"
    return evidence.rank is Rank.STOPPED and by_node


def _key(finding: Finding) -> str:
    return finding.place.dedup_key or finding.evidence.dedup_key


def _same_vm(one: Finding, other: Finding) -> bool:
    names = {one.place.part, other.place.part}
    return "" in names or len(names) == 1


def _explains_from_below(cause: Finding, finding: Finding) -> bool:
    rank, its_rank = cause.evidence.rank, finding.evidence.rank
    if _is_attempt(cause) and not _is_attempt(finding) and its_rank < Rank.OPERATOR:
        return False
    # A claim that only waits is still the deepest link of a pod that waits for it.
    return rank <= Rank.OPERATOR or rank < its_rank or (rank is Rank.WAITING and its_rank is Rank.STEP)


def _tail(text: str) -> str:
    """The end of a chain of wrapped errors, which each controller that copies it leaves as it is."""
    text = text.rstrip(" .\"'")
    start = text.rfind(": ", 0, max(0, len(text) - _TELLING_TAIL))
    return text[start + 2 :] if start >= 0 else text


def _same_error(finding: Finding, other: Finding) -> bool:
    said, others = finding.gist[-1], "\n".join(other.gist)
    if finding.evidence.type == "log":
        return all(line.strip() in others for line in said.splitlines())
    # The exit code is worth its line beside the log.
    if (other.evidence.type == "log" and finding.place.is_awaited) or finding.evidence.vague:
        return False
    tails = ((_tail(said), others), (_tail(other.gist[-1]), said))
    return any(len(tail) >= _SHORTEST_ERROR and tail in text for tail, text in tails)

"""One operation, drawn: the verdict, the deepest cause, and then all that it waits on."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text
from rich.tree import Tree

from eventwatch.diagnosis.observation import AwaitedObject, walk
from eventwatch.diagnosis.state import OperationState
from eventwatch.explain.explanation import Explanation
from eventwatch.explain.part_rows import part_rows
from eventwatch.explain.parts import Parts
from eventwatch.explain.words import (
    VERDICT_STYLES,
    Row,
    data_of,
    history_of,
    indented,
    message_of,
    one_line,
    pace_of,
    phase_of,
    progress_of,
    shortened,
    text,
)
from eventwatch.kinds.pod import Pod
from eventwatch.model.evidence import Finding, Level, Place
from eventwatch.model.objects import Ref
from eventwatch.model.text import COMBINED, clean, counted, cut, names_all
from eventwatch.model.times import format_duration

_MOST_QUIET = 6
"""The objects without a finding that are drawn side by side. A migration may wait on hundreds."""
_MOST_QUIET_PARTS = 3
"""Beyond these, or beside a finding, a part's row is all that is shown of it."""
_MOST_TROUBLES = 10
_MOST_NOTES = 3
_NOTE_ROOM = 200
_SAYS = {"deleted": "was deleted", "failed": "has failed", "unknown": "could not be fully checked"}
_SAYS_OF_OTHERS = {"idle": "is in order", "running": "is not ready yet"}
_ENDINGS = {"succeeded": "has succeeded", "canceled": "was canceled"}
_LEVEL_STYLES = {Level.HEALTHY: "green", Level.DONE: "green", Level.FAILED: "red", Level.WAITING: "yellow"}


class _Branch(NamedTuple):
    rank: float
    """The place, among all the causes, of the first one in this branch."""
    sound: bool
    tree: Tree
    part: str = ""
    troubles: frozenset[tuple[str, str]] = frozenset()
    """What its findings say, without the names that tell one part from another."""


def _troubles_of(branches: list[_Branch]) -> frozenset[tuple[str, str]]:
    return frozenset().union(*(branch.troubles for branch in branches))


def _in_words(explanation: Explanation) -> str:
    diagnosis, verdict = explanation.diagnosis, explanation.verdict
    says = _SAYS if explanation.is_run else _SAYS | _SAYS_OF_OTHERS
    if verdict == "idle" and explanation.is_run and not diagnosis.recurrence:
        return _ENDINGS.get(diagnosis.operation.outcome or "", "is idle")
    if verdict in ("idle", "running") and diagnosis.recurrence and diagnosis.recurrence.paused:
        return "is paused"
    if verdict == "stuck" and not explanation.is_run and diagnosis.state is OperationState.IDLE:
        return "has a fault"
    if verdict == "running" and isinstance(explanation.owner, Pod) and explanation.owner.status.phase != "Running":
        return "is starting"
    return diagnosis.trouble_between_runs or says.get(verdict, f"is {verdict}")


def drawing(explanation: Explanation, now: float, *, bars: bool = False) -> Iterator[RenderableType]:
    owner, phase, verdict = (
        explanation.diagnosis.operation.owner,
        explanation.diagnosis.operation.phase,
        explanation.verdict,
    )
    says = Text(_in_words(explanation), f"bold {VERDICT_STYLES.get(verdict, '')}")
    yield Row(one_line(str(owner), "bold"), says, gap=" ")
    parts = Parts(explanation)
    if parts.several:
        yield one_line(parts.tally)
    if phase:
        says_more = phase.description.replace(" ", "").lower() != phase.name.replace(" ", "").lower()
        yield Row(
            one_line(f"Phase {phase_of(explanation, now)}"), one_line(phase.description if says_more else "", "dim")
        )
    if data := data_of(explanation):
        yield one_line(f"Concerns {data}")
    if progress := progress_of(explanation, bar=bars):
        yield Text(", ".join(filter(None, [f"Progress {progress}", pace_of(explanation, now)])))
    if explanation.is_run and (history := history_of(explanation, now)):
        yield Text(history)
    if parts.several and (rows := list(part_rows(explanation, parts, now))):
        yield from (Text(), *rows)

    artist, causes = _Artist(explanation, parts, now, bars), explanation.causes()
    if causes:
        first = causes[0].finding
        about = f"on {first.place.ref}{_cluster(first.place)}" if first.place.ref != owner else ""
        yield Text()
        yield Row(Text.assemble(("Cause: ", "bold"), one_line(first.evidence.reason, "bold red")), text(about), gap=" ")
        yield artist.details(first)
        if affected := parts.affected_by(first):
            yield indented(one_line(f"Affects {affected}"))
    if explanation.diagnosis.tree or len(causes) > 1 or explanation.pending or explanation.notes:
        whole = artist.operation(explanation, one_line(f"{owner.kind.name} {owner.name}", "bold"), [])
        yield from (Text(), whole.tree) if whole.tree.children or not parts.several else ()
    if not causes and explanation.complete:
        yield Text()
        early = " yet. Healthy runs also have what is marked ?, for a while" if explanation.suspicions() else ""
        yield Text(f"No finding{early}.")
        if (
            explanation.diagnosis.measured
            and not (bars or any(each.paces for each in explanation.family()))
            and verdict == "running"
        ):
            yield Text("One look cannot tell whether it moves; --watch and the daemon can.", "dim")


def _cluster(place: Place) -> str:
    cluster = place.ref.cluster
    words = " ".join(filter(None, [place.role, "" if cluster.local else f"cluster {cluster.name}"]))
    return f" ({words})" if words else ""


class _Artist:
    def __init__(self, explanation: Explanation, parts: Parts, now: float, bars: bool) -> None:
        self._parts = parts
        self._names = {status.part.name for status in parts.statuses} if parts.several else set()
        self._now = now
        self._bars = bars
        self._notes: dict[Ref, list[tuple[Finding, str]]] = {}
        for member in explanation.family():
            for note in member.notes:
                self._notes.setdefault(note[0].place.ref, []).append(note)
        causes = explanation.causes()
        self._first = causes[0].finding.id if causes else ""
        self._ranks = {cause.finding.id: rank for rank, cause in enumerate(causes or explanation.suspicions())}

    def operation(self, explanation: Explanation, label: RenderableType, from_above: list[Finding]) -> _Branch:
        operation = explanation.diagnosis.operation
        awaited = {node.place.ref for node in walk(explanation.diagnosis.tree)}
        about: dict[Ref, list[Finding]] = {}
        for finding in explanation.findings if self._first else explanation.pending:
            about.setdefault(finding.place.ref, []).append(finding)
        own = about.pop(operation.owner, [])
        # A status can name an object that is not awaited, or is long gone.
        branches = [
            self._unawaited(findings, operation.owner.namespace)
            for ref, findings in about.items()
            if ref not in awaited
        ]
        for node in explanation.diagnosis.tree:
            # A Job waits on itself.
            below = node.children if node.place.uid == operation.uid else [node]
            branches += [self._node(explanation, each, operation.owner.namespace, about) for each in below]
        branches += self._notes_on(operation.owner)
        return self._branch(label, [*own, *from_above], branches, sound=explanation.verdict == "idle")

    def _unawaited(self, findings: list[Finding], namespace: str) -> _Branch:
        parts = {self._part_at(finding.place) for finding in findings}
        part = "" if len(parts) > 1 else parts.pop()
        return self._branch(self._name(findings[0].place, namespace), findings, [], sound=False, part=part)

    def _node(
        self,
        explanation: Explanation,
        node: AwaitedObject,
        namespace: str,
        about: dict[Ref, list[Finding]],
        part_above: str = "",
    ) -> _Branch:
        ref, name, part = node.place.ref, self._name(node.place, namespace), self._part_at(node.place)
        if part and part != part_above and not names_all(ref.path, [part]):
            name = Text.assemble(name, " ", one_line(f"for {self._parts.noun} {part}"))
        # Two pods on one Node each show it, with its finding.
        findings = about.get(ref, [])
        if nested := explanation.nested.get(node.place.uid):
            words = f"{phase_of(nested, self._now)} {progress_of(nested, bar=self._bars)}"
            words = ", ".join(filter(None, [words.strip(), pace_of(nested, self._now)]))
            phase = one_line(words, VERDICT_STYLES.get(nested.verdict, ""))
            return self.operation(nested, Row(name, phase), findings)._replace(part=part)
        children = [self._node(explanation, child, ref.namespace or namespace, about, part) for child in node.children]
        sound = not node.lookup.to_go and (node.health.ok or node.health.level is Level.UNKNOWN)
        label = Row(name, self._state(node, explanation))
        return self._branch(label, findings, [*children, *self._notes_on(ref)], sound=sound, part=part)

    def _part_at(self, place: Place) -> str:
        name = place.part or place.completion_index
        return name if name in self._names else ""

    def _notes_on(self, ref: Ref) -> list[_Branch]:
        notes = self._notes.pop(ref, [])
        rows = [
            f"note {f.evidence.reason}: {shortened(message_of(f), _NOTE_ROOM)} ({why})"
            for f, why in notes[:_MOST_NOTES]
        ]
        rows += [f"and {len(notes) - _MOST_NOTES} more notes"] if len(notes) > _MOST_NOTES else []
        return [_Branch(math.inf, True, Tree(one_line(row, "dim"))) for row in rows]

    def _name(self, place: Place, namespace: str) -> Text:
        """The namespace and cluster are said only where they differ from those of the object above."""
        ref = place.ref
        name = (ref.name if ref.namespace == namespace else ref.path) if ref.name else f"({place.what})"
        return Text.assemble(one_line(f"{ref.kind.name} {name}"), text(_cluster(place) * (place.depth <= 1), "dim"))

    def _state(self, node: AwaitedObject, explanation: Explanation) -> Text:
        health = node.health
        words = cut(clean(health.words), 120)
        if health.level is Level.WAITING and health.since and health.since < self._now:
            words += f" for {format_duration(self._now - health.since)}"
        if node.activity and health.level is Level.WAITING and node.place.uid in explanation.diagnosis.working:
            return one_line(f"{words}, {node.activity.words}", "green")
        if node.lookup.to_go and node.place.depth == 1:
            return one_line(f"{words}, has to go", "yellow")
        return one_line(words, _LEVEL_STYLES.get(health.level, ""))

    def _branch(
        self, label: RenderableType, findings: list[Finding], below: list[_Branch], *, sound: bool, part: str = ""
    ) -> _Branch:
        every = sorted([*map(self._finding, findings), *below], key=lambda branch: (branch.rank, branch.sound))
        branches = every if part else self._by_part(every)
        quiet = sum(branch.rank == math.inf for branch in branches)
        left_out = quiet - _MOST_QUIET if quiet > _MOST_QUIET + 1 else 0
        tree = Tree(label, guide_style="dim")
        tree.children = [branch.tree for branch in branches[: len(branches) - left_out]]
        if left_out:
            tree.add(Text(f"and {left_out} more with no finding; -o json has them all", "dim"))
        rank = every[0].rank if every else math.inf
        return _Branch(rank, sound and all(branch.sound for branch in every), tree, part, _troubles_of(every))

    def _by_part(self, branches: list[_Branch]) -> list[_Branch]:
        """Of the parts that are in the same trouble one is drawn, and those in none have only their rows."""
        by_part: dict[str, list[_Branch]] = {}
        for branch in branches:
            by_part.setdefault(branch.part, []).append(branch)
        kept = by_part.pop("", [])
        alike: dict[frozenset[tuple[str, str]], list[str]] = {}
        for part, its in by_part.items():
            alike.setdefault(_troubles_of(its), []).append(part)
        quiet, groups = alike.pop(frozenset(), []), list(alike.values())
        if not self._first and len(quiet) <= _MOST_QUIET_PARTS:
            kept += [branch for part in quiet for branch in by_part[part]]
        kept += [self._for_all(by_part[first], others) for first, *others in groups[:_MOST_TROUBLES]]
        if rest := sum(map(len, groups[_MOST_TROUBLES:])):
            words = f"and {counted(rest, self._parts.noun)} with other troubles; -o json has them all"
            kept.append(_Branch(len(self._ranks), False, Tree(one_line(words, "dim"))))
        return sorted(kept, key=lambda branch: (branch.rank, branch.sound))

    def _for_all(self, branches: list[_Branch], others: list[str]) -> _Branch:
        """One part's branches, which stand for those of the others too."""
        first = branches[0]
        if len(branches) == 1 and not others:
            return first
        same = f", and the same for {self._parts.named(others)}" if others else ""
        tree = Tree(one_line(f"{self._parts.named([first.part])}{same}", "bold"), guide_style="dim")
        tree.children = [branch.tree for branch in branches]
        return first._replace(tree=tree)

    def _finding(self, finding: Finding) -> _Branch:
        mark, style = ("!", "bold red") if self._first else ("?", "yellow")
        head = one_line(f"{mark} {finding.evidence.reason}", style)
        is_first = finding.id == self._first
        label = (
            Row(head, Text("(the cause, above)", "dim"), gap=" ") if is_first else Group(head, self.details(finding))
        )
        troubles = frozenset([self._parts.likeness(finding)] if self._names else ())
        return _Branch(self._ranks[finding.id], False, Tree(label), self._part_at(finding.place), troubles)

    def details(self, finding: Finding) -> RenderableType:
        evidence = finding.evidence
        rows = [text(message_of(finding))]
        if evidence.earlier:
            rows.append(text(f"Earlier: {evidence.earlier.removeprefix(COMBINED)}"))
        if event := evidence.event:
            ago = f"{format_duration(self._now - event.observed)} ago"
            rows.append(Text(f"Seen {event.count} times, last {ago}" if event.count > 1 else f"Seen {ago}", "dim"))
        return indented(Group(*rows))

"""One operation, drawn: the verdict, the deepest cause, and then all that it waits on."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text
from rich.tree import Tree

from eventwatch.diagnosis.observation import AwaitedObject, walk
from eventwatch.explain.explanation import Explanation
from eventwatch.explain.words import (
    VERDICT_STYLES,
    Row,
    data_of,
    history_of,
    indented,
    message_of,
    one_line,
    phase_of,
    progress_of,
    shortened,
    text,
)
from eventwatch.model.evidence import Finding, Level, Place
from eventwatch.model.objects import Ref
from eventwatch.model.text import COMBINED, clean, cut
from eventwatch.model.times import format_duration

_MOST_QUIET = 6
"""The objects without a finding that are drawn side by side. A migration may wait on hundreds."""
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


def _in_words(explanation: Explanation) -> str:
    diagnosis, verdict = explanation.diagnosis, explanation.verdict
    says = _SAYS if explanation.is_run else _SAYS | _SAYS_OF_OTHERS
    if verdict == "idle" and explanation.is_run and not diagnosis.recurrence:
        return _ENDINGS.get(diagnosis.operation.outcome or "", "is idle")
    return diagnosis.trouble_between_runs or says.get(verdict, f"is {verdict}")


def drawing(explanation: Explanation, now: float, *, bars: bool = False) -> Iterator[RenderableType]:
    owner, phase, verdict = (
        explanation.diagnosis.operation.owner,
        explanation.diagnosis.operation.phase,
        explanation.verdict,
    )
    says = Text(_in_words(explanation), f"bold {VERDICT_STYLES.get(verdict, '')}")
    yield Row(one_line(str(owner), "bold"), says, gap=" ")
    if phase:
        says_more = phase.description.replace(" ", "").lower() != phase.name.lower()
        yield Row(
            one_line(f"Phase {phase_of(explanation, now)}"), one_line(phase.description if says_more else "", "dim")
        )
    if data := data_of(explanation):
        yield one_line(f"Concerns {data}")
    if progress := progress_of(explanation, bar=bars):
        yield Text(f"Progress {progress}")
    if explanation.is_run and (history := history_of(explanation, now)):
        yield Text(history)

    artist, causes = _Artist(explanation, now, bars), explanation.causes()
    if causes:
        first = causes[0].finding
        about = f"on {first.place.ref}{_cluster(first.place)}" if first.place.ref != owner else ""
        yield Text()
        yield Row(Text.assemble(("Cause: ", "bold"), one_line(first.evidence.reason, "bold red")), text(about), gap=" ")
        yield artist.details(first)
    if explanation.diagnosis.tree or len(causes) > 1 or explanation.pending or explanation.notes:
        yield Text()
        yield artist.operation(explanation, one_line(f"{owner.kind.name} {owner.name}", "bold"), []).tree
    if not causes and explanation.complete:
        yield Text()
        early = " yet. Healthy runs also have what is marked ?, for a while" if explanation.suspicions() else ""
        yield Text(f"No finding{early}.")
        if explanation.diagnosis.measured and not bars and verdict == "running":
            yield Text("One look cannot tell whether it moves; --watch and the daemon can.", "dim")


def _cluster(place: Place) -> str:
    cluster = place.ref.cluster
    words = " ".join(filter(None, [place.role, "" if cluster.local else f"cluster {cluster.name}"]))
    return f" ({words})" if words else ""


class _Artist:
    def __init__(self, explanation: Explanation, now: float, bars: bool) -> None:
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
            self._branch(self._name(findings[0].place, operation.owner.namespace), findings, [], sound=False)
            for ref, findings in about.items()
            if ref not in awaited
        ]
        for node in explanation.diagnosis.tree:
            # A Job waits on itself.
            below = node.children if node.place.uid == operation.uid else [node]
            branches += [self._node(explanation, each, operation.owner.namespace, about) for each in below]
        branches += self._notes_on(operation.owner)
        return self._branch(label, [*own, *from_above], branches, sound=explanation.verdict == "idle")

    def _node(
        self, explanation: Explanation, node: AwaitedObject, namespace: str, about: dict[Ref, list[Finding]]
    ) -> _Branch:
        ref, name = node.place.ref, self._name(node.place, namespace)
        # Two pods on one Node each show it, with its finding.
        findings = about.get(ref, [])
        if nested := explanation.nested.get(node.place.uid):
            phase = one_line(
                f"{phase_of(nested, self._now)} {progress_of(nested, bar=self._bars)}",
                VERDICT_STYLES.get(nested.verdict, ""),
            )
            return self.operation(nested, Row(name, phase), findings)
        children = [self._node(explanation, child, ref.namespace or namespace, about) for child in node.children]
        sound = not node.lookup.to_go and (node.health.ok or node.health.level is Level.UNKNOWN)
        return self._branch(
            Row(name, self._state(node, explanation)), findings, [*children, *self._notes_on(ref)], sound=sound
        )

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

    def _branch(self, label: RenderableType, findings: list[Finding], below: list[_Branch], *, sound: bool) -> _Branch:
        branches = sorted([*map(self._finding, findings), *below], key=lambda branch: (branch.rank, branch.sound))
        quiet = sum(branch.rank == math.inf for branch in branches)
        left_out = quiet - _MOST_QUIET if quiet > _MOST_QUIET + 1 else 0
        tree = Tree(label, guide_style="dim")
        tree.children = [branch.tree for branch in branches[: len(branches) - left_out]]
        if left_out:
            tree.add(Text(f"and {left_out} more with no finding; -o json has them all", "dim"))
        rank = branches[0].rank if branches else math.inf
        return _Branch(rank, sound and all(branch.sound for branch in branches), tree)

    def _finding(self, finding: Finding) -> _Branch:
        mark, style = ("!", "bold red") if self._first else ("?", "yellow")
        head = one_line(f"{mark} {finding.evidence.reason}", style)
        if finding.id == self._first:
            return _Branch(0, False, Tree(Row(head, Text("(the cause, above)", "dim"), gap=" ")))
        return _Branch(self._ranks[finding.id], False, Tree(Group(head, self.details(finding))))

    def details(self, finding: Finding) -> RenderableType:
        evidence = finding.evidence
        rows = [text(message_of(finding))]
        if evidence.earlier:
            rows.append(text(f"Earlier: {evidence.earlier.removeprefix(COMBINED)}"))
        if event := evidence.event:
            ago = f"{format_duration(self._now - event.observed)} ago"
            rows.append(Text(f"Seen {event.count} times, last {ago}" if event.count > 1 else f"Seen {ago}", "dim"))
        return indented(Group(*rows))

"""One operation, drawn: the verdict, the deepest cause, and then all that it waits on."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text
from rich.tree import Tree

from eventwatch.diagnosis.state import Node
from eventwatch.diagnosis.tree import walk
from eventwatch.explain.case import Case
from eventwatch.explain.words import VERDICT_STYLES, message_of, one_line, phase_of, text
from eventwatch.model.evidence import Finding, Level, Place
from eventwatch.model.objects import Ref
from eventwatch.model.text import COMBINED, clean, cut
from eventwatch.model.times import format_duration

_MOST_QUIET = 6
"""The objects without a finding that are drawn side by side. A migration may wait on hundreds."""
_SAYS = {"failed": "has failed", "unknown": "could not be fully checked"}
_LEVEL_STYLES = {Level.HEALTHY: "green", Level.DONE: "green", Level.FAILED: "red", Level.WAITING: "yellow"}


class _Branch(NamedTuple):
    rank: float
    """The place, among all the causes, of the first one in this branch."""
    sound: bool
    tree: Tree


def drawing(case: Case, now: float) -> Iterator[RenderableType]:
    operation, verdict = case.diagnosis.operation, case.verdict
    says = Text(_SAYS.get(verdict, f"is {verdict}"), f"bold {VERDICT_STYLES.get(verdict, '')}")
    yield Text.assemble(one_line(str(operation.owner), "bold"), " ", says)
    if operation.phase:
        yield one_line(f"Phase {phase_of(case, now)}")
        if operation.phase.description.replace(" ", "").lower() != operation.phase.name.lower():
            yield one_line(operation.phase.description, "dim")

    artist, causes = _Artist(case, now), case.causes()
    if causes:
        first = causes[0].finding
        about = f" on {first.place.ref}" if first.place.ref != operation.owner else ""
        yield Text()
        yield Text.assemble(("Cause: ", "bold"), one_line(first.evidence.reason, "bold red"), text(about))
        yield from artist.details(first)
    if case.diagnosis.tree or len(causes) > 1 or case.pending:
        yield Text()
        yield artist.operation(case, one_line(f"{operation.owner.kind.name} {operation.owner.name}", "bold")).tree
    if not causes and case.complete:
        yield Text()
        early = " Healthy runs also have what is marked ?, so it is too early to tell." if case.suspicions() else ""
        yield Text(f"No finding.{early}")


class _Artist:
    def __init__(self, case: Case, now: float) -> None:
        self._now = now
        causes = case.causes()
        self._first = causes[0].finding.id if causes else ""
        self._ranks = {cause.finding.id: rank for rank, cause in enumerate(causes or case.suspicions())}

    def operation(self, case: Case, label: Text) -> _Branch:
        operation = case.diagnosis.operation
        awaited = {node.place.ref for node in walk(case.diagnosis.tree)}
        about: dict[Ref, list[Finding]] = {}
        for finding in case.findings or ([] if self._first else case.pending):
            about.setdefault(finding.place.ref, []).append(finding)
        own = about.pop(operation.owner, [])
        # A status can name an object that is not awaited, or is long gone.
        branches = [
            self._branch(self._name(findings[0].place, operation.owner), findings, [], sound=False)
            for ref, findings in about.items()
            if ref not in awaited
        ]
        for node in case.diagnosis.tree:
            # A Job waits on itself.
            below = node.children if node.place.uid == operation.uid else [node]
            branches += [self._node(case, each, operation.owner, about) for each in below]
        return self._branch(label, own, branches, sound=case.verdict == "idle")

    def _node(self, case: Case, node: Node, parent: Ref, about: dict[Ref, list[Finding]]) -> _Branch:
        ref, label = node.place.ref, self._name(node.place, parent).append("  ")
        findings = about.pop(ref, [])
        if nested := case.nested.get(node.place.uid):
            label += one_line(phase_of(nested, self._now), VERDICT_STYLES.get(nested.verdict, ""))
            inner = self.operation(nested, label)
            inner.tree.label = Group(inner.tree.label, *(row for f in findings for row in self._finding(f)))
            return inner._replace(rank=min([inner.rank, *(self._ranks[finding.id] for finding in findings)]))
        label += self._state(node)
        above = ref if ref.namespace else ref._replace(namespace=parent.namespace)
        children = [self._node(case, child, above, about) for child in node.children]
        sound = not node.lookup.to_go and (node.health.ok or node.health.level is Level.UNKNOWN)
        return self._branch(label, findings, children, sound=sound)

    def _name(self, place: Place, parent: Ref) -> Text:
        """Only what differs from the object above."""
        ref = place.ref
        name = (ref.name if ref.namespace == parent.namespace else ref.path) if ref.name else f"({place.what})"
        side = f" on {place.role} cluster {ref.cluster.name}" if place.role and place.depth <= 1 else ""
        return Text.assemble(one_line(f"{ref.kind.name} {name}"), text(side, "dim"))

    def _state(self, node: Node) -> Text:
        health = node.health
        words = cut(clean(health.words), 120)
        if health.level is Level.WAITING and health.since and health.since < self._now:
            words += f" for {format_duration(self._now - health.since)}"
        if node.lookup.to_go and node.place.depth == 1:
            return one_line(f"{words}, has to go", "yellow")
        return one_line(words, _LEVEL_STYLES.get(health.level, ""))

    def _branch(self, label: Text, findings: list[Finding], children: list[_Branch], *, sound: bool) -> _Branch:
        tree = Tree(Group(label, *(row for f in findings for row in self._finding(f))), guide_style="dim")
        children = sorted(children, key=lambda child: (child.rank, child.sound))
        quiet = [child for child in children if child.rank == math.inf]
        left_out = quiet[_MOST_QUIET:] if len(quiet) > _MOST_QUIET + 1 else []
        tree.children = [child.tree for child in children[: len(children) - len(left_out)]]
        if left_out:
            tree.add(Text(f"and {len(left_out)} more with no finding; -o json has them all", "dim"))
        ranks = [*(self._ranks[finding.id] for finding in findings), *(child.rank for child in children)]
        return _Branch(min(ranks, default=math.inf), sound and all(child.sound for child in children), tree)

    def _finding(self, finding: Finding) -> Iterator[RenderableType]:
        mark, style = ("!", "bold red") if self._first else ("?", "yellow")
        head = one_line(f"{mark} {finding.evidence.reason}", style)
        if finding.id == self._first:
            yield Text.assemble(head, (" (the cause, above)", "dim"))
        else:
            yield head
            yield from self.details(finding)

    def details(self, finding: Finding) -> Iterator[RenderableType]:
        evidence = finding.evidence
        rows = [text(message_of(finding))]
        if evidence.earlier:
            rows.append(text(f"Earlier: {evidence.earlier.removeprefix(COMBINED)}"))
        if event := evidence.event:
            ago = f"{format_duration(self._now - event.observed)} ago"
            rows.append(Text(f"Seen {event.count} times, last {ago}" if event.count > 1 else f"Seen {ago}", "dim"))
        yield Padding(Group(*rows), (0, 0, 0, 2), expand=False)

"""The causes of a survey: one for each causeId, with all the operations that it holds up."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rich.console import RenderableType
from rich.text import Text

from eventwatch.diagnosis.state import Operation
from eventwatch.explain.explanation import Explanation
from eventwatch.explain.parts import Parts
from eventwatch.explain.words import indented, message_of, one_line, shortened
from eventwatch.model.evidence import Finding
from eventwatch.model.text import counted, in_prose, plural

_MOST_SHOWN = 10
_LONGEST_HEADLINE = 90


class SharedCause(NamedTuple):
    finding: Finding
    """The one that states it."""
    operations: list[Operation]
    parts: dict[str, str]
    """The names of the parts that suffer from it, each with its noun."""


def shared_causes(explanations: Iterable[Explanation]) -> list[SharedCause]:
    """The one that holds up most comes first."""
    speakers: dict[str, Finding] = {}
    held: dict[str, dict[str, Operation]] = {}
    named: dict[str, dict[str, str]] = {}
    for explanation in explanations:
        operation, parts = explanation.diagnosis.operation, Parts(explanation)
        for _, finding in explanation.causes():
            id_ = finding.cause_id or finding.id
            if id_ not in speakers or (finding.root_cause and not speakers[id_].root_cause):
                speakers[id_] = finding
            if operation.uid not in held.setdefault(id_, {}):
                held[id_][operation.uid] = operation
                named.setdefault(id_, {}).update(dict.fromkeys(parts.with_cause_of(finding), parts.noun))
    causes = (SharedCause(speakers[id_], list(operations.values()), named[id_]) for id_, operations in held.items())
    return sorted(causes, key=lambda cause: -len(cause.operations))


def quoted(causes: list[SharedCause]) -> set[str]:
    """The messages that the summary gives."""
    return {message_of(cause.finding) for cause in causes[:_MOST_SHOWN] if len(cause.operations) > 1}


def summary(causes: list[SharedCause], room: int) -> Iterator[RenderableType]:
    """`room` is for each cause's message."""
    yield Text(counted(len(causes), "cause") + ":", "bold")
    for cause in causes[:_MOST_SHOWN]:
        namespaces = {operation.owner.namespace for operation in cause.operations}
        where = counted(len(namespaces), "namespace") if len(namespaces) > 1 else "".join(namespaces)
        count = f": {counted(len(cause.operations), 'operation')}{f' in {where}' if where else ''}"
        yield indented(Text.assemble(one_line(_headline(cause.finding), "bold red"), one_line(count)))
        if names := list(cause.parts):
            noun, *others = set(cause.parts.values())
            yield indented(one_line(f"Affects {plural('part' if others else noun, len(names))} {in_prose(names)}"), 4)
        if len(cause.operations) > 1:
            yield indented(one_line(shortened(message_of(cause.finding), room)), 4)
    if len(causes) > _MOST_SHOWN:
        yield indented(Text(f"and {len(causes) - _MOST_SHOWN} more; -o json has them all", "dim"))
    yield Text()


def _headline(finding: Finding) -> str:
    ref = finding.place.ref
    if finding.place.ref.kind.name == "Node" and finding.evidence.reason == "NodeNotReady":
        return f"{ref} is not ready"
    sentence = re.split(r"\. | \(|: ", finding.evidence.message, maxsplit=1)[0].rstrip(".")
    is_about_it = sentence.startswith(str(ref)) and len(sentence) <= _LONGEST_HEADLINE
    return sentence if is_about_it else f"{finding.evidence.reason} on {ref}"

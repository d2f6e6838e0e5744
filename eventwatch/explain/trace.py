"""`--trace`: how each diagnosis came about, for whoever writes a profile."""

from collections.abc import Iterable, Iterator

from rich.console import RenderableType
from rich.text import Text

from eventwatch.explain.explanation import Explanation
from eventwatch.explain.words import indented, one_line


def traces(explanations: Iterable[Explanation]) -> Iterator[RenderableType]:
    members = {each.diagnosis.operation.uid: each for top in explanations for each in [*top.family()][::-1]}
    for explanation in members.values():
        diagnosis = explanation.diagnosis
        if not (trace := diagnosis.trace):
            continue
        yield Text()
        yield one_line(f"Trace of {diagnosis.operation.owner}, under profile {diagnosis.operation.profile}", "bold")
        dismissed = [(note, why) for note, why in explanation.notes]
        too_new = "it has not lasted long enough" + (", or says what another says" if diagnosis.findings else "")
        dismissed += [(finding, too_new) for finding in diagnosis.pending]
        sections = {
            "Phase": trace.phase,
            "Look-ups": [f"{name}: {words}" for name, words in trace.lookups.items()],
            "Values": [f"{name} = {value}" for name, value in trace.values.items()],
            "Dismissed": [
                f"{f.evidence.reason} on {f.place.ref}, as {why}: {f.evidence.message}" for f, why in dismissed
            ],
            "Errors": list(diagnosis.errors),
        }
        for title, rows in sections.items():
            yield from [indented(Text(title, "bold"))] if rows else []
            yield from (indented(one_line(row), 4) for row in rows)

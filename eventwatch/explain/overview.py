"""Every operation that is going on, the urgent ones first, each with its cause and a name to paste."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from eventwatch.explain.answer import Survey
from eventwatch.explain.causes import quoted, shared_causes, summary
from eventwatch.explain.explanation import Explanation
from eventwatch.explain.kinds import spelled
from eventwatch.explain.parts import Parts
from eventwatch.explain.words import (
    VERDICT_STYLES,
    Row,
    data_of,
    indented,
    message_of,
    one_line,
    pace_of,
    phase_of,
    progress_of,
    shortened,
)

_INDENT = 9
_CAUSE_IN_A_PIPE = 500
_CAUSE_ROWS = 4
_RAGGED = 12
"""What wrapping may leave unused of a line."""


def overview(survey: Survey, width: int | None, *, bars: bool = False) -> Iterator[RenderableType]:
    """Without a width, as in a pipe, an operation is one line."""
    causes = shared_causes(survey.explanations)
    if causes and ("" in survey.namespaces or len(causes[0].operations) > 1):
        yield from summary(causes, _CAUSE_IN_A_PIPE if width is None else _CAUSE_ROWS * (width - _RAGGED))
    said = quoted(causes)
    for explanation in survey.explanations:
        owner, verdict = explanation.diagnosis.operation.owner, explanation.verdict
        name = f"{spelled(owner.kind, survey.kinds)}/{owner.name}"
        several = owner.namespace and survey.namespaces != (owner.namespace,)
        head = Text.assemble(
            (f"{verdict:{_INDENT - 1}}", VERDICT_STYLES.get(verdict, "")),
            " ",
            one_line(name, "bold"),
            Text.assemble(" ", one_line(f"-n {owner.namespace}")) if several else "",
        )
        count, parts = len(explanation.causes()), Parts(explanation)
        facts = [
            data_of(explanation),
            phase_of(explanation, survey.now),
            progress_of(explanation, bar=bars),
            pace_of(explanation, survey.now),
            f"{count} findings" if count > 1 else "",
        ]
        phase = one_line("; ".join(filter(None, [", ".join(filter(None, facts)), parts.tally])), "dim")
        if width is None:
            cause = _cause(explanation, parts, _CAUSE_IN_A_PIPE, set())
            yield Text("  ", no_wrap=True).join(filter(None, [head, phase, cause]))
            continue
        yield Row(head, phase, indent=_INDENT)
        if cause := _cause(explanation, parts, _CAUSE_ROWS * (width - _INDENT - _RAGGED), said):
            yield indented(cause, _INDENT)

    if not survey.explanations and not survey.unseen:
        rest = f"; {survey.at_rest} idle or finished" if survey.at_rest else ""
        counts = (survey.paused, "paused"), (survey.failed_earlier, "failed before --lookback")
        if among := " and ".join(f"{count} {what}" for count, what in counts if count):
            rest += f", of which {among}"
        hint = "" if "" in survey.namespaces else " -A looks in every namespace."
        yield one_line(f"No operation is active or has recently failed {survey.where}{rest}.{hint}")


def _cause(explanation: Explanation, parts: Parts, room: int, said: set[str]) -> Text:
    """A message that the summary has `said` is not repeated."""
    if not (causes := explanation.causes()):
        return Text()
    finding = causes[0].finding
    if message_of(finding) in said:
        reason = one_line(finding.evidence.reason, "red")
        return Text.assemble(reason, " ", one_line(f"on {finding.place.ref}"), (" (above)", "dim"))
    affected = parts.affected_by(finding)
    reason = one_line(f"{finding.evidence.reason}{f' for {affected}' if affected else ''}:", "red")
    return Text.assemble(reason, " ", one_line(shortened(message_of(finding), max(40, room - len(reason)))))

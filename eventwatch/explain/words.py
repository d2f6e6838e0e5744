"""The pieces of text that the tree and the list share. Text from the cluster is never taken for markup."""

from rich.text import Text

from eventwatch.explain.case import Case
from eventwatch.model.evidence import Finding
from eventwatch.model.text import COMBINED, printable
from eventwatch.model.times import format_duration

VERDICT_STYLES = {"stuck": "red", "failed": "red", "misconfigured": "yellow", "unknown": "yellow", "running": "green"}


def text(words: str, style: str = "") -> Text:
    return Text(printable(words.replace("\t", " ").replace("\r\n", "\n")), style)


def one_line(words: str, style: str = "") -> Text:
    return text(" ".join(words.split()), style)


def message_of(finding: Finding) -> str:
    return finding.evidence.message.removeprefix(COMBINED)


def phase_of(case: Case, now: float) -> str:
    phase = case.diagnosis.operation.phase
    return f"{phase.name} for {format_duration(now - phase.since)}" if phase else ""

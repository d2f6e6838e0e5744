"""An operation with thousands of objects that fail alike prints the first few, and one line that counts the rest."""

from collections.abc import Collection

from msgspec.structs import replace

from eventwatch.diagnosis.identity import finding_id, make_finding
from eventwatch.model.evidence import Finding
from eventwatch.model.text import substance

MOST_ALIKE = 10


def _likeness(finding: Finding) -> tuple[str, str, str]:
    ref, evidence = finding.place.ref, finding.evidence
    return ref.kind.name, evidence.reason, substance(evidence.message.replace(ref.name, ""))[-200:]


def first_few(findings: list[Finding], owner_uid: str, printed: Collection[str]) -> list[Finding]:
    """In the same order. One whose id is among the `printed` keeps its place."""
    if len(findings) <= MOST_ALIKE + 1:
        return findings
    groups: dict[tuple[str, str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault(_likeness(finding), []).append(finding)
    shown: dict[str, Finding] = {}
    for likeness, group in groups.items():
        group.sort(key=lambda finding: finding.id not in printed)
        room = max(MOST_ALIKE, sum(finding.id in printed for finding in group))
        shown |= {finding.id: finding for finding in group[:room]}
        if rest := group[room:]:
            shown[rest[-1].id] = _count(finding_id(owner_uid, "more", *likeness), rest)
    return [shown[finding.id] for finding in findings if finding.id in shown]


def _count(id_: str, rest: list[Finding]) -> Finding:
    first = rest[0]
    message = (
        f"{len(rest)} more with the same trouble, this one among them; `eventwatch explain -o json` lists all. "
        f"{first.evidence.message}"
    )
    # A change in the number is no news. The reminders carry it.
    counted = make_finding(id_, replace(first.evidence, message=message, earlier=""), first.place, id_)
    return replace(counted, root_cause=first.root_cause, cause_id=first.cause_id)

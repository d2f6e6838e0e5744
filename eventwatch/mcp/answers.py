"""Short answers for an assistant, whose context is small. What could not be checked always comes first."""

from collections import Counter
from collections.abc import Iterator

from eventwatch.model.errors import UserError
from eventwatch.model.objects import Json
from eventwatch.model.text import cut, in_prose, listing
from eventwatch.model.times import format_duration

PAGE = 6000
"""Characters."""
_MESSAGE = 240
_OWNERS = 3
_URGENCY = {"failed": 0, "stuck": 1, "running": 2}
"""The parts in trouble must be on the first page."""


def paged(text: str, number: int) -> str:
    pages = [""]
    for line in text.splitlines(keepends=True):
        for start in range(0, len(line), PAGE):
            if len(pages[-1]) + len(piece := line[start : start + PAGE]) > PAGE:
                pages.append("")
            pages[-1] += piece
    if not 1 <= number <= len(pages):
        raise UserError(f"there is no page {number}: the answer has {len(pages)}")
    more = f"\n[Page {number} of {len(pages)}. Ask again with page={number + 1} for more.]"
    return pages[number - 1].rstrip("\n") + (more if number < len(pages) else "")


def overview(document: Json) -> str:
    """From `explain -o json`: each cause once, and then a line for each operation."""
    operations, causes = document["operations"], document["causes"]
    states = Counter(operation["state"] for operation in operations)
    lines = [*_unseen(document), f"Operations: {_counts(states) or 'none is under way or has failed lately'}."]
    if operations:
        lines.append("For one in full, call explain with its KIND/NAME and namespace.")
    if causes:
        lines += ["", f"Causes ({len(causes)}):", *(line for cause in causes for line in _cause(cause))]
    if operations:
        lines += ["", "Operations:", *map(_operation, operations)]
    return "\n".join(lines)


def claims(document: Json) -> str:
    """From `coverage -o json`, which has the worst first."""
    counts = {state: count for state, count in document["counts"].items() if count}
    lines = [*_unseen(document), f"Claims: {_counts(counts) or 'none'}."]
    if document["claims"]:
        lines.append("For one in full, call coverage with its name as claim, and its namespace.")
    for claim in document["claims"]:
        facts = [f"last good backup {claim['lastSuccessTime'] or 'none'}", _short(claim["why"] or "")]
        lines.append(f"{claim['state']} {claim['namespace']}/{claim['name']}: {'; '.join(filter(None, facts))}")
    return "\n".join(lines)


def history(document: Json) -> str:
    """From `timeline -o json`. The terminal's bars would mean little to an assistant."""
    times = f"{document.get('startTime', 'an unknown start')} to {document.get('endTime') or document['time']}"
    lines = [*_unseen(document), f"{_target(document)}: {document['state']}, {times}."]
    tally = _counts({state: count for state, count in document["tally"].items() if count})
    sections = {
        "Not known": document["notKnown"],
        "Findings": list(map(_finding, document["findings"])),
        "Phases": list(map(_span, document["phases"])),
        f"Parts ({tally}). For one in full, give its name as part": [
            _part(part) for part in sorted(document["parts"], key=lambda part: _URGENCY.get(part["state"], 3))
        ],
    }
    for title, entries in sections.items():
        lines += ["", f"{title}:", *entries] if entries else []
    return "\n".join(lines)


def _finding(finding: Json) -> str:
    where = finding.get("part") or finding.get("object")
    what = f"{finding['eventReason']}{f' on {where}' if where else ''}"
    state = " ".join(filter(None, [finding.get("findingState"), finding.get("endTime")]))
    return f"{finding.get('startTime', '')} {what} ({state}): {_short(finding.get('eventMessage', ''))}".strip()


def _span(span: Json) -> str:
    return f"{span.get('startTime', '')} {span['name']}, {format_duration(span['seconds'])}".strip()


def _part(part: Json) -> str:
    facts = [
        f"{word} {part[key]}" for word, key in (("in", "step"), ("from", "startTime"), ("to", "endTime")) if key in part
    ]
    return " ".join([f"{part['name']}: {part['state']}", *facts])


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {state}" for state, count in counts.items())


def _unseen(document: Json) -> list[str]:
    reasons = [f"  {_short(reason)}" for reason in document["unseen"]]
    return ["Not everything could be checked, so this is no all-clear:", *reasons] if reasons else []


def _short(message: str) -> str:
    return cut(" ".join(message.split()), _MESSAGE)


def _target(owner: Json) -> str:
    namespace = owner.get("ownerNamespace")
    return f"{owner['ownerKind'].lower()}/{owner['ownerName']}{f' in {namespace}' if namespace else ''}"


def _cause(cause: Json) -> Iterator[str]:
    name = "/".join(filter(None, [cause.get("objectNamespace"), cause["objectName"]]))
    yield f"- {cause['eventReason']} on {cause['objectKind']} {name}: {_short(cause['eventMessage'])}"
    parts = f"; parts {in_prose(cause['parts'])}" if "parts" in cause else ""
    yield f"  Affects {listing([_target(owner) for owner in cause['owners']], _OWNERS)}{parts}"


def _operation(operation: Json) -> str:
    percent = operation.get("progressPercent")
    facts = [operation.get("phase"), None if percent is None else f"{percent}%"]
    if (parts := dict(operation.get("parts", {}))).get("total", 0) > 1:
        facts.append(f"{parts.pop('total')} parts ({_counts({state: n for state, n in parts.items() if n})})")
    facts += [finding["eventReason"] for finding in operation["findings"][:1]]
    return f"{operation['state']} {_target(operation)}: {', '.join(filter(None, facts))}".removesuffix(": ")

"""`--report conditions`: the step, the failing checks and the causes of a failure, in the owner's own status."""

import re
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec

from eventwatch.cluster.api.client import Refused
from eventwatch.cluster.api.link import Link
from eventwatch.diagnosis.monitor import Update
from eventwatch.diagnosis.state import Diagnosis, OperationState
from eventwatch.model.objects import Json, Ref
from eventwatch.model.text import cut, printable, substance
from eventwatch.model.times import format_time
from eventwatch.report.reporter import Reporter
from eventwatch.report.writes import Writes, cause_in_words

FILLED = "eventwatch: "
"""Opens a message that eventwatch put into the operator's condition, so that a profile can tell it from evidence."""
SPACING = 1.0
_MESSAGE_LIMIT = 8000  # characters; the API server takes 32768 bytes
_TRIES = 5


class Own(NamedTuple):
    """A condition of eventwatch's own."""

    type: str
    true: bool
    reason: str
    message: str


class Fill(NamedTuple):
    """A message for a condition of the operator's, as long as that still has the one that was seen."""

    type: str
    seen: str
    message: str


class _Wish(NamedTuple):
    owner: Ref
    uid: str
    edits: list[Own | Fill]


def _conditions(plain: Any) -> list[Json]:
    status = plain.get("status")
    conditions = status.get("conditions") if isinstance(status, dict) else None
    return [c for c in conditions if isinstance(c, dict)] if isinstance(conditions, list) else []


def _word(text: str) -> str:
    return re.sub("^[^A-Za-z]+|[^A-Za-z0-9]", "", text) or "Unknown"


def edits(diagnosis: Diagnosis, present: list[Json]) -> Iterator[Own | Fill]:
    owner, phase, findings = diagnosis.operation.owner, diagnosis.operation.phase, diagnosis.findings
    for rule in diagnosis.conditions:
        if rule.shows == "progress" and phase:
            cause = f": {cause_in_words(findings[0], owner)}" if findings else ""
            message = printable(phase.description) + cause
            yield Own(rule.type, diagnosis.state is OperationState.ACTIVE, _word(phase.name), message)
        elif rule.shows == "checks":
            lasting = (check for check in diagnosis.checks if check.id in diagnosis.lasting_checks)
            if failing := sorted(lasting, key=lambda check: check.evidence.reason):
                message = " ".join(printable(check.evidence.message) for check in failing)
                yield Own(rule.type, True, _word(failing[0].evidence.reason), message)
            elif diagnosis.complete and not diagnosis.checks:
                yield Own(rule.type, False, "ChecksPass", "No check fails.")
        elif rule.shows == "causes" and diagnosis.state is OperationState.FAILED:
            # What is said about the owner itself, the condition says already.
            causes = [finding for finding in findings if finding.place.ref != owner]
            causes.sort(key=lambda finding: (finding.evidence.since or 0, finding.place.ref.name))
            seen = next((str(c.get("message", "")) for c in present if c.get("type") == rule.type), None)
            # The diagnosis of a failure is not made again, so the rule's `when` does not see what was written since.
            if causes and seen is not None and not seen.startswith(FILLED):
                room = max(200, _MESSAGE_LIMIT // len(causes))
                errors = "; ".join(cause_in_words(finding, owner, room) for finding in causes)
                yield Fill(rule.type, seen, FILLED + errors + (f" ({seen})" if seen else ""))


def edited(present: list[Json], wanted: list[Own | Fill], now: str) -> list[Json]:
    """The whole list, with every other condition as it was and new ones last. Equal to `present` if nothing changes."""
    result = list(present)
    for edit in wanted:
        index = next((i for i, condition in enumerate(result) if condition.get("type") == edit.type), None)
        before = {} if index is None else result[index]
        message = cut(edit.message, _MESSAGE_LIMIT)
        if isinstance(edit, Fill):
            if index is not None and before.get("message", "") == edit.seen:
                result[index] = before | {"message": message}
            continue
        status = str(edit.true)
        same = (before.get("status"), before.get("reason")) == (status, edit.reason)
        if (same and substance(str(before.get("message"))) == substance(message)) or not (before or edit.true):
            continue
        since = before.get("lastTransitionTime", now) if before.get("status") == status else now
        after = {"type": edit.type, "status": status, "reason": edit.reason, "message": message}
        after["lastTransitionTime"] = since
        if index is None:
            result.append(after)
        else:
            result[index] = after
    return result


class ConditionReporter(Reporter):
    def __init__(self, link: Link, leading: Callable[[], bool]) -> None:
        self._link = link
        self._writes = Writes("a condition", self._write, leading)

    async def run(self) -> None:
        await self._writes.run(SPACING)

    def diagnosed(self, update: Update) -> None:
        owner, uid = update.owner, update.owner.metadata.uid
        if not (diagnosis := update.diagnosis):
            return
        if diagnosis.state is OperationState.DELETED or not diagnosis.conditions:
            self._writes.waiting.pop(uid, None)
            return
        # The causes of a failure are given once, so a later diagnosis does not withdraw them.
        if diagnosis.loading or (diagnosis.state is OperationState.FAILED and not diagnosis.findings):
            return
        present = _conditions(owner.plain())
        wanted = list(edits(diagnosis, present))
        if edited(present, wanted, "") == present:
            self._writes.waiting.pop(uid, None)
        else:
            self._writes.put(uid, _Wish(diagnosis.operation.owner, uid, wanted))

    async def _write(self, wish: _Wish) -> None:
        client, owner = self._link.client, wish.owner
        if not (resource := await self._link.discovery.resource(owner.kind)):
            return
        path = resource.path(owner.namespace, owner.name)
        for tries_left in reversed(range(_TRIES)):
            try:
                fresh = msgspec.json.decode(await client.call("GET", path))
            except Refused as refusal:
                if refusal.status == 404:
                    return
                raise
            present = _conditions(fresh)
            conditions = edited(present, wish.edits, format_time(time.time()))
            if fresh["metadata"]["uid"] != wish.uid or conditions == present:
                return
            # A merge patch replaces the whole list. The resourceVersion makes it fail if the operator wrote since.
            version = fresh["metadata"]["resourceVersion"]
            patch = {"metadata": {"resourceVersion": version}, "status": {"conditions": conditions}}
            try:
                # Only the subresource: an owner without one is refused, since its whole object would be written.
                await client.call("PATCH", f"{path}/status", body=patch, content_type="application/merge-patch+json")
                return
            except Refused as refusal:
                if refusal.status != 409 or not tries_left:
                    raise

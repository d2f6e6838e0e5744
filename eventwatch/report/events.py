"""`--report events`: each finding as one Warning Event on its owner, and a Normal one when it is resolved."""

import time
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from eventwatch.cluster.api.client import Client, Refused, segment
from eventwatch.diagnosis.ledger import Change
from eventwatch.diagnosis.state import Operation
from eventwatch.model.events import COMPONENT, Event
from eventwatch.model.evidence import Finding
from eventwatch.model.text import cut, printable
from eventwatch.model.times import format_time
from eventwatch.report.reporter import Reporter
from eventwatch.report.writes import Writes, cause_in_words

SPACING = 5.0
_MESSAGE_BYTES = 1000


class _Post(NamedTuple):
    operation: Operation
    name: str
    type: str
    reason: str
    message: str
    time: str


def _message(opening: str, finding: Finding, operation: Operation) -> str:
    limit = _MESSAGE_BYTES
    while True:
        head = cut(opening, limit // 3)
        message = head + cause_in_words(finding, operation.owner, limit - len(head))
        if len(message.encode(errors="replace")) <= _MESSAGE_BYTES:
            return message
        limit = limit * 7 // 8


class EventReporter(Reporter):
    def __init__(self, client: Client, leading: Callable[[], bool]) -> None:
        self._client = client
        self._writes = Writes("an Event", self._post, leading)

    async def run(self) -> None:
        await self._writes.run(SPACING)

    def changed(self, change: Change) -> None:
        operation, finding = change.operation, change.finding
        if not (operation and finding):
            return
        # The name is the finding's, so that repeats, restarts and other replicas all update one Event.
        name = f"{operation.owner.name[:200].rstrip('.-')}.{finding.id}"
        type_, reason = "Warning", finding.evidence.reason
        opening = f"{operation.phase.description.rstrip('.')}: " if operation.phase else ""
        if change.resolution:
            name, type_, reason, opening = f"{name}.end", "Normal", "Resolved", f"{reason} ({change.resolution}): "
        message = _message(printable(opening), finding, operation)
        self._writes.put(name, _Post(operation, name, type_, reason, message, format_time(time.time())))

    async def _post(self, post: _Post) -> None:
        owner = post.operation.owner
        events = f"/api/v1/namespaces/{segment(owner.namespace or 'default')}/events"
        latest = {"reason": post.reason, "message": post.message, "lastTimestamp": post.time}
        try:
            await self._client.call(
                "POST",
                events,
                body={
                    "metadata": {"name": post.name},
                    "involvedObject": {
                        "apiVersion": owner.kind.api_version,
                        "kind": owner.kind.name,
                        "namespace": owner.namespace,
                        "name": owner.name,
                        "uid": post.operation.uid,
                    },
                    "source": {"component": COMPONENT},
                    "reportingComponent": COMPONENT,
                    "type": post.type,
                    "count": 1,
                    "firstTimestamp": post.time,
                    **latest,
                },
            )
        except Refused as refusal:
            if refusal.status != 409:
                raise
            path = f"{events}/{segment(post.name)}"
            count = msgspec.json.decode(await self._client.call("GET", path), type=Event).count + 1
            patch = latest | {"count": count}
            await self._client.call("PATCH", path, body=patch, content_type="application/merge-patch+json")

"""The three line formats, each a short chain of structlog processors from a Change to bytes."""

import re
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal

import msgspec
import structlog
from structlog.typing import EventDict, Processor

from eventwatch.diagnosis.ledger import Change
from eventwatch.diagnosis.state import Operation
from eventwatch.model.evidence import Finding
from eventwatch.model.objects import Json
from eventwatch.model.text import cut
from eventwatch.model.times import format_time
from eventwatch.report.console import finding_rows, width_of

Format = Literal["json", "mtc", "console"]
MAX_BYTES = 8000

_FOUND = {
    "event": "abnormal event for",
    "status": "abnormal status for",
    "check": "failed check for",
    "log": "error in log of",
    "stall": "stall at",
}


def line_of(change: Change, now: float) -> Json:
    """The keys of the `json` format. Those with no value are left out."""
    operation, finding = change.operation, change.finding
    line: Json = {
        "level": {"open": "warn", "ongoing": "warn", "failed": "error"}.get(change.state or "", "info"),
        "ts": int(now * 1000),
        "time": format_time(now, "milliseconds"),
        "logger": f"{operation.logger}|{operation.uid[:5]}" if operation else "eventwatch",
        "msg": _headline(change),
        "schemaVersion": 1,
        "findingId": finding and finding.id,
        "findingState": change.state,
        "resolution": change.resolution,
        "evidenceType": finding and finding.evidence.type,
    }
    line |= _of_operation(operation, now) if operation else {}
    line |= _of_finding(finding) if finding else {}
    if operation:
        line["outcome"] = (operation.outcome or "failed") if change.state == "failed" else None
        # A profile may have a tag that is older than the key of the same name. Its users' queries rest on the tag.
        line |= {name: value for name, value in operation.tags.items() if value}
    return {key: value for key, value in line.items() if value not in (None, "")}


def _headline(change: Change) -> str:
    finding = change.finding
    if not finding:
        return "Phase changed"
    if finding.evidence.type == "blind":
        return f"{'No longer blind to' if change.resolution else 'Blind to'} {finding.place.what}"
    return f"{'Resolved' if change.resolution else 'Found'} {_FOUND[finding.evidence.type]} {finding.place.what}"


def _of_operation(operation: Operation, now: float) -> Json:
    owner, phase, parent = operation.owner, operation.phase, operation.parent
    return {
        "ownerKind": owner.kind.name,
        "ownerNamespace": owner.namespace,
        "ownerName": owner.name,
        "parentKind": parent and parent.kind.name,
        "parentName": parent and parent.name,
        **operation.tags,
        "phase": phase and phase.name,
        "phaseDescription": phase and phase.description,
        "waitingSeconds": phase and max(0, int(now - phase.since)),
        "progressPercent": operation.progress_percent,
    }


def _of_finding(finding: Finding) -> Json:
    ref, evidence, event = finding.place.ref, finding.evidence, finding.evidence.event
    return {
        "objectCluster": ref.cluster.name,
        "clusterRole": finding.place.role,
        "objectKind": ref.kind.name,
        "objectNamespace": ref.namespace,
        "objectName": ref.name,
        "pod": ref.path if ref.kind.name == "Pod" else None,
        "part": finding.place.part,
        **dict(finding.place.details),
        "rootCause": finding.root_cause,
        "causeId": finding.cause_id or finding.id,
        "eventType": event and ("Warning" if event.warning else "Normal"),
        "eventReason": evidence.reason,
        "eventMessage": evidence.message,
        "eventEarlierMessage": evidence.earlier,
        "eventCount": event and event.count,
        "eventFirstTimestamp": event and format_time(event.first),
        "eventLastTimestamp": event and format_time(event.last),
    }


def _as_mig_controller(_: object, __: str, line: EventDict) -> EventDict:
    """MTC's owners as mig-controller logs them, so that searches of its log work on this one."""
    if line["event"] != "mtc":
        return line
    if line.get("eventType") != "Warning" or line["findingState"] == "resolved":
        raise structlog.DropEvent
    kind, path = line["objectKind"], "/".join(filter(None, [line.get("objectNamespace"), line["objectName"]]))
    first = datetime.fromisoformat(line["eventFirstTimestamp"]).astimezone()
    return {
        "level": "info",
        **{key: line[key] for key in ("ts", "logger", "msg", "dvm", "migMigration", "phase") if key in line},
        kind.lower(): path,
        kind: path,
        **{key: line[key] for key in ("eventType", "eventReason", "eventMessage")},
        "eventFirstTimestamp": f"{first:%Y-%m-%d %H:%M:%S %z %Z}",
    }


# JSON allows these unescaped, but terminals act on them and some readers split lines at them.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def encode(line: Json) -> bytes:
    """One line of JSON within MAX_BYTES. Its longest values are cut, never the JSON."""
    line = {key: value for key, value in line.items() if key != "event"}
    whole = dict(line)
    while True:
        encoded = _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", msgspec.json.encode(line).decode()).encode()
        if len(encoded) < MAX_BYTES:
            return encoded + b"\n"
        # The finding's own message gets twice the room of any other value.
        key = max(line, key=lambda key: len(str(line[key]).encode()) * (1 if key == "eventMessage" else 2))
        line[key] = cut(whole[key], len(line[key]) * 7 // 8)


def _json(_: object, __: str, line: EventDict) -> bytes:
    return encode(dict(line))


def _console(colour: bool) -> Processor:
    return lambda _, __, line: finding_rows(dict(line), colour=colour, width=width_of(1))


class _Destination:
    def __init__(self, write: Callable[[bytes], None]) -> None:
        self.msg = write


class Printer:
    def __init__(
        self,
        write: Callable[[bytes], None],
        format_: Format,
        *,
        progress: bool,
        colour: bool,
        clock: Callable[[], float] = time.time,
    ) -> None:
        chains: dict[Format, list[Processor]] = {
            "json": [_json],
            "mtc": [_as_mig_controller, _json],
            "console": [_console(colour)],
        }
        self._progress = progress
        self._clock = clock
        self._log: Any = structlog.wrap_logger(_Destination(write), chains[format_], structlog.BoundLogger).bind()

    def __call__(self, change: Change) -> None:
        if change.finding or self._progress:
            # structlog's `event` carries the profile's name down the chain, and is not printed.
            profile = change.operation.profile if change.operation else "blind"
            self._log.bind(**line_of(change, self._clock())).msg(profile)

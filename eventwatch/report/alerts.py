"""What an alert says: its labels, which identify it to Alertmanager, and its annotations, which people read."""

import hashlib
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from eventwatch.diagnosis.state import Operation
from eventwatch.model.errors import UserError
from eventwatch.model.evidence import DATA_NAMESPACE, LABEL_PREFIX, Finding
from eventwatch.model.objects import Kind
from eventwatch.model.text import cut, in_prose, names_all, printable
from eventwatch.profiles.shorthand import PART_TAG
from eventwatch.report.whose_data import whose_data
from eventwatch.report.writes import cause_in_words

STUCK, FAILED, BLIND = "OperationStuck", "OperationFailed", "EventwatchBlind"
_OWN_LABELS = ("alertname", "cause_id", "reason", "owner_kind", "namespace", "owner_name", "data_namespace")
_SHARD = "namespaces_hash"
_MOST_CAUSES = 10
_MOST_NAMESPACES = 20
_MOST_PARTS = 10
_LONGEST_DESCRIPTION = 1500

Fingerprint = frozenset[tuple[str, str]]


class Alert(msgspec.Struct, frozen=True, dict=True):
    labels: dict[str, str]
    annotations: dict[str, str]
    starts_at: float
    """When it was raised, not when the trouble began: Alertmanager skips `group_wait` for an alert that is old."""
    ends_at: float | None = None
    needs_lease: bool = True
    """False for an alert that says why there may be no leader to send it."""

    @cached_property
    def fingerprint(self) -> Fingerprint:
        return frozenset(self.labels.items())


def extra_labels(pairs: Iterable[str]) -> dict[str, str]:
    """The values of --alert-label."""
    labels = {}
    for pair in pairs:
        if not (match := re.fullmatch(r"([A-Za-z_][A-Za-z0-9_]*)=(.+)", pair)) or not pair.isprintable():
            raise UserError(f"--alert-label: {pair!r} is not of the form NAME=VALUE, such as cluster=prod")
        if match[1] in (*_OWN_LABELS, _SHARD):
            raise UserError(f"--alert-label: eventwatch sets the label {match[1]} itself")
        labels[match[1]] = match[2]
    return labels


def summary(name: str, operation: Operation, trouble: str = "") -> str:
    """`trouble` takes the place of the usual words."""
    data = f" ({words})" if (words := whose_data(operation)) else ""
    if trouble:
        return printable(f"{operation.owner} {trouble}{data}")
    if name == FAILED:
        return printable(f"{operation.owner} has {'partly ' if operation.outcome == 'partial' else ''}failed{data}")
    return printable(f"{operation.owner} is stuck{f' in {operation.phase.name}' if operation.phase else ''}{data}")


def _description(cause: Finding, findings: Sequence[Finding], operation: Operation) -> str:
    """The parts that fail alike are one alert, which names them."""
    alike = (finding for finding in findings if (finding.cause_id or finding.id) == (cause.cause_id or cause.id))
    parts = sorted({finding.place.part for finding in alike} - {""})
    if not parts and operation.parent and (works_for := operation.tags.get(PART_TAG)):
        parts = [works_for]
    words = cause_in_words(cause, operation.owner)
    affects = "" if names_all(words, parts) else cut(printable(f"Affects {in_prose(parts, _MOST_PARTS)}. "), 500)
    return affects + cut(words, _LONGEST_DESCRIPTION - len(affects))


def _data_labels(operation: Operation, finding: Finding) -> dict[str, str]:
    keys = dict(finding.place.details) | dict(operation.tags)
    copied = {key: value for key, value in keys.items() if key.startswith(LABEL_PREFIX)}
    return {"data_namespace": keys.get(DATA_NAMESPACE, "")} | copied


@dataclass(frozen=True)
class ExplainFlags:
    """The daemon's flags that `explain` needs to come to the same finding."""

    always: Sequence[str] = ()
    profiles: Sequence[str] = ()
    """The values of --profile."""
    remotes: Mapping[str, str] = field(default_factory=dict)
    discover: bool = False

    def to_reach(self, finding: Finding) -> list[str]:
        cluster = finding.place.ref.cluster
        if cluster.name in self.remotes and not cluster.local:
            return ["--remote", f"{cluster.name}={self.remotes[cluster.name]}"]
        return ["--discover-clusters"] if self.discover and not cluster.local else []


@dataclass(frozen=True)
class AlertBuilder:
    extra_labels: Mapping[str, str]
    spell: Callable[[Kind], str]
    """A kind as `explain` takes it."""
    flags: ExplainFlags = ExplainFlags()
    own_profiles: Collection[str] = ()
    """The names of the profiles that are not built in."""
    namespaces: Sequence[str] = ()

    def for_operation(
        self, name: str, operation: Operation, findings: Sequence[Finding], now: float, trouble: str = ""
    ) -> list[Alert]:
        """One alert for each cause. `findings` are ordered cause first."""
        causes: dict[str, Finding] = {}
        for finding in [finding for finding in findings if finding.root_cause] or findings:
            causes.setdefault(finding.cause_id or finding.id, finding)
        owner = operation.owner
        scope = ["-n", owner.namespace] if owner.namespace else []
        labels = {"owner_kind": owner.kind.name, "namespace": owner.namespace, "owner_name": owner.name}
        command = ["eventwatch", "explain", *scope, f"{self.spell(owner.kind)}/{owner.name}", *self.flags.always]
        annotations = {"summary": summary(name, operation, trouble), "owner_uid": operation.uid}
        if operation.parent:
            annotations |= {"parent_kind": operation.parent.kind.name, "parent_name": operation.parent.name}
        if operation.profile in self.own_profiles:
            command += [word for path in self.flags.profiles for word in ("--profile", path)]
            annotations["command_note"] = (
                f"It needs the profile {operation.profile}, which is not built in: give --profile your copy of it."
            )
        return [
            Alert(
                self._labels(name, finding, labels | _data_labels(operation, finding)),
                annotations
                | {
                    "description": _description(finding, findings, operation),
                    "command": shlex.join([*command, *self.flags.to_reach(finding)]),
                },
                now,
            )
            for finding in list(causes.values())[:_MOST_CAUSES]
        ]

    def for_blindness(self, finding: Finding, now: float, *, needs_lease: bool) -> Alert:
        scope = ["-n", ",".join(self.namespaces)] if 0 < len(self.namespaces) <= _MOST_NAMESPACES else ["-A"]
        annotations = {
            "summary": printable(f"eventwatch is blind to {finding.place.what}"),
            "description": cut(printable(finding.evidence.message), _LONGEST_DESCRIPTION),
            "command": shlex.join(["eventwatch", "explain", *scope, *self.flags.to_reach(finding)]),
        }
        return Alert(self._labels(BLIND, finding, {_SHARD: self._shard}), annotations, now, needs_lease=needs_lease)

    def is_own_blindness(self, alert: Alert) -> bool:
        """It has the labels that this daemon would give it, so it is neither another shard's nor another cluster's."""
        own = {"severity": "warning", **self.extra_labels, _SHARD: self._shard}
        others = {key: value for key, value in alert.labels.items() if key not in _OWN_LABELS}
        return others == {key: value for key, value in own.items() if value}

    @cached_property
    def _shard(self) -> str:
        """Without it, one shard's recovery would end the alert of another that is still blind."""
        return hashlib.sha256(",".join(sorted(self.namespaces)).encode()).hexdigest()[:8] if self.namespaces else ""

    def _labels(self, name: str, finding: Finding, owner: Mapping[str, str]) -> dict[str, str]:
        reason = cut(printable(finding.evidence.reason), 128)
        own = {"alertname": name, "cause_id": finding.cause_id or finding.id, "reason": reason, **owner}
        # Alertmanager drops empty labels, and an alert that is read back from it must equal the one that was sent.
        return {key: value for key, value in {"severity": "warning", **self.extra_labels, **own}.items() if value}

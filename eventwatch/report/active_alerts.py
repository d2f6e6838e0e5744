"""Which alerts are firing, and which have just ended.

Every replica keeps this up from the Monitor's updates. It does no I/O and reads no clock. A new leader also inherits
the alerts that an Alertmanager still has, because a diagnosis made later may lack what the earlier one had seen.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from eventwatch.diagnosis.monitor import Update
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Diagnosis, Operation, OperationState
from eventwatch.model.evidence import LAST_RUN_FAILED
from eventwatch.model.objects import LOCAL, Ref
from eventwatch.report.alerts import BLIND, FAILED, STUCK, Alert, AlertBuilder, Fingerprint, summary
from eventwatch.report.reporter import Blindness

LIFETIME = 600.0
"""How long Alertmanager keeps an alert that is not sent again. A restart or failover has this long."""
LEAST_FAILURE = 600.0
"""A failure's alert stands at least this long. One that ends within `group_wait` is never sent to anybody."""
_RESEND_ENDED = 300.0
_MARGIN = 10.0
_TAKE_OVER = 60.0
"""An inherited failure stands at least this long, in which its schedule is diagnosed."""
_MOST_KEPT = 20_000
"""Of each kind of record that outlives its owner: ended alerts, deleted owners' failures, and inherited alerts."""
_RUNNING = (OperationState.ACTIVE, OperationState.FAILING, OperationState.UNKNOWN)

_Name = tuple[str, str, str]


@dataclass
class _Failure:
    alerts: list[Alert]
    time: float
    until: float


@dataclass
class _OwnerAlerts:
    operation: Operation
    stuck: dict[str, Alert] = field(default_factory=dict)
    """By cause_id."""
    unconfirmed: dict[str, tuple[Alert, float]] = field(default_factory=dict)
    """Inherited alerts whose finding this process has not seen yet, and until when it may take."""
    failure: _Failure | None = None
    last_run: Alert | None = None
    """For LastRunFailed. It is sent only if the run's own alerts, which stand for as long, are not."""
    deleted: bool = False
    blind: bool = False
    """Something that its diagnosis needs cannot be read, so the absence of a finding proves nothing."""


def _continued(alert: Alert, earlier: Alert | None) -> Alert:
    """Keeps the labels that a cause was first sent with: other labels would be another alert."""
    return replace(alert, labels=earlier.labels, starts_at=earlier.starts_at) if earlier else alert


class ActiveAlerts:
    def __init__(
        self,
        builder: AlertBuilder,
        settings: Settings,
        diagnosis_of: Callable[[str], Diagnosis | None],
        owner_is_unreadable: Callable[[Alert], bool] = lambda _: False,
    ) -> None:
        """`diagnosis_of` takes an owner's uid."""
        self._owner_is_unreadable = owner_is_unreadable
        self.builder = builder
        self._settings = settings
        self._diagnosis_of = diagnosis_of
        self._owners: dict[str, _OwnerAlerts] = {}
        self._last_success: dict[Ref, float] = {}
        self._failing_since: dict[Ref, float] = {}
        """For each recurring owner whose last run has failed, when that began. 0 for one that cannot be read."""
        self._blind: dict[str, Alert] = {}
        self._inherited_blind: dict[Fingerprint, tuple[Alert, float]] = {}
        """With the earliest time at which each may end."""
        self._inherited: dict[str, tuple[dict[Fingerprint, Alert], float]] = {}
        self._firing: dict[Fingerprint, Alert] = {}
        self._ended: dict[Fingerprint, Alert] = {}

    def observe(self, update: Update, now: float, *, monitored: bool) -> None:
        """`monitored` is False if this is the owner's last update."""
        uid = update.owner.metadata.uid
        if diagnosis := update.diagnosis:
            operation = diagnosis.operation
            if operation.last_success:
                self._last_success[operation.owner] = operation.last_success
            self._note_standing_failure(diagnosis)
            if diagnosis.findings or uid in self._owners:
                self._diagnosed(self._owners.setdefault(uid, _OwnerAlerts(operation)), update, diagnosis, now)
        if owner := self._owners.get(uid):
            owner.blind = _is_blind(diagnosis)
        if not monitored:
            self._last_success.pop(update.owner.ref(LOCAL), None)
            self._failing_since.pop(update.owner.ref(LOCAL), None)
            if owner := self._owners.get(uid):
                owner.stuck, owner.unconfirmed, owner.last_run = {}, {}, None
                # The Monitor also lets go of a schedule's earlier run, which still exists.
                owner.deleted = not diagnosis or diagnosis.state is OperationState.DELETED or bool(update.outcome)
                if len(self._owners) > _MOST_KEPT:
                    del self._owners[uid]

    def _note_standing_failure(self, diagnosis: Diagnosis) -> None:
        owner, findings = diagnosis.operation.owner, diagnosis.findings
        began = [finding.evidence.since or 0 for finding in findings if finding.evidence.reason == LAST_RUN_FAILED]
        past = diagnosis.recurrence
        # An owner that is its own run gets that finding only when it no longer shows the failure.
        has_failed = past and not past.paused and diagnosis.state is OperationState.FAILED
        if began or has_failed:
            self._failing_since[owner] = min(began, default=0)
        elif _is_blind(diagnosis):
            self._failing_since.setdefault(owner, 0)
        elif diagnosis.state is not OperationState.FAILING:
            self._failing_since.pop(owner, None)

    def _diagnosed(self, owner: _OwnerAlerts, update: Update, diagnosis: Diagnosis, now: float) -> None:
        operation, findings = diagnosis.operation, diagnosis.findings
        failed = diagnosis.state is OperationState.FAILED
        if failed and update.outcome and findings:
            time = min(diagnosis.end or now, now)
            alerts = self.builder.for_operation(FAILED, operation, findings, now)
            owner.failure = _Failure(alerts, time, max(time + self._settings.lookback, now + LEAST_FAILURE))
        earlier = {cause: alert for cause, (alert, _) in owner.unconfirmed.items()} | owner.stuck
        last_run = [finding for finding in findings if finding.evidence.reason == LAST_RUN_FAILED]
        others, trouble = [finding for finding in findings if finding not in last_run], diagnosis.trouble_between_runs
        stuck = [] if failed else self.builder.for_operation(STUCK, operation, others, now, trouble)
        alert = next(iter(self.builder.for_operation(FAILED, operation, last_run, now, trouble)), None)
        is_same = alert and owner.last_run and alert.labels == owner.last_run.labels
        owner.last_run = alert and _continued(alert, owner.last_run if is_same else None)
        owner.stuck = {(cause := alert.labels["cause_id"]): _continued(alert, earlier.get(cause)) for alert in stuck}
        percents = {operation.progress_percent, owner.operation.progress_percent}
        progressed = len(percents) > 1 and not (None in percents and (owner.blind or _is_blind(diagnosis)))
        owner.operation = operation
        owner.unconfirmed = {
            cause: (alert, until)
            for cause, (alert, until) in owner.unconfirmed.items()
            if cause not in owner.stuck and not progressed and _may_still_hold(alert, diagnosis)
        }

    def set_blindness(self, blindness: Blindness, now: float) -> None:
        self._blind = {
            finding.id: _continued(
                self.builder.for_blindness(finding, now, needs_lease=finding not in blindness.without_lease),
                self._blind.get(finding.id),
            )
            for finding in blindness.findings
        }
        suspected = blindness.suspected
        for key, (alert, until) in list(self._inherited_blind.items()):
            cause = alert.labels["cause_id"]
            if cause in self._blind:
                del self._inherited_blind[key]
            elif suspected is None or cause in suspected:
                self._inherited_blind[key] = alert, now + _MARGIN
            elif now >= until:
                del self._inherited_blind[key]

    def inherit(self, alerts: Iterable[Alert], now: float) -> None:
        """Takes what an Alertmanager has. Only those about an owner that is watched here are taken over."""
        for alert in alerts:
            if not {"cause_id", "reason"} <= alert.labels.keys():
                continue
            if alert.labels.get("alertname") == BLIND:
                if self.builder.is_own_blindness(alert) and alert.fingerprint not in self._ended:
                    self._inherited_blind[alert.fingerprint] = alert, now + _MARGIN
            elif (uid := alert.annotations.get("owner_uid")) and len(self._inherited) < _MOST_KEPT:
                self._inherited.setdefault(uid, ({}, now + LIFETIME))[0][alert.fingerprint] = alert

    def current(self, now: float) -> dict[Fingerprint, Alert]:
        """What is to be sent: the alerts that are firing, and those that ended in the last few minutes."""
        renewed: dict[Fingerprint, Alert] = {}
        failing = (owner for owner in self._owners.values() if owner.last_run) if self._inherited else ()
        schedules = {_name(owner.operation.owner): owner for owner in failing}
        for uid, (alerts, until) in list(self._inherited.items()):
            if (diagnosis := self._diagnosis_of(uid)) and not diagnosis.loading:
                self._take_over([alert for key, alert in alerts.items() if key not in self._ended], diagnosis, now)
            elif diagnosis or any(map(self._owner_is_unreadable, alerts.values())):
                # Renewed but not taken over: if the owner never shows up, they may be another eventwatch's, and lapse.
                renewed |= alerts
                self._inherited[uid] = alerts, now + LIFETIME
                continue
            elif not self._pass_to_schedule(list(alerts.values()), schedules, now) and now < until:
                continue
            del self._inherited[uid]
        alerted = self._expire(now)
        firing = {alert.fingerprint: alert for alert in self._standing(alerted)}
        for key in self._firing.keys() - firing.keys():
            self._ended[key] = replace(self._firing[key], ends_at=max(now, self._firing[key].starts_at))
        self._firing = firing
        recent = [(key, alert) for key, alert in self._ended.items() if now < (alert.ends_at or 0) + _RESEND_ENDED]
        self._ended = {key: alert for key, alert in recent[-_MOST_KEPT:] if key not in firing}
        return renewed | firing | self._ended

    def _take_over(self, alerts: list[Alert], diagnosis: Diagnosis, now: float) -> None:
        settings = self._settings
        owner = self._owners.setdefault(diagnosis.operation.uid, _OwnerAlerts(diagnosis.operation))
        owner.blind = _is_blind(diagnosis)
        # Those that are not kept below are then ended, like any other that stops firing.
        self._firing |= {alert.fingerprint: alert for alert in alerts}
        failed = [alert for alert in alerts if alert.labels.get("alertname") == FAILED]
        if failed:
            raised = max(alert.starts_at for alert in failed)
            if not owner.failure:
                owner.failure = _Failure(
                    failed, raised, max(raised + max(settings.lookback, LEAST_FAILURE), now + _TAKE_OVER)
                )
            elif (diagnosis.end or 0) <= raised + _MARGIN:  # Otherwise it has failed again since.
                owner.failure.alerts = failed
        for alert in alerts:
            cause = alert.labels["cause_id"]
            if alert.labels.get("alertname") != STUCK:
                continue
            if cause in owner.stuck:
                owner.stuck[cause] = _continued(owner.stuck[cause], alert)
            elif _may_still_hold(alert, diagnosis):
                owner.unconfirmed[cause] = alert, now + self._time_to_confirm(alert)

    def _pass_to_schedule(self, alerts: list[Alert], schedules: dict[_Name, _OwnerAlerts], now: float) -> bool:
        """A failed run that has been deleted keeps its alerts for as long as its schedule has LastRunFailed."""
        failed = [alert for alert in alerts if alert.labels.get("alertname") == FAILED]
        if not failed or "parent_name" not in (about := failed[0].annotations):
            return False
        parent = about.get("parent_kind", ""), failed[0].labels.get("namespace", ""), about["parent_name"]
        raised = max(alert.starts_at for alert in failed)
        if not (owner := schedules.get(parent)) or not self._stands(owner.operation.owner, raised):
            return False
        owner.failure = _Failure([*(owner.failure.alerts if owner.failure else ()), *failed], raised, now)
        return True

    def _stands(self, owner: Ref, failed_at: float) -> bool:
        """The failure at that time is of this recurring owner's last run."""
        return self._failing_since.get(owner, math.inf) <= failed_at

    def _time_to_confirm(self, alert: Alert) -> float:
        """Timers that the cluster has no timestamp for start again after a restart."""
        settings = self._settings
        limits = {"ProgressFrozen": settings.limits.long, "Stalled": settings.limits.short}
        return limits.get(alert.labels["reason"], 0) + settings.patience + _MARGIN

    def _expire(self, now: float) -> set[Ref]:
        """Gives the recurring owners whose last run has alerts of its own."""
        alerted: set[Ref] = set()
        parents = {owner.operation.owner: owner.operation.parent for owner in self._owners.values() if owner.failure}
        for uid, owner in list(self._owners.items()):
            if owner.unconfirmed:
                owner.unconfirmed = {
                    cause: (alert, now + self._time_to_confirm(alert) if owner.blind else until)
                    for cause, (alert, until) in owner.unconfirmed.items()
                    if owner.blind or now < until
                }
            if failure := owner.failure:
                # A DataUpload works for a Backup, which works for the Schedule that has the last success.
                parent = owner.operation.parent
                lineage = list(filter(None, (owner.operation.owner, parent, parent and parents.get(parent))))
                if any(self._last_success.get(ref, 0) > failure.time for ref in lineage):
                    failure.until = min(failure.until, failure.time + LEAST_FAILURE)
                if owner.deleted:
                    failure.until = min(failure.until, failure.alerts[0].starts_at + LEAST_FAILURE)
                alerted.update(failing := [ref for ref in lineage if self._stands(ref, failure.time)])
                if now >= failure.until and not failing:
                    owner.failure = None
            if not (owner.stuck or owner.unconfirmed or owner.failure or owner.last_run):
                del self._owners[uid]
        return alerted

    def _standing(self, alerted: set[Ref]) -> Iterator[Alert]:
        yield from (alert for alert, _ in self._inherited_blind.values())
        yield from self._blind.values()
        for owner in self._owners.values():
            yield from [owner.last_run] if owner.last_run and owner.operation.owner not in alerted else ()
            yield from owner.stuck.values()
            yield from (alert for alert, _ in owner.unconfirmed.values())
            yield from owner.failure.alerts if owner.failure else ()


def _name(ref: Ref) -> _Name:
    return ref.kind.name, ref.namespace, ref.name


def _is_blind(diagnosis: Diagnosis | None) -> bool:
    return not diagnosis or diagnosis.loading or not diagnosis.complete


def _may_still_hold(alert: Alert, diagnosis: Diagnosis) -> bool:
    """The operation is still in the phase or the trouble that the alert names, or there is no telling."""
    if _is_blind(diagnosis) and diagnosis.state not in (OperationState.FAILED, OperationState.DELETED):
        return True
    trouble = diagnosis.trouble_between_runs
    is_same = alert.annotations.get("summary") == summary(STUCK, diagnosis.operation, trouble)
    return is_same and bool(trouble or diagnosis.state in _RUNNING)

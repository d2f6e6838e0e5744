"""Keeps every Alertmanager up to date with the active alerts, each in a task of its own so that none delays another."""

import asyncio
import contextlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import aiohttp

from eventwatch.cluster import clock
from eventwatch.daemon.engine import Engine
from eventwatch.daemon.leadership import LeaderGate
from eventwatch.diagnosis.monitor import Update
from eventwatch.diagnosis.state import Diagnosis
from eventwatch.explain.kinds import spelled
from eventwatch.model.errors import UserError
from eventwatch.profiles.catalog import BUILTIN
from eventwatch.report.active_alerts import ActiveAlerts
from eventwatch.report.alertmanager import Alertmanager, AlertmanagerError, Endpoint, endpoints
from eventwatch.report.alerts import Alert, AlertBuilder, ExplainFlags, Fingerprint, extra_labels
from eventwatch.report.diagnostics import log
from eventwatch.report.reporter import Blindness, Reporter

_CHECK_EVERY = 1.0
_RESEND_EVERY = 30.0
_RETRY_AFTER = 4.0
_BATCH = 64


@dataclass(frozen=True)
class AlertOptions:
    endpoints: Sequence[Endpoint]
    labels: Mapping[str, str]
    explain_flags: ExplainFlags


def alert_options(
    urls: Sequence[str],
    ca_file: Path | None,
    token_file: Path | None,
    labels: Sequence[str],
    *,
    server_name: str | None = None,
    headers: Sequence[str] = (),
    explain_flags: ExplainFlags | None = None,
) -> AlertOptions | None:
    """From the flags; None without an Alertmanager. Raises a UserError for a flag that cannot work."""
    if urls:
        found = endpoints(urls, ca_file, token_file, server_name, headers)
        return AlertOptions(found, extra_labels(labels), explain_flags or ExplainFlags())
    dependent = {
        "alertmanager-ca-file": ca_file,
        "alertmanager-token-file": token_file,
        "alertmanager-server-name": server_name,
        "alertmanager-header": headers,
        "alert-label": labels,
    }
    for flag, value in dependent.items():
        if value:
            raise UserError(f"--{flag} needs --alertmanager URL")
    return None


class Alerting(Reporter):
    def __init__(self, options: AlertOptions, engine: Engine, gate: LeaderGate) -> None:
        self._endpoints = options.endpoints
        self._engine = engine
        self._monitor = engine.monitor
        self._gate = gate
        catalog = engine.settings.catalog
        builder = AlertBuilder(
            options.labels,
            partial(spelled, kinds=catalog.by_kind),
            options.explain_flags,
            {profile.name for profile in catalog.profiles if profile.path.parent != BUILTIN},
            engine.settings.namespaces,
        )
        self.alerts = ActiveAlerts(builder, engine.settings, self._diagnosis_of, self._owner_is_unreadable)
        self.up: dict[str, bool] = {}
        """By URL, whether the last attempt succeeded."""

    def _diagnosis_of(self, uid: str) -> Diagnosis | None:
        owner = self._monitor.owners.get(uid)
        return owner.diagnosis if owner else None

    def _owner_is_unreadable(self, alert: Alert) -> bool:
        """Or the owner through which it is found is, as a CronJob's Jobs are."""
        kinds = filter(None, (alert.labels.get("owner_kind"), alert.annotations.get("parent_kind")))
        undiagnosed = alert.annotations.get("owner_uid") in self._monitor.owners
        return undiagnosed or any(self._engine.cannot_list(kind, alert.labels.get("namespace", "")) for kind in kinds)

    def checked_access(self, blindness: Blindness) -> None:
        self.alerts.set_blindness(blindness, clock.now())

    def diagnosed(self, update: Update) -> None:
        self.alerts.observe(update, clock.now(), monitored=update.owner.metadata.uid in self._monitor.owners)

    async def run(self) -> None:
        headers = {"User-Agent": f"eventwatch/{version('eventwatch')}"}
        async with aiohttp.ClientSession(headers=headers) as session, asyncio.TaskGroup() as tasks:
            for endpoint in self._endpoints:
                tasks.create_task(self._keep_up(Alertmanager(endpoint, session)))

    async def _keep_up(self, alertmanager: Alertmanager) -> None:
        url = alertmanager.endpoint.url
        sent: dict[Fingerprint, Alert] = {}
        resend_at, renew_at, has_sent_as_leader = 0.0, 0.0, False
        while True:
            await asyncio.sleep(_CHECK_EVERY)
            leading = self._gate.leading
            if leading and not has_sent_as_leader:
                await self._inherit(alertmanager)
                resend_at = 0
            has_sent_as_leader &= leading
            if time.monotonic() >= renew_at and self._gate.is_cut_off(self._engine.clusters.reach.timing.forbidden):
                await self._renew(alertmanager)
                renew_at = time.monotonic() + _RESEND_EVERY
            current = self.alerts.current(clock.now())
            current = {key: alert for key, alert in current.items() if leading or not alert.needs_lease}
            if not (leading or current):
                self.up.pop(url, None)
                continue
            resend = time.monotonic() >= resend_at
            due = [alert for key, alert in current.items() if resend or alert != sent.get(key)]
            if not (due or resend):
                sent = current  # Lets go of the alerts that have ended.
                continue
            try:
                await self._post(alertmanager, due)
            except AlertmanagerError as error:
                self._note(url, error)
                resend_at = 0  # Alertmanager does not store alerts, so it may come back without any.
                await asyncio.sleep(_RETRY_AFTER)
            else:
                self._note(url, None)
                sent, has_sent_as_leader = current, leading
                if resend:
                    resend_at = time.monotonic() + _RESEND_EVERY

    async def _inherit(self, alertmanager: Alertmanager) -> None:
        # A proxy may allow nothing but POST. The last leader's alerts then end when their endsAt passes.
        with contextlib.suppress(AlertmanagerError):
            self.alerts.inherit(await alertmanager.firing(self.alerts.builder.extra_labels), clock.now())

    async def _renew(self, alertmanager: Alertmanager) -> None:
        """Keeps alerts from lapsing while there may be no leader.

        Only what Alertmanager still has is sent back, in case another replica does lead and has ended some.
        """
        with contextlib.suppress(AlertmanagerError):
            stored = await alertmanager.firing(self.alerts.builder.extra_labels)
            own = self.alerts.current(clock.now())
            alerts = [alert for alert in stored if alert.fingerprint in own or self._owner_is_unreadable(alert)]
            for start in range(0, len(alerts), _BATCH):
                await alertmanager.post(alerts[start : start + _BATCH], clock.now())

    async def _post(self, alertmanager: Alertmanager, alerts: list[Alert]) -> None:
        # With no alerts an empty list is sent, so that a wrong URL or token shows before the first alert is lost.
        for start in range(0, len(alerts) or 1, _BATCH):
            batch = [alert for alert in alerts[start : start + _BATCH] if self._gate.leading or not alert.needs_lease]
            await alertmanager.post(batch, clock.now())

    def _note(self, url: str, error: AlertmanagerError | None) -> None:
        was_up, self.up[url] = self.up.get(url, True), not error
        if error and was_up:
            log.warning("Cannot send alerts to this Alertmanager; retrying", alertmanager=url, errorMessage=error)
        elif not error and not was_up:
            log.info("This Alertmanager takes alerts again", alertmanager=url)

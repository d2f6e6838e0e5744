"""Keeps every Alertmanager up to date with the active alerts, each in a task of its own so that none delays another."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import aiohttp

from eventwatch.daemon.engine import Engine
from eventwatch.diagnosis.monitor import Update
from eventwatch.diagnosis.state import Diagnosis
from eventwatch.explain.owners import spelled
from eventwatch.model.errors import UserError
from eventwatch.report.active_alerts import ActiveAlerts
from eventwatch.report.alertmanager import Alertmanager, AlertmanagerError, Endpoint, endpoints
from eventwatch.report.alerts import Alert, AlertBuilder, Fingerprint, extra_labels
from eventwatch.report.diagnostics import log

_CHECK_EVERY = 1.0
_RESEND_EVERY = 30.0
_RETRY_AFTER = 4.0
_BATCH = 64


@dataclass(frozen=True)
class AlertOptions:
    endpoints: Sequence[Endpoint]
    labels: Mapping[str, str]


def alert_options(
    urls: Sequence[str], ca_file: Path | None, token_file: Path | None, labels: Sequence[str]
) -> AlertOptions | None:
    """From the flags; None without an Alertmanager. Raises a UserError for a flag that cannot work."""
    if not urls and (ca_file or token_file or labels):
        flag = "alertmanager-ca-file" if ca_file else "alertmanager-token-file" if token_file else "alert-label"
        raise UserError(f"--{flag} needs --alertmanager URL")
    return AlertOptions(endpoints(urls, ca_file, token_file), extra_labels(labels)) if urls else None


class Alerting:
    def __init__(self, options: AlertOptions, engine: Engine, leading: Callable[[], bool]) -> None:
        self._endpoints = options.endpoints
        self._monitor = engine.monitor
        self._leading = leading
        builder = AlertBuilder(options.labels, partial(spelled, kinds=engine.settings.catalog.by_kind))
        self.alerts = ActiveAlerts(builder, engine.settings, self._diagnosis_of)
        self.up: dict[str, bool] = {}
        """By URL, whether the last attempt succeeded."""

    def _diagnosis_of(self, uid: str) -> Diagnosis | None:
        owner = self._monitor.owners.get(uid)
        return owner.diagnosis if owner else None

    def observe(self, update: Update) -> None:
        self.alerts.observe(update, time.time(), monitored=update.owner.metadata.uid in self._monitor.owners)

    async def run(self) -> None:
        headers = {"User-Agent": f"eventwatch/{version('eventwatch')}"}
        async with aiohttp.ClientSession(headers=headers) as session, asyncio.TaskGroup() as tasks:
            for endpoint in self._endpoints:
                tasks.create_task(self._keep_up(Alertmanager(endpoint, session)))

    async def _keep_up(self, alertmanager: Alertmanager) -> None:
        url = alertmanager.endpoint.url
        sent: dict[Fingerprint, Alert] = {}
        resend_at, has_sent_as_leader = 0.0, False
        while True:
            await asyncio.sleep(_CHECK_EVERY)
            leading = self._leading()
            if leading and not has_sent_as_leader:
                await self._inherit(alertmanager)
                resend_at = 0
            has_sent_as_leader &= leading
            current = self.alerts.current(time.time())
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
            self.alerts.inherit(await alertmanager.firing(self.alerts.builder.extra_labels), time.time())

    async def _post(self, alertmanager: Alertmanager, alerts: list[Alert]) -> None:
        # With no alerts an empty list is sent, so that a wrong URL or token shows before the first alert is lost.
        for start in range(0, len(alerts) or 1, _BATCH):
            batch = [alert for alert in alerts[start : start + _BATCH] if self._leading() or not alert.needs_lease]
            await alertmanager.post(batch, time.time())

    def _note(self, url: str, error: AlertmanagerError | None) -> None:
        was_up, self.up[url] = self.up.get(url, True), not error
        if error and was_up:
            log.warning("Cannot send alerts to this Alertmanager; retrying", alertmanager=url, errorMessage=error)
        elif not error and not was_up:
            log.info("This Alertmanager takes alerts again", alertmanager=url)

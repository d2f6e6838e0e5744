"""A World with the daemon's alerts, and with an Alertmanager's memory of them across restarts.

    world.firing                 "OperationFailed copy" for each alert that Alertmanager has
    world.raised, world.ended    each alert that it was ever newly sent, and each that was ended or has lapsed

As in the daemon, the owners of a kind in `world.unknown` are not diagnosed, and after a restart not even listed.
"""

from eventwatch.report.active_alerts import LIFETIME, ActiveAlerts
from eventwatch.report.alerts import AlertBuilder
from tests.support.cluster import Cluster
from tests.support.world import Lines

_RESEND = 120


class AlertingWorld(Cluster):
    def __init__(self, **options):
        self.stored, self.raised, self.ended = {}, [], []
        super().__init__(**options)

    @property
    def firing(self):
        return sorted(f"{alert.labels['alertname']} {alert.labels['owner_name']}" for alert, _ in self.stored.values())

    def wait(self, seconds):
        first = len(self.lines)
        for done in range(0, int(seconds) + 1, _RESEND):
            super().wait(min(_RESEND, seconds - done))
            self._send()
        return Lines(self, self.lines[first:])

    def _start(self):
        super()._start()
        builder = AlertBuilder({}, lambda kind: kind.name.lower())
        self.alerts = ActiveAlerts(builder, self.settings, self._diagnosis_of, self._owner_is_unreadable)
        self.alerts.inherit([alert for alert, _ in self.stored.values()], self.now)
        self._unlisted = [owner for owner in self.monitor.owners.values() if owner.obj.kind in self.unknown]
        for owner in self._unlisted:
            self.monitor.forget(owner)
        self._was_unknown = set(self.unknown)

    def _step(self):
        if self.monitor:
            for owner in [owner for owner in self._unlisted if owner.obj.kind not in self.unknown]:
                self._unlisted.remove(owner)
                self.monitor.put(owner.obj, at_start=True)
            for owner in self.monitor.owners.values():
                owner.readable = lambda owner=owner: not (owner.listed and owner.obj.kind in self.unknown)
                if owner.obj.kind in self._was_unknown.symmetric_difference(self.unknown):
                    owner.wake()
            self._was_unknown = set(self.unknown)
        super()._step()
        self._send()

    def _report(self, update):
        super()._report(update)
        self.alerts.observe(update, self.now, monitored=update.owner.metadata.uid in self.monitor.owners)

    def _diagnosis_of(self, uid):
        return self.monitor.owners[uid].diagnosis if uid in self.monitor.owners else None

    def _owner_is_unreadable(self, alert):
        kinds = {alert.labels["owner_kind"], alert.annotations.get("parent_kind")}
        return alert.annotations["owner_uid"] in self.monitor.owners or not kinds.isdisjoint(self.unknown)

    def _send(self):
        for key, alert in self.alerts.current(self.now).items():
            if not alert.ends_at and key not in self.stored:
                self.raised.append(alert)
            if not alert.ends_at or key in self.stored:
                self.stored[key] = alert, alert.ends_at or self.now + LIFETIME
        for key in [key for key, (_, until) in self.stored.items() if until <= self.now]:
            self.ended.append(self.stored.pop(key)[0])

"""What the soak does to a cluster: Jobs and schedules that come, get stuck, recover, fail and go, and faults."""

import contextlib
import itertools
import random
import signal
import time
from collections.abc import Collection, Iterator

from eventwatch.demo.controlplane import ControlPlane
from tests.cluster import rig
from tests.support.accounts import Account
from tests.support.builders.velero import velero
from tests.support.daemon import Daemon
from tests.support.relay import Relay
from tests.support.stage import Stage

NAMESPACES = 40
REASONS = ("FailedMount", "FailedAttachVolume", "FailedMapVolume")
MESSAGES = ("no such volume", "the volume is in use elsewhere", "the driver is not registered")
Owner = tuple[str, str]
LASTING = [(f"hourly-{number}", "velero") for number in range(3)]
"""Schedules that are never deleted, so that whatever they keep of their runs shows as growth."""


class Churn:
    """Keeps its own account of what is stuck, so that eventwatch is not compared only with itself."""

    def __init__(self, stage: Stage, dice: random.Random) -> None:
        self.stuck: dict[Owner, set[str]] = {}
        self.failed: set[Owner] = set()
        self.made = self.steps = self.runs = 0
        self._stage = stage
        self._dice = dice
        self._running: list[Owner] = []
        self._present: list[Owner] = []
        self._backups: dict[Owner, list[str]] = {}
        """By schedule, the keys of its Backups, oldest first."""
        for schedule in LASTING:
            self._add_schedule(schedule, last_success=0)

    def step(self) -> None:
        moves = {self._create: 8, self._complain: 5, self._heal: 2, self._complete: 2, self._fail: 1, self._delete: 2}
        moves |= {self._schedule: 1, self._back_up: 4, self._unschedule: 0.3}
        (move,) = self._dice.choices(list(moves), list(moves.values()))
        self.steps += 1
        move()

    def clear(self) -> None:
        while self._present:
            self._delete()
        while len(self._backups) > len(LASTING):
            self._unschedule()

    def _add_schedule(self, schedule: Owner, last_success: int) -> None:
        name, namespace = schedule
        metadata = {"annotations": {"eventwatch/max-age": "1h"}}
        self._backups[schedule] = []
        self._run(schedule, last_success)
        self._stage.put(velero(f"Schedule/{namespace}/{name}", "Enabled", {"schedule": "0 3 * * *"}, metadata))

    def _run(self, schedule: Owner, age: int) -> None:
        """A Backup that starts and succeeds. As after their time to live, all but the newest two are deleted."""
        self.runs += 1
        (name, namespace), kept = schedule, self._backups[schedule]
        kept.append(key := f"Backup/{namespace}/{name}-{self.runs:06}")
        labels = {"labels": {"velero.io/schedule-name": name}}
        self._stage.put(velero(key, "InProgress", metadata=labels, startTimestamp=f"$ago({age})"))
        self._stage.patch(key, status={"phase": "Completed", "completionTimestamp": f"$ago({age})"})
        if len(kept) > 2:
            self._stage.act(delete=[kept.pop(0)])

    def _schedule(self) -> None:
        self.made += 1
        schedule = f"nightly-{self.made}", f"team-{self._dice.randrange(NAMESPACES)}"
        self._add_schedule(schedule, last_success=7200)
        self.stuck[schedule] = {"Overdue"}

    def _back_up(self) -> None:
        for schedule in self._one_of(self._dice.choice([LASTING, LASTING, LASTING, self._backups])):
            self._run(schedule, 0)
            self.stuck.pop(schedule, None)

    def _unschedule(self) -> None:
        for schedule in self._one_of([each for each in self._backups if each not in LASTING]):
            self._stage.act(delete=[f"Schedule/{schedule[1]}/{schedule[0]}", *self._backups.pop(schedule)])
            self.stuck.pop(schedule, None)

    def _create(self) -> None:
        self.made += 1
        owner = f"copy-{self.made}", f"team-{self._dice.randrange(NAMESPACES)}"
        self._stage.act(objects=[rig.job(*owner), rig.pod(*owner)])
        self._present.append(owner)
        if self._dice.random() < 0.7:
            rig.warn(self._stage, *owner, reason=REASONS[0])
            self.stuck[owner] = {REASONS[0]}
        else:
            rig.heal(self._stage, *owner)
            self._running.append(owner)

    def _one_of(self, owners: Collection[Owner]) -> list[Owner]:
        return self._dice.sample(list(owners), min(1, len(owners)))

    def _a_stuck_job(self) -> list[Owner]:
        return self._one_of([owner for owner in self.stuck if owner not in self._backups])

    def _complain(self) -> None:
        for owner in self._a_stuck_job():
            reason, message = self._dice.choice(REASONS), self._dice.choice(MESSAGES)
            # The same error under a second reason would be no finding of its own.
            rig.warn(self._stage, *owner, reason=reason, message=f"{reason} because {message}", last=1)
            self.stuck[owner].add(reason)

    def _heal(self) -> None:
        for owner in self._a_stuck_job():
            rig.heal(self._stage, *owner)
            del self.stuck[owner]
            self._running.append(owner)

    def _complete(self) -> None:
        for owner in self._one_of(self._running):
            rig.finish(self._stage, *owner)
            self._running.remove(owner)

    def _fail(self) -> None:
        for owner in self._one_of(self._running):
            rig.crash(self._stage, *owner)
            rig.finish(self._stage, *owner, well=False)
            self._running.remove(owner)
            self.failed.add(owner)

    def _delete(self) -> None:
        for owner in self._one_of(self._present):
            self._stage.act(delete=[f"{kind}/{owner[1]}/{owner[0]}" for kind in ("Job", "Pod")])
            self._present.remove(owner)
            self._running = [other for other in self._running if other != owner]
            self.stuck.pop(owner, None)
            self.failed.discard(owner)


class Faults:
    """Each is a context, inside which the churn goes on."""

    NAMES = ("cut", "half_open", "restart", "forbidden", "new_token", "paused")
    RIGHTS = ({"apiGroups": ["*"], "resources": ["*"], "verbs": ["list", "watch"]},)

    def __init__(self, plane: ControlPlane, stage: Stage, relay: Relay) -> None:
        self._plane, self._stage, self._relay = plane, stage, relay
        self._account = Account(stage, self.RIGHTS)
        self._token = plane.folder / "soak-token"
        self._token.write_text(self._account.token)
        user = {"tokenFile": str(self._token)}
        self.kubeconfig = plane.write_kubeconfig(plane.folder / "soak-kubeconfig", user=user, port=relay.port)

    def order(self, dice: random.Random) -> Iterator[str]:
        """Every kind comes once before any comes again."""
        return itertools.chain.from_iterable(dice.sample(self.NAMES, len(self.NAMES)) for _ in itertools.count())

    @contextlib.contextmanager
    def cut(self, _: Daemon) -> Iterator[None]:
        self._relay.cut()
        yield
        self._relay.resume()

    @contextlib.contextmanager
    def half_open(self, _: Daemon) -> Iterator[None]:
        self._relay.freeze()
        yield
        self._relay.resume(thaw=False)

    @contextlib.contextmanager
    def restart(self, _: Daemon) -> Iterator[None]:
        self._plane.kill_api_server()
        time.sleep(1)
        self._plane.start_api_server()
        yield

    @contextlib.contextmanager
    def forbidden(self, _: Daemon) -> Iterator[None]:
        self._account.revoke()
        self._relay.cut()  # A watch that is open outlives its right.
        self._relay.resume()
        yield
        self._account.grant(self.RIGHTS)

    @contextlib.contextmanager
    def new_token(self, _: Daemon) -> Iterator[None]:
        self._stage.act(delete=[f"ServiceAccount/default/{self._account.name}"])
        yield
        self._account = Account(self._stage, self.RIGHTS)
        self._token.write_text(self._account.token)

    @contextlib.contextmanager
    def paused(self, daemon: Daemon) -> Iterator[None]:
        daemon.signal(signal.SIGSTOP)
        yield
        daemon.signal(signal.SIGCONT)

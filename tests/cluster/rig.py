"""What the fault tests share: a daemon in a hurry, stuck Jobs, and the daemon's own account of things."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from prometheus_client.parser import text_string_to_metric_families

from eventwatch.demo.api import Json
from eventwatch.demo.processes import poll
from tests.support import daemon as daemons
from tests.support.accounts import rule
from tests.support.audit import Audit, Request
from tests.support.builders import kubernetes as k
from tests.support.daemon import Daemon
from tests.support.limits import WAIT_SECONDS
from tests.support.stage import Stage

QUICK = {"retry": 0.5, "forbidden": 1, "unreachable": 2, "linger": 0.5, "resume": 0.5}
SENTINEL = "sentinel"
READER = [
    rule("list watch", "pods events nodes persistentvolumeclaims persistentvolumes serviceaccounts namespaces"),
    rule("list watch", "jobs cronjobs", "batch"),
]


def command(*, terms: Json | None = None, bug: str = "", alerts_kept: float = 0, **timing: float) -> tuple[str, ...]:
    """`timing` and `terms` are fields of Timing and of Terms; `bug` is one of the launcher's.

    `alerts_kept` shortens the minutes for which an alert outlives its owner, and for which its end is sent again.
    """
    wishes = {"timing": QUICK | timing, "terms": terms or {}, "bug": bug, "alerts_kept": alerts_kept}
    return sys.executable, "-m", "tests.cluster.launcher", json.dumps(wishes)


@pytest.fixture
def launch(run_daemon: Callable[..., Daemon], monkeypatch: pytest.MonkeyPatch) -> Callable[..., Daemon]:
    """`run_daemon`, which also takes the arguments of `command`. It watches Jobs, unless `only` names a profile."""

    def start(*flags: str | Path, only: str = "job", **options: Any) -> Daemon:
        own = {name: options.pop(name) for name in ("kubeconfig", "ready", "env") if name in options}
        with monkeypatch.context() as patch:
            patch.setattr(daemons, "COMMAND", command(**options))
            patch.chdir(Path(__file__).parents[2])
            return run_daemon(*flags, *(("--only", only) if only else ()), **own)

    return start


def eventually(probe: Callable[[], Any], seconds: float = WAIT_SECONDS) -> Any:
    answer = poll(probe, seconds)
    assert answer, f"still not so after {seconds} s"
    return answer


def job(name: str, namespace: str = "shop") -> Json:
    return k.job(name, namespace=namespace, age=200)


def pod(name: str, namespace: str = "shop", *, owned: bool = True) -> Json:
    """The pending pod of the Job of that name."""
    return k.pod(f"Job/{namespace}/{name}" if owned else None, None, name, namespace=namespace)


def warn(stage: Stage, name: str, namespace: str = "shop", /, **fields: Any) -> None:
    stage.act(events=[k.warning(f"Pod/{namespace}/{name}", message="no such volume") | fields])


def stick(stage: Stage, name: str, namespace: str = "shop") -> None:
    """A Job whose pod cannot mount its volume."""
    stage.act(objects=[job(name, namespace), pod(name, namespace)])
    warn(stage, name, namespace)


def catch_up(stage: Stage, daemon: Daemon) -> None:
    """Returns once the daemon has dealt with all that was staged before, so that what it has not said, it will not say.

    A stuck Job goes the same way as any other change, from the watches to stdout. `story` leaves it out.
    """
    since = len(daemon.lines())
    stick(stage, SENTINEL)
    daemon.wait_for(since=since, ownerName=SENTINEL, findingState="open")
    stage.act(delete=[f"Job/shop/{SENTINEL}", f"Pod/shop/{SENTINEL}"])
    daemon.wait_for(since=since, ownerName=SENTINEL, findingState="resolved")


def await_watches(audit: Audit) -> None:
    """Returns once each list has been followed by its watch, after which a daemon at rest makes no request."""

    def paths(requests: list[Request]) -> set[str]:
        return {request.path for request in requests}

    eventually(lambda: paths(audit.requests(verb="list", code=200)) <= paths(audit.open_watches()))


def heal(stage: Stage, name: str, namespace: str = "shop") -> None:
    stage.patch(f"Pod/{namespace}/{name}", status=k.running())


def crash(stage: Stage, name: str, namespace: str = "shop") -> None:
    stage.patch(f"Pod/{namespace}/{name}", status=k.exited(23))


def ended(*, well: bool) -> Json:
    return k.job_end("Complete", "CompletionsReached") if well else k.job_end("Failed", "BackoffLimitExceeded")


def finish(stage: Stage, name: str, namespace: str = "shop", *, well: bool = True) -> None:
    stage.patch(f"Job/{namespace}/{name}", status=ended(well=well))


def story(daemon: Daemon) -> dict[str, list[str]]:
    """The state of each line, with its resolution, by owner; blind lines by their reason."""
    told: dict[str, list[str]] = {}
    for line in daemon.lines():
        told.setdefault(line.get("ownerName") or line["eventReason"], []).append(
            line.get("resolution") or line["findingState"]
        )
    told.pop(SENTINEL, None)
    return told


def series(daemon: Daemon) -> list[tuple[str, dict[str, str], float]]:
    status, text = daemon.get("/metrics")
    assert status == 200, text
    return [(s.name, s.labels, s.value) for family in text_string_to_metric_families(text) for s in family.samples]


def metric(daemon: Daemon, name: str, **labels: str) -> float | None:
    """The sum of the series that have these labels, or None if there is none."""
    values = [
        value for own, have, value in series(daemon) if own == f"eventwatch_{name}" and labels.items() <= have.items()
    ]
    return sum(values) if values else None

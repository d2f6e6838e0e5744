"""start_hook(*flags, kubeconfig=...) runs a webhook; register(hook) makes the API server call it."""

import contextlib
from collections.abc import Callable
from typing import Any

import pytest

from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import poll
from tests.support.builders import kubernetes as k
from tests.support.builders.volsync import with_spec as source
from tests.support.limits import WAIT_SECONDS
from tests.support.stage import Stage
from tests.webhook.hook import Hook, kubectl


@pytest.fixture
def shop(stage: Stage) -> Stage:
    stage.put(k.namespace())
    return stage


@pytest.fixture
def start_hook(plane: ControlPlane, shop: Stage, cleanup: contextlib.ExitStack) -> Callable[..., Hook]:
    def start(*flags: str, **options: Any) -> Hook:
        return cleanup.enter_context(Hook(plane, *flags, **options))

    return start


@pytest.fixture
def register(plane: ControlPlane, cleanup: contextlib.ExitStack) -> Callable[[Hook], None]:
    def called() -> bool:
        return "NoMover" in kubectl(plane, "create", "--dry-run=server", "-f-", manifests=[source({}, "probe")]).stderr

    def unregister(registration: dict[str, Any]) -> None:
        plane.api.delete(registration)
        assert poll(lambda: not called(), WAIT_SECONDS)

    def start(hook: Hook) -> None:
        cleanup.callback(unregister, plane.api.create(hook.registration()))
        assert poll(called, WAIT_SECONDS), hook.stderr()

    return start

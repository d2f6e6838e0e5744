"""List, then watch, one kind in one scope: a state machine in which every recovery is a named transition."""

import asyncio
import contextlib
import random
import re
import time
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple, Protocol

import msgspec

from eventwatch.cluster.api.client import Failure, Refused, Unreachable
from eventwatch.cluster.api.discovery import Resource
from eventwatch.cluster.api.link import Link, NotServed, Trouble
from eventwatch.cluster.watching.files import budget
from eventwatch.cluster.watching.wire import Notice, WatchEvent, decode_event, let_gather, pages
from eventwatch.kinds.rules import POD
from eventwatch.model.objects import Kind
from eventwatch.model.view import Unknown

_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_STORM = 150
"""Changes a second, beyond which a watch pauses longer between reads: waking costs more than reading does."""
_CHANCES = 3
"""Failures in a row after which a watch that has worked is given up as unreadable, and no longer waited for."""


class WatchScope(NamedTuple):
    namespace: str = ""
    selector: str = ""
    name: str = ""


class Sink(Protocol):
    """Where a watch puts what it reads."""

    def __len__(self) -> int: ...

    def begin(self) -> None:
        """A list begins; an unfinished one is dropped."""

    def listed(self, raw: msgspec.Raw) -> None: ...

    def commit(self) -> None:
        """The list is complete."""

    def changed(self, raw: msgspec.Raw, deleted: bool) -> str:
        """Returns the object's resourceVersion."""


class Step(Enum):
    DISCOVER = auto()
    AWAIT_INSTALL = auto()
    LIST = auto()
    WATCH = auto()
    RESUME = auto()
    BACK_OFF = auto()
    DONE = auto()


class Watch:
    def __init__(
        self, link: Link, kind: Kind, scope: WatchScope, sink: Sink, on_state: Callable[["Watch"], None]
    ) -> None:
        self.kind = kind
        self.scope = scope
        self.sink = sink
        self.unknown: Unknown | None = Unknown.LOADING
        """None while the sink can be believed."""
        self.trouble: Trouble | None = None
        self.resource: Resource | None = None
        self.lists = 0
        self._optional = False
        self._went_silent = False
        """The last watch outlived its timeout, so there is no telling when its connection was cut."""
        self._link = link
        self._on_state = on_state
        self._version = ""
        self._began = self._relist_at = self._cut_at = 0.0
        self._failures = self._chances = self._resumes = 0
        self._retry_after = 0.0
        self._hurry = asyncio.Event()
        self._task = link.spawn(self._run())

    def close(self) -> None:
        self._task.cancel()
        self._link.cut_off.discard(self._server_is_back)

    def set_optional(self, optional: bool) -> None:
        """A watch that only adds detail is seldom tried again once it has been refused."""
        if self._optional and not optional and self.trouble:
            self._hurry.set()
        self._optional = optional

    def keep_current(self) -> None:
        """Somebody relies on its sink being up to date. Only a watch that may poll has anything to do."""

    @property
    def refused(self) -> bool:
        """A restarting server answers 403 for a moment, so for a watch that has worked only a lasting one counts."""
        if not self.trouble or self.trouble.cause != "Forbidden":
            return False
        return not self.lists or self.trouble.lasted(self._link.timing, time.monotonic())

    @property
    def name(self) -> str:
        return self.resource.qualified if self.resource else self.kind.name

    async def _run(self) -> None:
        steps = {
            Step.DISCOVER: self._discover,
            Step.AWAIT_INSTALL: self._await_install,
            Step.LIST: self._list,
            Step.WATCH: self._watch,
            Step.RESUME: self._resume,
            Step.BACK_OFF: self._back_off,
        }
        step = Step.DISCOVER
        while step is not Step.DONE:
            self._began = time.monotonic()
            try:
                step = await steps[step]()
            except Failure as failure:
                step = self._recover(step, failure)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                step = self._recover(step, Failure(f"its {self.name} cannot be decoded: {error}"))

    async def _discover(self) -> Step:
        resource = await self._link.discovery.resource(self.kind, afresh=self._failures > 0)
        if not resource and len(self.sink):
            await self._confirm_removed()
        self.resource = resource
        if resource:
            return Step.LIST
        self.sink.begin()
        self.sink.commit()
        self._failures = 0
        self._become(None, None)
        return Step.AWAIT_INSTALL if self._link.follow else Step.DONE

    async def _confirm_removed(self) -> None:
        """Removing a CRD deletes its objects first. If no such deletion was seen, they may only be out of sight."""
        if self.resource:
            try:
                await self._link.client.call("GET", f"{_DEFINITIONS}/{self.resource.qualified}")
            except Refused as refusal:
                # A server that is starting answers 404 too, but not about a named object.
                if refusal.status == 404 and self.resource.qualified in refusal.message:
                    return
        raise NotServed(
            f"it serves {self.kind.name} in no API version, though {len(self.sink)} existed. Check spec.versions of "
            "its CustomResourceDefinition; if that was removed on purpose, restart eventwatch"
        )

    async def _await_install(self) -> Step:
        # All the absent kinds wake together, so that those of one group share a request.
        period = self._link.timing.retry
        await asyncio.sleep(period - time.monotonic() % period)
        return Step.DISCOVER

    def _request(self) -> tuple[str, dict[str, object]]:
        assert self.resource
        selector: dict[str, object] = {"labelSelector": self.scope.selector} if self.scope.selector else {}
        if self.scope.name:
            # Unlike a get, this needs no right beyond the one to list.
            selector["fieldSelector"] = "metadata.name=" + re.sub(r"[\\,=]", r"\\\g<0>", self.scope.name)
        return self.resource.path(self.scope.namespace), selector

    async def _list(self) -> Step:
        self.sink.begin()
        # To find an operator's few pods by their labels, the server would read every pod of the cluster from etcd.
        cached = not self._link.follow and self._optional and self.kind == POD and bool(self.scope.selector)
        async for page in pages(self._link, *self._request(), cached=cached):
            self._began = time.monotonic()
            self._version = page.metadata.resource_version
            for raw in page.items or ():
                self.sink.listed(raw)
        self.sink.commit()
        if self.lists:
            self._link.tally.relists[self.name] += 1
        self.lists += 1
        self._relist_at = time.monotonic() + self._link.timing.relist * random.uniform(0.8, 1)
        if self._link.follow:
            return Step.WATCH
        self._become(None, None)
        return Step.DONE

    async def _watch(self) -> Step:
        with budget.one_watch():
            return await self._stream()

    async def _stream(self) -> Step:
        timing = self._link.timing
        seconds = max(1, int(timing.watch * random.uniform(0.8, 1)))
        path, query = self._request()
        query |= {"watch": "true", "allowWatchBookmarks": "true"}
        query |= {"resourceVersion": self._version, "timeoutSeconds": seconds}
        opened = time.monotonic()
        async with self._link.client.stream(path, query, silence=seconds + timing.margin) as response:
            if self._resumes and time.monotonic() - self._cut_at > timing.resume:
                self._resumes = 0
                return Step.LIST  # The connection took so long that etcd may have been restored meanwhile.
            self._become(None, None)
            try:
                rest, pause, per_second = b"", timing.gather, 0.0
                async for chunk in response.content.iter_any():
                    *lines, rest = (rest + chunk).split(b"\n")
                    for line in lines:
                        self._apply(decode_event(line))
                    # A running average, so that one burst delays nothing.
                    per_second += (len(lines) / max(pause, 0.001) - per_second) / 20
                    pause = timing.gather * (3 if per_second > _STORM else 1)
                    await let_gather(response, pause)
            finally:
                # If this is a failure, it is dated from now and not from when the watch was opened.
                self._began = time.monotonic()
                self._went_silent = self._began - opened >= seconds + timing.margin
                if self._began - opened >= 1:
                    self._failures = self._resumes = 0
        if self._began - opened < 1:
            return Step.BACK_OFF
        return Step.LIST if self._began > self._relist_at else Step.WATCH

    def _apply(self, line: WatchEvent) -> None:
        if line.type in ("BOOKMARK", "ERROR"):
            notice = msgspec.json.decode(line.object, type=Notice)
            if line.type == "ERROR":
                raise Refused(notice.code, notice.message)
            self._version = notice.metadata.resource_version
        else:
            self._version = self.sink.changed(line.object, line.type == "DELETED")

    def _recover(self, step: Step, failure: Failure) -> Step:
        now = time.monotonic()
        status, self._retry_after = (failure.status, failure.retry_after) if isinstance(failure, Refused) else (0, 0)
        if status == 410 and self._failures < 2:
            # Routine: a quiet watch falls behind compaction, and so can a slow list.
            self._failures += 1
            return Step.LIST
        if step is Step.WATCH and isinstance(failure, Unreachable) and not (self.unknown or self._went_silent):
            # Load balancers cut idle connections. A longer outage may have been a restore of etcd, and needs a list.
            self._cut_at = self._began = self._cut_at if self._resumes else self._began
            if now - self._cut_at < self._link.timing.resume:
                self._resumes += 1
                return Step.LIST if now > self._relist_at else Step.RESUME
        self._resumes = 0
        where = f"in namespace {self.scope.namespace}" if self.scope.namespace else "cluster-wide"
        verb = {Step.DISCOVER: "discover", Step.LIST: "list and watch" if self._link.follow else "list"}
        right = f"{verb.get(step, 'watch')} {self.name} {where}"
        trouble = Trouble.of(failure, right, self._began, now, self.trouble)
        # A busy server, or a CRD that is just being installed, will answer in a moment.
        busy = status in (404, 429) and now - trouble.since < self._link.timing.unreachable
        hopeful = self._chances or (busy and self.unknown is Unknown.LOADING)
        self._chances = max(0, self._chances - 1)
        if isinstance(failure, Unreachable):
            self._link.cut_off.add(self._server_is_back)
        self._become(Unknown.LOADING if hopeful else Unknown.UNREADABLE, trouble)
        return Step.BACK_OFF

    async def _resume(self) -> Step:
        if self._resumes > 1:
            await asyncio.sleep(self._link.timing.resume / 10 * random.uniform(1, 2))
        return Step.WATCH

    def _server_is_back(self) -> None:
        """An operation that failed during the outage must wait for this watch, or its cause would be left out."""
        self._failures, self._chances = 0, _CHANCES
        self._hurry.set()
        self._become(Unknown.LOADING, self.trouble)

    async def _back_off(self) -> Step:
        timing = self._link.timing
        pause = min(0.4 * 2 ** min(self._failures, 8), timing.retry) * random.uniform(0.75, 1)
        if self.trouble and (grace := self.trouble.since + timing.forbidden - time.monotonic()) > 0:
            pause = min(pause, grace + 0.01)  # A refusal is reported only if it is still so when the grace ends.
        refused = self.unknown is Unknown.UNREADABLE and self.trouble and self.trouble.cause == "Forbidden"
        if self._optional and refused and self.trouble and self.trouble.lasted(timing, time.monotonic()):
            pause = timing.optional_retry
        self._failures += 1
        await asyncio.sleep(self._retry_after)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(pause - self._retry_after):
                await self._hurry.wait()
        self._hurry.clear()
        self._retry_after = 0
        return Step.DISCOVER

    def _become(self, unknown: Unknown | None, trouble: Trouble | None) -> None:
        changed = unknown is not self.unknown or (trouble and trouble.cause) != (self.trouble and self.trouble.cause)
        self.unknown, self.trouble = unknown, self._link.note(self.trouble, trouble)
        if not unknown:
            self._chances = _CHANCES
            if self._server_is_back in (cut_off := self._link.cut_off):
                cut_off.remove(self._server_is_back)
                while cut_off:
                    cut_off.pop()()
        if changed:
            self._on_state(self)

"""Leader election on a Lease. The library's own has no request timeout, and so can end with two leaders."""

import asyncio
import contextlib
import socket
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from eventwatch.cluster.api.client import Client, Failure, Refused, segment
from eventwatch.model.objects import Json
from eventwatch.model.times import format_time


@dataclass(frozen=True)
class Terms:
    duration: int = 15
    """How long a standby must see the Lease unchanged, on its own clock, before it takes it."""
    deadline: float = 10
    """How long after the start of its last successful renewal a replica still counts as the leader."""
    renew: float = 2
    poll: float = 0.5


class Refusal(NamedTuple):
    words: str
    since: float
    confirmed: float


class Election:
    def __init__(self, client: Client, namespace: str, name: str, terms: Terms | None = None) -> None:
        self.identity = f"{socket.gethostname()}_{uuid.uuid4().hex[:12]}"
        self.refusal: Refusal | None = None
        """The server does not let this replica have the Lease."""
        self.has_read = False
        """It has had an answer about who holds the Lease."""
        self._failure: tuple[str, float] | None = None
        """Why the attempts fail, and since when."""
        self.led_last = False
        """This replica leads, or did and has seen no other lead since."""
        self.other_spoke_until: float | None = None
        """When another replica was last seen to hold the Lease. That replica reported the findings up to then."""
        self.where = f"{namespace}/{name}"
        self._client = client
        self._terms = terms or Terms()
        self._collection = f"/apis/coordination.k8s.io/v1/namespaces/{segment(namespace)}/leases"
        self._name = name
        self._path = f"{self._collection}/{segment(name)}"
        self._until = 0.0
        self._seen: tuple[Json, float] | None = None

    @property
    def leading(self) -> bool:
        """Decided by the clock alone, so that a request that hangs cannot prolong the lead."""
        return time.monotonic() < self._until

    @property
    def failing_for(self) -> float:
        return time.monotonic() - self._failure[1] if self._failure else 0

    def outage(self, seconds: float) -> str:
        """Why the server has given no answer about the Lease for that long; empty if it has, or has refused."""
        return self._failure[0] if self._failure and not self.refusal and self.failing_for >= seconds else ""

    async def run(self, on_lead: Callable[[], None]) -> None:
        """`on_lead` is called on taking over, not on merely resuming after an outage."""
        while True:
            began, held = time.monotonic(), False
            try:
                async with asyncio.timeout(self._terms.deadline / 3):
                    held = await self._try()
                self._until, self.refusal = (began + self._terms.deadline if held else 0), None
                self.has_read, self._failure = True, None
                led_last, self.led_last = self.led_last, held
                if held and not led_last:
                    on_lead()
            except (Failure, TimeoutError, msgspec.DecodeError) as error:
                self._failure = str(error) or "it does not answer", self._failure[1] if self._failure else began
                if isinstance(error, Refused) and error.status in (401, 403, 404, 422):
                    now = time.monotonic()
                    self.refusal = Refusal(str(error), self.refusal.since if self.refusal else now, now)
            await asyncio.sleep(self._terms.renew if held else self._terms.poll)

    async def _try(self) -> bool:
        now = format_time(time.time(), "microseconds")
        mine = {"holderIdentity": self.identity, "leaseDurationSeconds": self._terms.duration, "renewTime": now}
        try:
            lease = await self._get()
        except Refused as refusal:
            if refusal.status != 404:
                raise
            # The holder of a deleted Lease may still lead, so its term has to run out first.
            if self._seen and not self._expired(self._seen[0]):
                return False
            body = {"metadata": {"name": self._name}, "spec": mine | {"acquireTime": now, "leaseTransitions": 0}}
            try:
                await self._client.call("POST", self._collection, body=body)
            except Refused as conflict:
                if conflict.status != 409:
                    raise
                # Another replica was quicker, and leads for its term even if the Lease is deleted before the next look.
                self._seen = {"holderIdentity": "another replica"}, time.monotonic()
                return False
            return True
        spec = lease.get("spec", {})
        if not self._seen or self._seen[0] != spec:
            if self._seen and self._seen[0].get("holderIdentity") not in (None, "", self.identity):
                self.other_spoke_until = time.monotonic() - self._terms.poll
            self._seen = spec, time.monotonic()
        self.led_last &= spec.get("holderIdentity") == self.identity
        if not self._expired(spec):
            return False
        if spec.get("holderIdentity") != self.identity:
            mine |= {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", 0) + 1}
        await self._client.call("PUT", self._path, body=lease | {"spec": spec | mine})
        return True

    def _expired(self, spec: Json) -> bool:
        if spec.get("holderIdentity") in (None, "", self.identity) or not self._seen:
            return True
        return bool(time.monotonic() - self._seen[1] >= spec.get("leaseDurationSeconds", self._terms.duration))

    async def _get(self) -> Json:
        return msgspec.json.decode(await self._client.call("GET", self._path), type=Json)

    async def resign(self) -> None:
        """Frees the Lease, so that a standby need not wait for it to expire."""
        if not self.leading:
            return
        self._until = 0
        with contextlib.suppress(Failure, TimeoutError, msgspec.DecodeError):
            async with asyncio.timeout(1):
                lease = await self._get()
                if lease["spec"].get("holderIdentity") == self.identity:
                    freed = lease["spec"] | {"holderIdentity": "", "leaseDurationSeconds": 1}
                    await self._client.call("PUT", self._path, body=lease | {"spec": freed})

"""Puts load on a control plane: through the API server where its pace matters, else straight into etcd."""

import asyncio
import base64
import http.client
import itertools
import json
import ssl
import time
import uuid
from collections.abc import Iterable
from datetime import UTC, datetime

import aiohttp
import uvloop

from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane

Request = tuple[str, str, Json]


def ago(seconds: float) -> str:
    return f"{datetime.fromtimestamp(time.time() - seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def now() -> str:
    return ago(0)


def warning(about: Json, reason: str = "FailedAttachVolume", words: str = "the volume does not exist") -> Json:
    """Each has a new name and a new request id, as a cloud provider's errors do."""
    meta, id_ = about["metadata"], uuid.uuid4()
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"namespace": meta["namespace"], "name": f"{meta['name']}.{id_.hex[:16]}"},
        "involvedObject": {"kind": about["kind"], **{key: meta[key] for key in ("namespace", "name", "uid")}},
        "type": "Warning",
        "reason": reason,
        "message": f'AttachVolume.Attach failed for volume "data" : {words}. status code: 400, request id: {id_}',
        "source": {"component": "attachdetach-controller"},
        "count": 1,
        "firstTimestamp": now(),
        "lastTimestamp": now(),
    }


def bystander(namespace: str, number: int) -> Json:
    return {
        "kind": "Pod",
        "metadata": {"namespace": namespace, "name": f"web-{number}", "uid": str(uuid.UUID(int=number))},
    }


def post(event: Json) -> Request:
    return "POST", f"/api/v1/namespaces/{event['metadata']['namespace']}/events", event


def patch(plane: ControlPlane, obj: Json, *, status: Json) -> Request:
    """For a pod, or a kind that has no status subresource."""
    return "PATCH", plane.api.path(obj) + ("/status" if obj["kind"] == "Pod" else ""), {"status": status}


def send(plane: ControlPlane, requests: Iterable[Request], per_second: float = 1e9) -> None:
    """Eight at a time, as fast as the server takes them unless a rate is given."""
    numbered, began = enumerate(requests), time.monotonic()
    tls = ssl.create_default_context(cafile=plane.authority.certificate)

    async def work(session: aiohttp.ClientSession) -> None:
        for number, (method, path, body) in numbered:
            await asyncio.sleep(max(0, began + number / per_second - time.monotonic()))
            headers = {"Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"}
            async with session.request(
                method, plane.server + path, data=json.dumps(body), headers=headers, ssl=tls
            ) as r:
                await r.read()

    async def run() -> None:
        headers = {"Authorization": f"Bearer {plane.token}"}
        async with aiohttp.ClientSession(headers=headers, raise_for_status=True) as session:
            await asyncio.gather(*(work(session) for _ in range(8)))

    uvloop.run(run())


def store(plane: ControlPlane, objects: Iterable[Json]) -> None:
    """The API server reads JSON from etcd as well as its own encoding, and serves it like anything else."""
    etcd = http.client.HTTPConnection("127.0.0.1", plane.etcd_port, timeout=60)
    remaining = iter(objects)
    while batch := list(itertools.islice(remaining, 100)):
        puts = [{"request_put": {"key": _base64(_key(obj)), "value": _base64(_stored(obj))}} for obj in batch]
        etcd.request("POST", "/v3/kv/txn", json.dumps({"success": puts}))
        answer = etcd.getresponse()
        if (body := answer.read()) and answer.status != 200:
            raise SystemExit(f"etcd refuses the load: {body!r}")
    etcd.close()


def _key(obj: Json) -> str:
    group, meta = obj["apiVersion"].rpartition("/")[0], obj["metadata"]
    kind = obj["kind"].lower()
    folder = "minions" if kind == "node" else kind + ("es" if kind.endswith("s") else "s")
    parts = [group if "." in group else "", folder, meta.get("namespace"), meta["name"]]
    return "/registry/" + "/".join(filter(None, parts))


def _stored(obj: Json) -> str:
    born = {"uid": str(uuid.uuid4()), "creationTimestamp": now()}
    return json.dumps(obj | {"metadata": born | obj["metadata"] | {"resourceVersion": ""}})


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()

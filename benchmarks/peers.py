"""The contenders that are written in Python, each as plainly as its library allows.

python -m benchmarks.peers kopf|library|floor|echo, with KUBECONFIG set
"""

import asyncio
import base64
import json
import os
import ssl
import sys
from pathlib import Path
from typing import Any


def kopf_handler() -> None:
    import kopf

    @kopf.on.event("", "v1", "events")
    async def show(body: Any, **_: object) -> None:
        print(json.dumps({"reason": body["reason"], "message": body["message"]}), flush=True)

    kopf.run(clusterwide=True, standalone=True)


async def library_watch() -> None:
    import structlog
    from kubernetes_asyncio import client, config, watch

    structlog.configure([structlog.processors.JSONRenderer()])
    log = structlog.get_logger()
    await config.load_kube_config()
    async with client.ApiClient() as api:
        async for change in watch.Watch().stream(client.CoreV1Api(api).list_event_for_all_namespaces):
            log.info(change["object"].message, reason=change["object"].reason)


async def floor(config: Any, *, echo: bool) -> None:
    """Reads the watch's bytes. With `echo` it passes them on, so that their arrival can be timed."""
    import aiohttp

    cluster = config["clusters"][0]["cluster"]
    tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
    headers = {"Authorization": f"Bearer {config['users'][0]['user']['token']}"}
    async with (
        aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout()) as session,
        session.get(f"{cluster['server']}/api/v1/events?watch=true", ssl=tls) as response,
    ):
        async for chunk in response.content.iter_any():
            if echo or b"Marker" in chunk:
                sys.stdout.buffer.write(chunk)
                sys.stdout.buffer.flush()


if __name__ == "__main__":
    if sys.argv[1] == "kopf":
        kopf_handler()
    elif sys.argv[1] == "library":
        asyncio.run(library_watch())
    else:
        import uvloop

        uvloop.run(floor(json.loads(Path(os.environ["KUBECONFIG"]).read_text()), echo=sys.argv[1] == "echo"))

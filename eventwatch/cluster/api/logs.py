"""The request for a container's log."""

import asyncio

from eventwatch.cluster.api.client import segment
from eventwatch.cluster.api.link import Link
from eventwatch.model.objects import Ref
from eventwatch.model.times import format_time
from eventwatch.model.view import LogQuery
from eventwatch.store.logs import TAIL_BYTES, TAIL_LINES

SINCE_BYTES = 16 << 20
"""More than the 10 MiB at which a kubelet rotates: it cuts at the limit, and would lose the newest lines."""
AT_ONCE = 4
COLLECTED = b"unable to retrieve container logs for "


def log_path(pod: Ref) -> str:
    return f"/api/v1/namespaces/{segment(pod.namespace)}/pods/{segment(pod.name)}/log"


async def read_log(link: Link, query: LogQuery, *, timestamps: bool = False) -> str:
    limit = TAIL_BYTES if query.since is None else SINCE_BYTES
    options: dict[str, object] = {"container": query.container, "limitBytes": limit}
    options |= {"tailLines": TAIL_LINES} if query.since is None else {"sinceTime": format_time(query.since)}
    options |= {"previous": "true"} if query.previous else {}
    options |= {"timestamps": "true"} if timestamps else {}
    body = bytearray()
    try:
        # The API server enforces no limit of its own.
        async with asyncio.timeout(link.timing.log), link.client.stream(log_path(query.pod), options) as response:
            while len(body) < limit and (chunk := await response.content.read(limit - len(body))):
                body += chunk
    except TimeoutError:
        pass  # The part that has arrived is used.
    return "" if body.startswith(COLLECTED) else body.decode(errors="replace")

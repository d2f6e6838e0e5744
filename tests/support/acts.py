"""The staging half of the scene format, with no I/O, so that an act can go to a real API server or to plain memory.

An act is a mapping with any of these keys, applied in this order:

    logs:      {shop/copy-x7k2p: "text"}   served through pods/log; the pod needs a nodeName
    objects:   manifests, created or merge-patched, `status` included. `metadata.owner: KEY` is a controller reference
    events:    {object: KEY, reason: ..., message: ...}, and optionally `type` (Warning), `first` (120) and `last` (10)
               in seconds ago, `count`, `source`, `related: KEY`, `uid` (in place of the object's), `name` (repeat it
               to update that Event), `series: true` (the scheduler's style)
    terminate: keys whose deletion is asked for; finalizers and grace periods hold it
    delete:    keys that are gone at once

A KEY is `Kind/namespace/name`, or `Kind/name` if cluster-scoped. In any string, `$ago(N)` is the time N seconds before
the act and `$uid(KEY)` is that object's uid. Expand one object at a time: it may name the one before it.

`lookup` gives the staged object for a key, of which `apiVersion`, `kind` and `metadata` are read.
"""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

Json = dict[str, Any]
Lookup = Callable[[str], Json]

_PLACEHOLDER = re.compile(r"\$(ago|uid)\(([^()]+)\)")


def key_of(manifest: Json) -> str:
    meta = manifest["metadata"]
    scope = f"{meta['namespace']}/" if meta.get("namespace") else ""
    return f"{manifest['kind']}/{scope}{meta['name']}"


def ago(now: datetime, seconds: float, *, micro: bool = False) -> str:
    """`now` is in UTC."""
    moment = (now - timedelta(seconds=seconds)).replace(tzinfo=None)
    return moment.isoformat(timespec="microseconds" if micro else "seconds") + "Z"


def expand(value: Any, now: datetime, lookup: Lookup) -> Any:
    """A deep copy with `$ago` and `$uid` filled in."""

    def fill(found: re.Match[str]) -> str:
        function, argument = found.groups()
        return ago(now, float(argument)) if function == "ago" else lookup(argument)["metadata"]["uid"]

    match value:
        case str():
            return _PLACEHOLDER.sub(fill, value)
        case list() | tuple():
            return [expand(item, now, lookup) for item in value]
        case dict():
            return {expand(key, now, lookup): expand(item, now, lookup) for key, item in value.items()}
    return value


def build_object(entry: Json, now: datetime, lookup: Lookup) -> Json:
    """The manifest for an entry of `objects`."""
    manifest = expand(entry, now, lookup)
    if "owner" in manifest["metadata"]:
        controller = reference(lookup(manifest["metadata"].pop("owner")))
        controller.pop("namespace", None)
        manifest["metadata"]["ownerReferences"] = [{**controller, "controller": True}]
    return manifest


def build_event(entry: Json, now: datetime, lookup: Lookup, serial: int) -> Json:
    """The core Event for an entry of `events`. `serial` makes its name unique, unless the entry names it."""
    short = {"type": "Warning", "count": 1, "source": "kubelet"} | expand(entry, now, lookup)
    about = reference(lookup(short["object"]))
    about["uid"] = short.get("uid", about["uid"])
    # A default gives way where it would put the first occurrence after the last.
    first = short.get("first", max(120, short.get("last", 0)))
    last = short.get("last", min(10, first))
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {
            "namespace": about.get("namespace", "default"),
            "name": short.get("name", f"{about['name']}.{serial:08x}"),
        },
        "involvedObject": about,
        **{field: short[field] for field in ("type", "reason", "message")},
    }
    if "related" in short:
        event["related"] = reference(lookup(short["related"]))
    if short.get("series"):
        event.update(
            eventTime=ago(now, first, micro=True),
            action=short["reason"],
            reportingComponent=short["source"],
            reportingInstance=short["source"],
        )
        if short["count"] > 1:
            event["series"] = {"count": short["count"], "lastObservedTime": ago(now, last, micro=True)}
    else:
        event.update(
            firstTimestamp=ago(now, first),
            lastTimestamp=ago(now, last),
            count=short["count"],
            source={"component": short["source"]},
        )
    return event


def implied_objects(manifest: Json) -> list[Json]:
    """What a scene need not spell out: the object's Namespace, and a pod's Node. Stage those that are absent."""
    implied = []
    if namespace := manifest["metadata"].get("namespace"):
        implied.append({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
    if manifest["kind"] == "Pod" and (node := manifest.get("spec", {}).get("nodeName")):
        implied.append(ready_by_default({"apiVersion": "v1", "kind": "Node", "metadata": {"name": node}}))
    return implied


def ready_by_default(node: Json) -> Json:
    """A Node is Ready unless the scene gives its conditions."""
    return merge_patch({"status": {"conditions": [{"type": "Ready", "status": "True"}]}}, node)


def reference(stored: Json) -> Json:
    identity = {field: value for field, value in stored["metadata"].items() if field in ("namespace", "name", "uid")}
    return {"apiVersion": stored["apiVersion"], "kind": stored["kind"]} | identity


def merge_patch(target: Any, patch: Any) -> Any:
    """RFC 7386, changing neither argument: mappings merge, null removes, all else replaces."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged

"""Builds the parts that the scenarios' manifests have in common."""

from datetime import UTC, datetime, timedelta

from eventwatch.demo.api import Json


def ago(seconds: float) -> str:
    return (datetime.now(UTC) - timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def condition(kind: str, status: bool | str, age: float, **fields: str) -> Json:
    return {"type": kind, "status": str(status), "lastTransitionTime": ago(age), **fields}


def reference(target: Json) -> Json:
    return {"namespace": target["metadata"]["namespace"], "name": target["metadata"]["name"]}


def child_of(owner: Json, name: str, labels: Json | None = None) -> Json:
    """The metadata of an object that `owner` controls."""
    meta = owner["metadata"]
    controller = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": meta["name"], "uid": meta["uid"]}
    return {
        "namespace": meta["namespace"],
        "name": name,
        "labels": labels or {},
        "ownerReferences": [controller | {"controller": True}],
    }

"""Puts acts (see `acts`) on a real API server, and takes everything away afterwards.

stage.act(objects=[job, pod], events=[{"object": "Pod/shop/copy", "reason": "FailedMount", "message": "no"}])
stage.act("objects: [...]")                           the same as YAML, or as one mapping
stage.put(manifest)                                   one object; returns it as stored
stage.patch("Pod/shop/copy", status={"phase": "Running"})
stage.read("Job/shop/copy"), stage.uid("Job/shop/copy"), stage.events("shop")
stage.plane, stage.api, stage.kubelet                 the control plane, its administrator's client, the log stub
"""

import contextlib
import itertools
from datetime import UTC, datetime
from typing import Any, Self

import yaml

from eventwatch.demo.api import ApiError, Json
from eventwatch.demo.controlplane import ControlPlane
from tests.support import acts
from tests.support.kubelet import Kubelet


class Stage:
    def __init__(self, plane: ControlPlane) -> None:
        self.plane = plane
        self.api = plane.api
        self.kubelet = Kubelet(plane.authority.issue("kubelet"))
        self._known: dict[str, Json] = {}  # Outlives deletion: events may be about an object that has gone.
        self._present: set[str] = set()
        self._made: dict[str, Json] = {}
        self._serials = itertools.count()

    def __enter__(self) -> Self:
        self.kubelet.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self.kubelet.__exit__()
        # A test may leave its own API server dead, and then there is nothing to keep clean.
        if "kube-apiserver" in self.plane.processes:
            self.clear()

    def act(self, act: Json | str | None = None, /, **parts: Any) -> None:
        parts = (yaml.safe_load(act) if isinstance(act, str) else act or {}) | parts
        now = datetime.now(UTC)
        self.kubelet.logs.update(acts.expand(parts.get("logs", {}), now, self._lookup))
        for entry in parts.get("objects", ()):
            self._store(acts.build_object(entry, now, self._lookup))
        for entry in parts.get("events", ()):
            self._store(acts.build_event(entry, now, self._lookup, next(self._serials)))
        for part, force in (("terminate", False), ("delete", True)):
            for key in acts.expand(parts.get(part, ()), now, self._lookup):
                self.api.delete(self._lookup(key), force=force)
                self._present.discard(key)

    def put(self, manifest: Json) -> Json:
        return self._store(acts.build_object(manifest, datetime.now(UTC), self._lookup))

    def patch(self, key: str, **fields: Any) -> Json:
        known = self._lookup(key)
        names = {field: value for field, value in known["metadata"].items() if field in ("namespace", "name")}
        metadata = names | fields.pop("metadata", {})
        return self.put({"apiVersion": known["apiVersion"], "kind": known["kind"], "metadata": metadata, **fields})

    def read(self, key: str) -> Json:
        """The object as the server has it now."""
        return self.api.request("GET", self.api.path(self._lookup(key)))

    def uid(self, key: str) -> str:
        return self._lookup(key)["metadata"]["uid"]

    def events(self, namespace: str | None = None) -> list[Json]:
        """Every Event there, whoever posted it."""
        return self.api.items("v1", "Event", namespace)

    def clear(self) -> None:
        """Removes what was staged, and every Event in the namespaces that were made for it and in `default`."""
        namespaces = [made for made in self._made.values() if made["kind"] == "Namespace"]
        for made in reversed(self._made.values()):
            if made["kind"] != "Namespace":
                self.api.delete(made, force=True)
        for name in ["default", *(namespace["metadata"]["name"] for namespace in namespaces)]:
            self.api.request("DELETE", self.api.collection("v1", "Event", name))
        for namespace in namespaces:
            self._remove_namespace(namespace)
        for record in (self._known, self._present, self._made, self.kubelet.logs):
            record.clear()

    def _store(self, manifest: Json) -> Json:
        key = acts.key_of(manifest)
        for implied in acts.implied_objects(manifest):
            if acts.key_of(implied) not in self._present:
                self._store(implied)
        try:
            exists = key in self._present or self.api.get(manifest) is not None
            if manifest["kind"] == "Node":
                manifest = self._with_kubelet(manifest if exists else acts.ready_by_default(manifest))
            if not exists:
                # Noted first: the object is there to be removed even if its status is then refused.
                self._made[key] = manifest
            self._known[key] = self.api.patch(manifest) if exists else self.api.create(manifest)
        except ApiError as error:
            raise ApiError(error.status, f"cannot stage {key}: {error}") from None
        self._present.add(key)
        return self._known[key]

    def _with_kubelet(self, node: Json) -> Json:
        endpoint = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.kubelet.port}},
        }
        return node | {"status": node.get("status", {}) | endpoint}

    def _lookup(self, key: str) -> Json:
        if key not in self._known:
            raise LookupError(f"{key} has not been staged; there are: {', '.join(self._known)}")
        return self._known[key]

    def _remove_namespace(self, namespace: Json) -> None:
        self.api.delete(namespace)
        # The namespace controller's part, for which one that is running may be quicker.
        with contextlib.suppress(ApiError):
            path = self.api.path(namespace)
            self.api.request("PUT", f"{path}/finalize", self.api.request("GET", path) | {"spec": {"finalizers": []}})

"""A small blocking client for staging objects. The daemon has its own, asynchronous client.

Objects are addressed by manifest: any dict with `apiVersion`, `kind` and `metadata`, such as an earlier response.
"""

import contextlib
import http.client
import json
import ssl
import urllib.error
import urllib.request
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

Json = dict[str, Any]


class ApiError(Exception):
    """The server refused a request, or with `status` 0, did not answer."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class _Resource:
    plural: str
    namespaced: bool
    has_status: bool


class Api:
    def __init__(self, server: str, tls: ssl.SSLContext, authorization: str = "", *, proxies: bool = False) -> None:
        self.server = server.rstrip("/")
        self._headers = {"User-Agent": "demo-setup"} | ({"Authorization": authorization} if authorization else {})
        self._opener = urllib.request.build_opener(
            urllib.request.HTTPSHandler(context=tls), urllib.request.ProxyHandler(None if proxies else {})
        )
        self._resources: dict[tuple[str, str], _Resource] = {}

    def request(self, method: str, path: str, body: Json | None = None, /, **query: str) -> Any:
        """The decoded answer, or its text if it is not JSON. A PATCH is a merge patch."""
        request = urllib.request.Request(
            self.server + path + (f"?{urlencode(query)}" if query else ""),
            data=None if body is None else json.dumps(body).encode(),
            headers={"Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"}
            | self._headers,
            method=method,
        )
        try:
            with self._opener.open(request, timeout=20) as response:
                return _decode(response)
        except urllib.error.HTTPError as refusal:
            answer = _decode(refusal)
            message = answer.get("message", refusal.reason) if isinstance(answer, dict) else answer.strip()
            raise ApiError(refusal.code, message) from None
        except (OSError, http.client.HTTPException) as error:
            raise ApiError(0, f"no answer from {self.server}: {getattr(error, 'reason', error)}") from None

    def answers(self, path: str) -> bool:
        try:
            self.request("GET", path)
        except ApiError:
            return False
        return True

    def serves(self, api_version: str, kind: str) -> bool:
        self._resources.pop((api_version, kind), None)
        try:
            self._resource(api_version, kind)
        except ApiError as error:
            if error.status != 404:
                raise
            return False
        return True

    def get(self, manifest: Json) -> Json | None:
        try:
            found: Json = self.request("GET", self.path(manifest))
        except ApiError as error:
            if error.status != 404:
                raise
            return None
        return found

    def items(self, api_version: str, kind: str, namespace: str | None = None, **query: str) -> list[Json]:
        listed = self.request("GET", self.collection(api_version, kind, namespace), **query)
        return [{"apiVersion": api_version, "kind": kind} | item for item in listed["items"]]

    def create(self, manifest: Json) -> Json:
        """Creates the object, `status` included."""
        collection = self.collection(manifest["apiVersion"], manifest["kind"], manifest["metadata"].get("namespace"))
        return self._write("POST", collection, manifest)

    def patch(self, manifest: Json) -> Json:
        """Merges the manifest into the object, `status` included."""
        return self._write("PATCH", self.path(manifest), manifest)

    def set_status(self, manifest: Json, status: Json) -> Json:
        """Merges `status` alone, through the subresource where the kind has one."""
        suffix = "/status" if self._resource(manifest["apiVersion"], manifest["kind"]).has_status else ""
        stored: Json = self.request("PATCH", self.path(manifest) + suffix, {"status": status}, fieldValidation="Strict")
        return stored

    def delete(self, manifest: Json, *, force: bool = False) -> None:
        """Asks for deletion; `force` also overrides the grace period and finalizers. The object may be gone already."""
        try:
            query = {"gracePeriodSeconds": "0"} if force else {}
            # Without a policy, a Job would orphan its pods and gain a finalizer.
            self.request("DELETE", self.path(manifest), propagationPolicy="Background", **query)
            if force:
                self.request("PATCH", self.path(manifest), {"metadata": {"finalizers": None}})
        except ApiError as error:
            if error.status != 404:
                raise

    def path(self, manifest: Json) -> str:
        meta = manifest["metadata"]
        return f"{self.collection(manifest['apiVersion'], manifest['kind'], meta.get('namespace'))}/{meta['name']}"

    def collection(self, api_version: str, kind: str, namespace: str | None = None) -> str:
        resource = self._resource(api_version, kind)
        scope = f"/namespaces/{namespace}" if namespace and resource.namespaced else ""
        return f"{_root(api_version)}{scope}/{resource.plural}"

    def _write(self, method: str, path: str, manifest: Json) -> Json:
        apart = self._resource(manifest["apiVersion"], manifest["kind"]).has_status
        body = {key: value for key, value in manifest.items() if not (apart and key == "status")}
        stored: Json = self.request(method, path, body, fieldValidation="Strict")
        return self.set_status(stored, manifest["status"]) if apart and manifest.get("status") else stored

    def _resource(self, api_version: str, kind: str) -> _Resource:
        if (api_version, kind) not in self._resources:
            served = {entry["name"]: entry for entry in self.request("GET", _root(api_version))["resources"]}
            for name, entry in served.items():
                if "/" not in name:
                    resource = _Resource(name, entry["namespaced"], f"{name}/status" in served)
                    self._resources[api_version, entry["kind"]] = resource
        if (api_version, kind) not in self._resources:
            raise ApiError(404, f"the cluster has no kind {kind} in {api_version}")
        return self._resources[api_version, kind]


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def _decode(response: http.client.HTTPResponse | urllib.error.HTTPError) -> Any:
    text = response.read().decode(errors="replace")
    if response.headers.get_content_type() == "application/json":
        with contextlib.suppress(ValueError):
            return json.loads(text)
    return text

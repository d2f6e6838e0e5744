"""Creates the demo's objects and keeps a list of them, so that it can remove exactly those from an existing cluster."""

import contextlib
from collections.abc import Callable, Iterable
from typing import TypeVar

from eventwatch.demo import crds
from eventwatch.demo.api import Api, ApiError, Json
from eventwatch.demo.errors import DemoError
from eventwatch.demo.processes import poll

T = TypeVar("T")

LABEL = "eventwatch/demo"
WAIT_SECONDS = 120


class DemoCluster:
    """Every object is labelled with the id `run`. With `shared`, cluster-wide names also begin with it."""

    def __init__(self, api: Api, run: str, *, shared: bool) -> None:
        self.api = api
        self.run = run
        self.shared = shared
        self._prefix = f"demo-{run}-" if shared else ""
        self._made: list[Json] = []

    def name(self, plain: str) -> str:
        return self._prefix + plain

    def create(self, api_version: str, kind: str, metadata: Json, **fields: object) -> Json:
        labels = metadata.get("labels", {}) | {LABEL: self.run}
        manifest = {"apiVersion": api_version, "kind": kind, "metadata": metadata | {"labels": labels}, **fields}
        # Listed before the request, which Ctrl-C may interrupt. `remove` checks the label before it deletes anything.
        self._made.append(manifest)
        try:
            return self.api.create(manifest)
        except ApiError as error:
            raise ApiError(error.status, f"cannot create {kind} {metadata['name']}: {error}") from None

    def namespace(self, plain: str) -> str:
        name = self.name(plain)
        self.create("v1", "Namespace", {"name": name})
        account = f"/api/v1/namespaces/{name}/serviceaccounts/default"
        self.wait(f"the controller manager to set up namespace {name}", lambda: self.api.answers(account))
        return name

    def define(self, kinds: Iterable[str]) -> None:
        """Adds the CRDs that the cluster lacks. One that it has stays as it is."""
        kinds = list(kinds)
        for kind in kinds:
            definition = crds.KINDS[kind].definition()
            if self.api.get(definition) is None:
                self.create(
                    definition["apiVersion"], definition["kind"], definition["metadata"], spec=definition["spec"]
                )
        crds.wait_until_served(self.api, kinds)

    def read(self, manifest: Json) -> Json:
        return self.api.get(manifest) or {}

    def wait(self, what: str, probe: Callable[[], T | None]) -> T:
        if not (answer := poll(probe, WAIT_SECONDS)):
            raise DemoError(f"timed out after {WAIT_SECONDS} s waiting for {what}")
        return answer

    def remove(self) -> list[str]:
        """Deletes what this run made, as far as it can. Returns a sentence for each thing that is left."""
        left: list[str] = []

        def attempt(step: Callable[[Json], None], objects: Iterable[Json]) -> None:
            for made in objects:
                try:
                    if self.read(made).get("metadata", {}).get("labels", {}).get(LABEL) == self.run:
                        step(made)
                except (ApiError, DemoError) as error:
                    left.append(f"{made['kind']} {made['metadata']['name']}: {error}")

        def of(*kinds: str) -> list[Json]:
            return [made for made in self._made if made["kind"] in kinds]

        # Pods and attachments go before claims: the controller finds a deleted pod's volumes through its claims, and
        # without them keeps attaching.
        attempt(self._remove_object, of("Job"))
        attempt(self._remove_pods, of("Namespace"))
        attempt(self._release_volumes, of("Node"))
        last = of("Namespace", "CustomResourceDefinition")
        attempt(self._remove_object, [made for made in reversed(self._made) if made not in last])
        attempt(self._remove_namespace, of("Namespace"))
        attempt(self._wait_until_gone, of("Namespace"))
        attempt(self._remove_definition, of("CustomResourceDefinition"))
        return left

    def _remove_object(self, made: Json) -> None:
        self.api.delete(made, force=True)

    def _remove_pods(self, namespace: Json) -> None:
        # Forced, because there is no kubelet to confirm the deletion.
        for pod in self.api.items("v1", "Pod", namespace["metadata"]["name"]):
            self.api.delete(pod, force=True)

    def _release_volumes(self, node: Json) -> None:
        def released() -> bool:
            every = self.api.items("storage.k8s.io/v1", "VolumeAttachment")
            ours = [one for one in every if one["spec"]["nodeName"] == node["metadata"]["name"]]
            for attachment in ours:
                # The controller detaches only once its request to attach is answered. It may be doing so already.
                with contextlib.suppress(ApiError):
                    self.api.set_status(attachment, {"attached": True, "attachError": None})
            return not ours

        self.wait("its VolumeAttachments to be deleted", released)

    def _remove_namespace(self, namespace: Json) -> None:
        self.api.delete(namespace)
        # The Job controller may have created another pod before it saw that the Job was deleted.
        self._remove_pods(namespace)

    def _remove_definition(self, definition: Json) -> None:
        spec = definition["spec"]
        in_use = self.api.items(f"{spec['group']}/{spec['versions'][0]['name']}", spec["names"]["kind"])
        if in_use or self.read(definition)["metadata"]["generation"] > 1:
            raise DemoError("someone else has used or changed it meanwhile")
        self.api.delete(definition)
        self._wait_until_gone(definition)

    def _wait_until_gone(self, made: Json) -> None:
        self.wait("its deletion to finish", lambda: not self.read(made))

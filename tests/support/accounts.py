"""ServiceAccounts with just the rights that a test gives them, and kubeconfigs.

account = Account(stage, [rule("list watch", "pods events"), rule("list watch", "jobs", group="batch")])
run_daemon(kubeconfig=account.kubeconfig)
account.grant([rule("get", "pods/log")], namespace="shop")    a Role; without a namespace, a ClusterRole
account.revoke()

token_for(plane, "eventwatch", "eventwatch")                  for an account that a manifest made
kubeconfig_for(plane, token, port=relay.port)
merged_kubeconfig(host, remote)                               a context per plane, by its `name`; the first is current
"""

import base64
import json
import uuid
from collections.abc import Sequence
from pathlib import Path

from eventwatch.demo.api import Json
from eventwatch.demo.certificates import KeyPair
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import poll
from tests.support.acts import key_of
from tests.support.limits import WAIT_SECONDS
from tests.support.stage import Stage

_RBAC = "rbac.authorization.k8s.io"


def rule(verbs: str, resources: str, group: str = "") -> Json:
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


def token_for(plane: ControlPlane, namespace: str, name: str) -> str:
    path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"
    return plane.api.request("POST", path, {"spec": {"expirationSeconds": 3600}})["status"]["token"]


def administrator(stage: Stage, name: str) -> KeyPair:
    """The client certificate of a user who is cluster-admin for as long as the stage lasts."""
    binding = {"apiVersion": f"{_RBAC}/v1", "kind": "ClusterRoleBinding", "metadata": {"name": name}}
    role = {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "cluster-admin"}
    stage.put(binding | {"roleRef": role, "subjects": [{"apiGroup": _RBAC, "kind": "User", "name": name}]})
    return stage.plane.authority.issue(name)


def embedded(pair: KeyPair) -> Json:
    """A kubeconfig's user with the certificate and key in the file, as kind writes it."""
    files = {"client-certificate-data": pair.certificate, "client-key-data": pair.key}
    return {field: base64.b64encode(file.read_bytes()).decode() for field, file in files.items()}


def kubeconfig_for(plane: ControlPlane, token: str | None = None, *, port: int | None = None) -> Path:
    return plane.write_kubeconfig(_new_file(plane), user={"token": token or plane.token}, port=port)


def merged_kubeconfig(*sources: ControlPlane | Path) -> Path:
    """At least one source is a plane; the others may be kubeconfigs written for planes."""
    files = [source if isinstance(source, Path) else source.kubeconfig for source in sources]
    configs = [json.loads(file.read_text()) for file in files]
    lists = {part: [entry for each in configs for entry in each[part]] for part in ("clusters", "users", "contexts")}
    path = _new_file(next(source for source in sources if isinstance(source, ControlPlane)))
    path.write_text(json.dumps(configs[0] | lists))
    return path


class Account:
    """Lives in `default` and goes with the stage. `namespace` is where `rules` hold; None is everywhere."""

    def __init__(self, stage: Stage, rules: Sequence[Json] = (), *, namespace: str | None = None) -> None:
        self._stage = stage
        self._grants: list[tuple[str, Json]] = []
        self.name = f"account-{uuid.uuid4().hex[:8]}"
        self.username = f"system:serviceaccount:default:{self.name}"
        stage.put(
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": "default", "name": self.name}}
        )
        self.token = token_for(stage.plane, "default", self.name)
        self.kubeconfig = kubeconfig_for(stage.plane, self.token)
        if rules:
            self.grant(rules, namespace=namespace)

    def grant(self, rules: Sequence[Json], *, namespace: str | None = None) -> None:
        """Returns once the API server honours the new rights."""
        kind = "Role" if namespace else "ClusterRole"
        metadata = {"name": f"{self.name}-{uuid.uuid4().hex[:4]}"} | ({"namespace": namespace} if namespace else {})
        # A right that nothing else grants, by which to tell that the authorizer's cache has caught up.
        marker = {"verb": "get", "group": "tests", "resource": metadata["name"], "namespace": namespace}
        role = {"apiVersion": f"{_RBAC}/v1", "kind": kind, "metadata": metadata}
        self._stage.put(role | {"rules": [*rules, rule("get", metadata["name"], "tests")]})
        binding = self._stage.put(
            role
            | {
                "kind": f"{kind}Binding",
                "roleRef": {"apiGroup": _RBAC, "kind": kind, "name": metadata["name"]},
                "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": self.name}],
            }
        )
        self._grants.append((key_of(binding), marker))
        assert poll(lambda: self._may(marker), WAIT_SECONDS), "the grant never took effect"

    def revoke(self) -> None:
        """Takes every right away. Watches that are open stay open."""
        self._stage.act(delete=[key for key, _ in self._grants])
        assert poll(lambda: not any(self._may(marker) for _, marker in self._grants), WAIT_SECONDS), (
            "a grant is still in effect"
        )
        self._grants.clear()

    def _may(self, attributes: Json) -> bool:
        review = {"spec": {"user": self.username, "resourceAttributes": attributes}}
        answer = self._stage.api.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
        return answer["status"]["allowed"]


def _new_file(plane: ControlPlane) -> Path:
    return plane.folder / f"kubeconfig-{uuid.uuid4().hex[:8]}"

"""Rendering and installing the chart, and reading what its manifests grant."""

import itertools
import json
from collections.abc import Iterable
from typing import NamedTuple

import yaml

from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane
from tests.deploy import tools

CHART = tools.DEPLOY / "chart"
NAMESPACE = "eventwatch"
EVERYWHERE = "*"


class Grant(NamedTuple):
    namespace: str
    group: str
    resource: str
    verb: str
    name: str = ""


def render(values: Json | None = None, *, release: str = "eventwatch", namespace: str = NAMESPACE) -> list[Json]:
    command = [tools.helm(), "template", release, CHART, "--namespace", namespace, "--values", "-"]
    return parse(tools.run(*command, input=json.dumps(values or {})))


def helm(plane: ControlPlane, *arguments: str, values: Json | None = None) -> str:
    command = [tools.helm(), "--kubeconfig", plane.kubeconfig, "--namespace", NAMESPACE, *arguments]
    return tools.run(*command, input=json.dumps(values or {}))


def install(plane: ControlPlane, values: Json | None = None, *, release: str = "eventwatch") -> None:
    helm(plane, "upgrade", "--install", release, str(CHART), "--values", "-", values=values)


def kubectl(plane: ControlPlane, *arguments: str, manifests: Iterable[Json] = ()) -> str:
    """Fails on a warning too."""
    command = [plane.kubectl, "--kubeconfig", plane.kubeconfig, "--cache-dir", plane.folder / "cache"]
    return tools.run(*command, "--warnings-as-errors", *arguments, input=yaml.safe_dump_all(manifests))


def parse(text: str) -> list[Json]:
    return [manifest for manifest in yaml.safe_load_all(text) if manifest]


def read(file: str) -> list[Json]:
    """The manifests of a file in deploy/."""
    return parse((tools.DEPLOY / file).read_text())


def one(manifests: list[Json], kind: str, name: str = "eventwatch") -> Json:
    (found,) = [each for each in manifests if each["kind"] == kind and each["metadata"]["name"] == name]
    return found


def grants(manifests: list[Json], account: str = "eventwatch") -> set[Grant]:
    """What the bindings among the manifests let a ServiceAccount do."""
    by_key = {(each["kind"], each["metadata"].get("namespace"), each["metadata"]["name"]): each for each in manifests}
    granted = set()
    for (_, namespace, _), binding in by_key.items():
        if any(subject["name"] == account for subject in binding.get("subjects", ())):
            for rule in by_key[binding["roleRef"]["kind"], namespace, binding["roleRef"]["name"]]["rules"]:
                parts = rule["apiGroups"], rule["resources"], rule["verbs"], rule.get("resourceNames", [""])
                granted |= {Grant(namespace or EVERYWHERE, *each) for each in itertools.product(*parts)}
    return granted

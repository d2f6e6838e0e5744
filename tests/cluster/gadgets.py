"""An operator that exists only in the tests: its kind, a user's profile for it, and its objects."""

from pathlib import Path

from eventwatch.demo.api import Json
from eventwatch.demo.crds import CustomKind
from tests.cluster.rig import eventually
from tests.support.stage import Stage

GADGET = CustomKind("tests.example.com/v1", "Gadget")
DEFINITION = "CustomResourceDefinition/gadgets.tests.example.com"
PROFILE = """
version: 1
name: gadget
owners:
  - apiVersion: tests.example.com/v1
    kind: Gadget
    active: "owner.spec.size > 0"
    objects:
      helper:
        kind: Pod
        namespace: "${owner.spec.?where.orValue('*')}"
        labels: {gadget: "${owner.spec.?label.orValue('none')}"}
    phases:
      - {name: Working, waitsOn: [helper], long: true}
    findings:
      - {reason: Jammed, when: "owner.spec.size > 1", message: It is jammed.}
"""


def flags(folder: Path, profile: str = PROFILE) -> tuple[str | Path, ...]:
    (folder / "gadget.yaml").write_text(profile)
    return "--profile", folder / "gadget.yaml", "--only", "gadget"


def install(stage: Stage) -> None:
    # An earlier test's may still be on its way out.
    eventually(lambda: not stage.api.get(GADGET.definition()))
    stage.put(GADGET.definition())
    eventually(lambda: stage.api.answers("/apis/tests.example.com/v1/gadgets"))
    eventually(lambda: stage.api.serves(GADGET.api_version, GADGET.kind))


def gadget(name: str, **spec: object) -> Json:
    metadata = {"namespace": "shop", "name": name}
    return {"apiVersion": GADGET.api_version, "kind": GADGET.kind, "metadata": metadata, "spec": {"size": 2} | spec}

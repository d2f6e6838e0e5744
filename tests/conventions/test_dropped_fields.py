"""`profile check` refuses a rule on a field that is not kept, since it could never hold."""

import pytest

from eventwatch.model.objects import Kind
from eventwatch.profiles.catalog import Catalog, load
from eventwatch.profiles.conventional import TEMPLATES, by_conventions
from eventwatch.profiles.dropped import dropped_fields

PROFILE = """
version: 1
name: own
owners:
  - apiVersion: example.com/v1
    kind: Export
    objects:
      claims: {kind: PersistentVolumeClaim, ownedBy: owner}
      volumes: {kind: PersistentVolume, name: a}
      pods: {kind: Pod, ownedBy: owner, where: "%s"}
    active: "%s"
"""


def causes(tmp_path, active="true", where="true"):
    (file := tmp_path / "own.yaml").write_text(PROFILE % (where, active))
    return [cause for _, cause in dropped_fields(load(file).owners[0])]


@pytest.mark.parametrize(
    ("given", "path"),
    [
        ({"active": "(claims[0].status.accessModes or []).size() > 0"}, "status.accessModes"),
        ({"active": "pods.exists(p, p.?status.qosClass.hasValue())"}, "status.qosClass"),
        ({"active": "holds(volumes, 'Ready')"}, "status.conditions"),
        ({"active": "has(owner.metadata.managedFields)"}, "metadata.managedFields"),
        ({"where": "item.spec.containers[0].command.size() > 0"}, "spec.containers.command"),
    ],
)
def test_a_field_that_is_dropped(tmp_path, given, path):
    (cause,) = causes(tmp_path, **given)
    assert f"does not keep {path} of" in cause


def test_fields_that_are_kept(tmp_path):
    active = "holds(claims, 'Resizing') && owner.spec.anything == 'pods[0].status.podIP' && pods.size() > 0"
    assert not causes(tmp_path, active, "item.metadata.labels.app.startsWith('a') && item.status.phase != ''")


def test_the_built_in_profiles_and_the_conventions_read_none():
    templates = load(TEMPLATES).owners
    owners = [*Catalog().owners, *templates, by_conventions(Kind("v1", "Node"))]
    assert [mistake for owner in owners for mistake in dropped_fields(owner)] == []

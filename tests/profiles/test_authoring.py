"""What helps a profile's author: the JSON Schema, misspelt kinds, and word of a displaced built-in profile."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from click.testing import CliRunner

from eventwatch.cli.profile import profile as app
from eventwatch.profiles.catalog import BUILTIN, Catalog

HERE = Path(__file__).parent
SCHEMA = json.loads((HERE.parents[1] / "deploy" / "profile.schema.json").read_text())
SHIPPED = [*sorted(BUILTIN.glob("*.yaml")), *sorted((HERE / "released").glob("*/*.yaml"))]


def profile(name="mine", **owner):
    entry = {"apiVersion": "example.com/v1", "kind": "Copy", "active": True} | owner
    return {"version": 1, "name": name, "owners": [entry]}


def saved(tmp_path, content):
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(content))
    return tmp_path / "mine.yaml"


def test_the_committed_schema_is_current():
    printed = json.loads(CliRunner().invoke(app, ["schema"]).stdout)
    assert printed == SCHEMA, "run: eventwatch profile schema > deploy/profile.schema.json"
    jsonschema.Draft202012Validator.check_schema(SCHEMA)


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_shipped_profile_fits_the_schema_and_passes_the_check(path):
    jsonschema.Draft202012Validator(SCHEMA).validate(yaml.load(path.read_text(), yaml.CSafeLoader))
    assert CliRunner().invoke(app, ["check", str(path)]).exit_code == 0


@pytest.mark.parametrize(
    "mistake",
    [{"waitOn": []}, {"objects": {"a": {"name": "x"}}}, {"findings": [{"message": "x"}]}, {"checks": {"A": {}}}],
)
def test_the_schema_refuses_a_mistake(mistake):
    assert jsonschema.Draft202012Validator(SCHEMA).is_valid(profile())
    assert not jsonschema.Draft202012Validator(SCHEMA).is_valid(profile(**mistake))


@pytest.mark.parametrize(
    ("owner", "nearest"),
    [
        ({"apiVersion": "volsync.backube/v1alpha1", "kind": "ReplicationSorce"}, "ReplicationSource"),
        ({"apiVersion": "velero.io/v2", "kind": ["Restore", "Backups"]}, "Backup"),
        ({"objects": {"a": {"kind": "Pods"}}}, "Pod"),
        ({"objects": {"a": {"kind": "Statefulset", "apiVersion": "apps/v1"}}}, "StatefulSet"),
        ({"objects": {"a": {"kind": "Coppy"}}}, "Copy"),
        ({"checks": {"A": {"message": "x", "about": {"kind": "Servce", "name": "x"}}}}, "Service"),
        ({"kind": "Backups"}, None),
        ({"objects": {"a": {"kind": "Router", "apiVersion": "example.com/v1"}}}, None),
        ({"objects": {"a": {"kind": "VolumeSnapshotData", "apiVersion": "snapshot.storage.k8s.io/v1"}}}, None),
    ],
)
def test_check_names_a_kind_that_is_near_a_known_one_of_its_group(tmp_path, owner, nearest):
    path = saved(tmp_path, profile(**owner))
    result = CliRunner().invoke(app, ["check", str(path)])
    if nearest:
        assert str(result.exception).endswith(f"did you mean {nearest}?")
    else:
        assert result.exit_code == 0
    assert Catalog([path], ["mine"]).owners, "it still loads: only a cluster can tell for sure"


JOB = {"apiVersion": "batch/v1", "kind": "Job"}


@pytest.mark.parametrize(
    ("content", "only", "words"),
    [
        (profile(**JOB), ["mine", "job"], "every Job"),
        (profile(**JOB, labels={"team": "a"}), ["mine", "job"], "each Job that it selects"),
        (profile(**JOB, labels={"eventwatch": "no"}), ["mine", "job"], None),
        (profile(**JOB), ["mine"], None),
        (profile("job", **JOB), ["job"], None),
        (profile(), ["mine", "job"], None),
    ],
)
def test_the_catalog_says_which_built_in_entries_are_displaced(tmp_path, content, only, words):
    path = saved(tmp_path, content)
    expected = [f"The profile mine ({path}) displaces the built-in profile job for {words}."] if words else []
    assert Catalog([path], only).displaced == expected

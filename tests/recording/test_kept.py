"""A recording holds what a diagnosis can read, and nothing else."""

import functools
import json
import re
from collections import defaultdict
from unittest.mock import ANY

import msgspec
import pytest

from eventwatch.kinds.registry import KNOWN, from_plain
from eventwatch.model.events import EVENT, Event
from eventwatch.model.objects import Kind
from eventwatch.profiles.catalog import Catalog
from eventwatch.recording.kept import ObjectFilter
from eventwatch.recording.scrub import LogScrubber
from eventwatch.replay.parts import recorded_kinds
from tests.recording.rig import encode, entries
from tests.recordings import labels
from tests.recordings.replaying import replay
from tests.support import scenes
from tests.support.world import World, catalog

PLANTED = "swordfish"
"""It has no form by which masking could know it."""
NEVER_READ = re.compile(
    r"\.(command|args|env|value|httpHeaders|annotations|managedFields|parameters|volumeAttributes|\w*[oO]ptions"
    r"|script|headers|machineID|bootID|systemUUID)\b"
)


@functools.cache
def keep():
    return ObjectFilter(catalog())


def kind_of(obj):
    return Kind(obj["apiVersion"], obj["kind"])


def planted_at(value, path=""):
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in planted_at(item, f"{path}.{key}")}
    if isinstance(value, list):
        return {found for item in value for found in planted_at(item, path)}
    return {path} if value == PLANTED else set()


def filled(schema, schemas):
    """An object with every field of an OpenAPI schema, and the credential in each that is text."""
    if reference := schema.get("allOf", [schema])[0].get("$ref"):
        return filled(schemas[reference.rpartition("/")[2]], schemas)
    if "properties" in schema:
        return {name: filled(each, schemas) for name, each in schema["properties"].items()}
    if "items" in schema:
        return [filled(schema["items"], schemas)]
    return {"object": {"anyKey": PLANTED}, "integer": 1, "number": 1, "boolean": True}.get(schema.get("type"), PLANTED)


@pytest.fixture(scope="module")
def full_objects(plane):
    """One object of each recorded kind that Kubernetes itself defines."""
    objects, kinds = {}, set(recorded_kinds(catalog()))
    for version in {kind.api_version for kind in kinds if re.fullmatch(r"(\w+/|storage.k8s.io/)?v1", kind.api_version)}:
        root = "apis" if "/" in version else "api"
        schemas = plane.api.request("GET", f"/openapi/v3/{root}/{version}")["components"]["schemas"]
        for schema in schemas.values():
            for each in schema.get("x-kubernetes-group-version-kind", ()):
                if (kind := Kind(f"{each['group']}/{each['version']}".lstrip("/"), each["kind"])) in kinds:
                    objects[kind] = filled(schema, schemas) | {"apiVersion": version, "kind": kind.name}
    return objects


def test_of_a_credential_in_every_field_of_kubernetes_kinds_only_those_in_fields_that_are_read_stay(full_objects):
    assert {"Pod", "Event", "CronJob", "StorageClass", "PersistentVolume"} <= {kind.name for kind in full_objects}
    for kind, obj in full_objects.items():
        kept = planted_at(keep()(kind, obj))
        assert not list(filter(NEVER_READ.search, kept)), kind
        if kind in KNOWN or kind == EVENT:
            decoded = msgspec.convert(obj, Event if kind == EVENT else KNOWN[kind].struct)
            read = {path for path in planted_at(msgspec.to_builtins(decoded)) if ".annotations." not in path}
            assert kept == read | {".metadata.name", ".metadata.namespace", ".metadata.uid"}, kind


def test_a_custom_resource_keeps_no_credential_in_a_template_a_hook_or_a_map_of_settings(full_objects):
    pod = full_objects[Kind("v1", "Pod")]
    template = {"metadata": pod["metadata"], "spec": pod["spec"]}
    settings = {"anyKey": PLANTED, "account": PLANTED}
    risky = {
        **dict.fromkeys(("template", "podTemplate", "podTemplateSpec"), template),
        **dict.fromkeys(("parameters", "options", "headers", "volumeAttributes", "annotations", "env"), settings),
        "hooks": {"resources": [{"pre": [{"exec": {"command": [PLANTED]}}], "script": PLANTED}]},
        "additionalArgs": [PLANTED],
        "adminPassword": PLANTED,
        "fieldOfALaterRelease": PLANTED,
    }
    sections = risky | dict.fromkeys(("restic", "external", "source", "unknownSection"), risky) | {"jobs": [risky]}
    for kind in {*recorded_kinds(catalog()), Kind("example.com/v1", "NoProfile")} - {*KNOWN, EVENT}:
        obj = {"metadata": pod["metadata"], "spec": sections, "data": settings}
        kept = planted_at(keep()(kind, obj))
        assert not [
            path for path in kept if NEVER_READ.search(path) or re.search("Args|Password|Later|data\\.any", path)
        ]


def test_a_status_that_repeats_the_spec_keeps_only_the_outcome():
    step = {"script": PLANTED, "args": [PLANTED], "env": [{"name": "A", "value": PLANTED}]}
    outcome = {
        "phase": "Failed",
        "observedGeneration": 3,
        "progress": "45.2%",
        "errorDetail": "no space",
        "endedAt": "2026-01-01T00:00:00Z",
        "backup": {"state": "Error", "lastError": "no space"},
        "conditions": [{"type": "Ready", "status": "False", "reason": "Full", "message": "no space"}],
    }
    obj = {"metadata": {"name": "a"}, "spec": {"suspend": True}, "status": outcome | {"taskSpec": {"steps": [step]}}}
    kept = keep()(Kind("example.com/v1", "NoProfile"), obj)
    assert not planted_at(kept)
    assert (kept["spec"], {key: kept["status"][key] for key in outcome}) == (obj["spec"], outcome)


def test_annotations_stay_only_if_something_reads_them_and_labels_all_stay():
    read = ["eventwatch/anything", "volume.kubernetes.io/selected-node", "control.k8ssandra.io/job-1f0c"]
    unread = ["kubectl.kubernetes.io/last-applied-configuration", "kubernetes.io/change-cause", "name", "command"]
    metadata = {"labels": {"team": "a", "token": "b1"}, "annotations": dict.fromkeys(read + unread, "x")}
    kept = keep()(Kind("v1", "Pod"), {"metadata": metadata})["metadata"]
    assert kept == metadata | {"annotations": dict.fromkeys(read, "x")}


def test_text_that_is_kept_is_masked():
    url = "https://me:hunter2@files.example.com/x"
    ended = {"containerStatuses": [{"state": {"terminated": {"message": url}}}]}
    for kind, obj in [
        (EVENT, {"message": url}),
        (Kind("v1", "Pod"), {"status": ended}),
        (Kind("migration.openshift.io/v1alpha1", "MigCluster"), {"spec": {"url": url}, "status": {"error": url}}),
    ]:
        text = json.dumps(keep()(kind, obj | {"metadata": {}}))
        assert ("hunter2" in text, "https://me:***@files.example.com/x" in text) == (False, True)


def test_a_users_profile_decides_what_is_kept_of_its_kinds(tmp_path):
    (path := tmp_path / "export.yaml").write_text("""
        version: 1
        name: export
        owners:
          - apiVersion: example.com/v1
            kind: Export
            fields: {limits: "owner.spec.limits or {}", notes: "owner.metadata.annotations or {}"}
            active: owner.spec.target.bucket != limits[owner.spec.tier] && 'ticket' in notes
            objects:
              run: {kind: Run, fieldSelector: {spec.exportName: [a]}, where: "item.spec[owner.kind + 'Mode'] == ''"}
    """)
    read = {"tier": "a", "limits": {"a": "b"}, "target": {"bucket": "c"}}
    spec = read | {"target": {"bucket": "c", "login": PLANTED}, "pin": 1234}
    obj = {"metadata": {"annotations": {"ticket": "d", "tier": PLANTED}}, "spec": spec}
    own = ObjectFilter(Catalog([path], ["export"]))
    kept = own(Kind("example.com/v2", "Export"), obj)
    assert kept["spec"] == read | {"target": {"bucket": "c", "login": "***"}, "pin": "***"}
    assert kept["metadata"] == {"annotations": {"ticket": "d"}}
    run = {"exportName": "a", "ExportMode": "b"}
    assert own(Kind("example.com/v1", "Run"), {"metadata": {}, "spec": run})["spec"] == run
    assert keep()(Kind("example.com/v1", "Export"), obj)["spec"]["tier"] == "***"


def test_the_time_of_the_last_write_stays_without_managed_fields():
    kind, time = Kind("volsync.backube/v1alpha1", "ReplicationSource"), "2026-01-01T00:00:00Z"
    writes = [{"time": time, "manager": PLANTED}, {"time": "2026-01-02T00:00:00Z", "subresource": "status"}]
    kept = keep()(kind, {"metadata": {"managedFields": writes}})
    assert (kept["metadata"], from_plain(kept).spec_written) == ({}, time)


@pytest.mark.parametrize("name", labels.sampled(labels.NAMES))
def test_a_real_run_gives_the_same_lines_from_what_is_kept_of_it(name, tmp_path):
    scrubbers = defaultdict(LogScrubber)

    def filtered(entry):
        if entry["type"] == "LOG":
            scrub = scrubbers[entry["pod"], entry["container"], entry.get("restart")]
            lines = (line.partition(" ") for line in entry["text"].removesuffix("\n").split("\n"))
            return entry | {"text": "".join(f"{time} {scrub(text)}\n" for time, _, text in lines)}
        return entry | {"object": keep()(kind_of(entry["object"]), entry["object"])} if "object" in entry else entry

    (path := tmp_path / "kept.jsonl").write_bytes(encode(map(filtered, entries(labels.recording(name)))))
    whole, kept = (replay(each, labels.flags(labels.load(name))) for each in (labels.recording(name), path))
    # A change to a field that is not kept wakes nobody, so the changes around it are gathered a moment later.
    assert kept == [line | {"ts": pytest.approx(line["ts"], abs=50), "time": ANY} for line in whole]


@pytest.mark.parametrize("name", [name for folder in ("", "quiet", "causes", "stuck") for name in scenes.names(folder)])
def test_a_scene_holds_on_what_is_kept_of_it(name, monkeypatch):
    arrive = World._arrive
    monkeypatch.setattr(World, "_arrive", lambda self, obj, deleted: arrive(self, keep()(kind_of(obj), obj), deleted))
    scenes.simulate(scenes.load(name))

"""The webhook runs the checks of the profiles that it is given."""

from tests.support.builders.volsync import with_spec as source
from tests.support.daemon import eventwatch

PROFILE = """
version: 1
name: exports
owners:
  - apiVersion: example.com/v1
    kind: Export
    active: "false"
    findings:
      - type: check
        when: "!has(owner.spec.bucket)"
        reason: NoBucket
        message: Set spec.bucket.
        hopeless: true
"""


def export(**spec):
    return {"apiVersion": "example.com/v1", "kind": "Export", "metadata": {"name": "nightly"}, "spec": spec}


def test_a_profiles_checks_run_beside_the_built_in_ones(start_hook, tmp_path):
    (tmp_path / "exports.yaml").write_text(PROFILE)
    hook = start_hook("--profile", str(tmp_path))
    assert hook.admit(export())["warnings"] == ["eventwatch: NoBucket: Set spec.bucket."]
    assert "warnings" not in hook.admit(export(bucket="archive"))
    assert "NoMover" in hook.admit(source({}))["warnings"][0]


def test_only_leaves_the_other_profiles_out(start_hook, tmp_path):
    (tmp_path / "exports.yaml").write_text(PROFILE)
    hook = start_hook("--profile", str(tmp_path / "exports.yaml"), "--only", "exports", "--deny")
    assert hook.admit(export())["status"]["message"] == "NoBucket: Set spec.bucket."
    assert hook.admit(source({})) == {"uid": "request-1", "allowed": True}


def test_a_broken_profile_stops_the_start(plane, tmp_path):
    (tmp_path / "exports.yaml").write_text(PROFILE.replace("hopeless", "hopless"))
    pair = plane.authority.issue("unused")
    ended = eventwatch("webhook", "--tls-cert", pair.certificate, "--tls-key", pair.key, "--profile", tmp_path)
    assert (ended.returncode, "hopless" in ended.stderr) == (2, True), ended

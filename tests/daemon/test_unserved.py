"""A kind that a user's profile names and the cluster lacks is named on stderr, with the nearest that it has."""

from tests.cluster.rig import eventually

PROFILE = """
version: 1
name: mine
owners:
  - apiVersion: velero.io/v1
    kind: [Bakup, Restore, DataUpload]
    active: true
    objects:
      pods: {kind: Pod, ownedBy: owner}
      claim: {kind: PersistentVolumeClame, name: data}
      widget: {apiVersion: example.com/v1, kind: Widget, name: one}
    phases: [{name: Working, waitsOn: [pods, claim, widget]}]
"""


def unserved(daemon):
    return [line["errorMessage"] for line in daemon.diagnostics() if "does not serve" in line["msg"]]


def test_each_is_named_once_and_the_built_in_profiles_are_not(new_plane, launch, tmp_path):
    (tmp_path / "mine.yaml").write_text(PROFILE)
    plane = new_plane(crds=["Backup", "Restore", "DataUpload"])
    daemon = launch("--profile", tmp_path / "mine.yaml", only="", kubeconfig=plane.kubeconfig)
    eventually(lambda: unserved(daemon))
    daemon.expect_silence(1)
    assert "displaces the built-in profile velero for every Restore" in daemon.stderr()
    lacks = "which this cluster does not serve:"
    assert unserved(daemon) == [
        f"profile mine watches Bakup in velero.io/v1, {lacks} did you mean Backup in velero.io/v1?",
        f"profile mine watches DataUpload in velero.io/v1, {lacks} did you mean DataUpload in velero.io/v2alpha1?",
        f"look-up claim of profile mine asks for PersistentVolumeClame in velero.io/v1, {lacks} "
        "did you mean PersistentVolumeClaim in v1?",
        f"look-up widget of profile mine asks for Widget in example.com/v1, {lacks} is its operator installed?",
    ]

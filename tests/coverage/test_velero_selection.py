"""Which claims a Schedule takes. One that has yet to run leaves those `pending`, and the others `unprotected`."""

import pytest

from tests.support.builders import kubernetes as k
from tests.support.builders.backups import FILES, claim, schedule, user

EXCLUDED = {"velero.io/exclude-from-backup": "true"}
APP = {"matchLabels": {"app": "db"}}
OPT_IN = {"backup.velero.io/backup-volumes": "other,files"}
OPT_OUT = {"backup.velero.io/backup-volumes-excludes": "files"}
NO_SNAPSHOTS = {"snapshotVolumes": False}


def expression(operator, *values):
    return {"labelSelector": {"matchExpressions": [{"key": "app", "operator": operator, "values": list(values)}]}}


TAKEN = {
    "every namespace by default": ({}, claim()),
    "a glob": ({"includedNamespaces": ["sh*"], "excludedNamespaces": ["kube-*"]}, claim()),
    "a short name": ({"includedResources": ["deployments", "pvc"]}, claim()),
    "another group's resources": ({"excludedResources": ["*.example.com"]}, claim()),
    "the claim's label": ({"labelSelector": APP}, claim(labels={"app": "db"})),
    "its pod's label": ({"labelSelector": APP}, claim(), user(labels={"app": "db"})),
    "one of several selectors": ({"orLabelSelectors": [{"matchLabels": {"a": "b"}}, APP]}, claim(labels={"app": "db"})),
    "NotIn without the label": (expression("NotIn", "db"), claim()),
    "opt-in": (NO_SNAPSHOTS, claim(), user(annotations=OPT_IN)),
    "opt-out": (FILES, claim(), user()),
    "opted out, and so in a snapshot": ({"defaultVolumesToFsBackup": True}, claim(), user(annotations=OPT_OUT)),
    "a policy may choose files": (NO_SNAPSHOTS | {"resourcePolicy": {"kind": "configmap", "name": "p"}}, claim()),
    "CSI needs no PersistentVolume": ({"includeClusterResources": False}, claim()),
}
LEFT_OUT = {
    "another namespace": ("No backup", {"includedNamespaces": ["shop2"]}, claim()),
    "an excluded glob": ("No backup", {"includedNamespaces": ["*"], "excludedNamespaces": ["s?op"]}, claim()),
    "manifests": ("only the manifests", NO_SNAPSHOTS, claim(), user()),
    "included resources": ("persistentvolumeclaims", {"includedResources": ["secrets"]}, claim()),
    "excluded resources": ("persistentvolumeclaims", {"excludedResources": ["PersistentVolumeClaims"]}, claim()),
    "scoped resources": ("persistentvolumeclaims", {"excludedNamespaceScopedResources": ["*"]}, claim()),
    "no volumes": ("persistentvolumes", {"excludedClusterScopedResources": ["pv"]}, claim(csi=False)),
    "a selector": ("label selector", {"labelSelector": APP}, claim(), user()),
    "an expression": ("label selector", expression("DoesNotExist"), claim(labels={"app": "db"})),
    "the claim's label": ("The claim has the label", {}, claim(labels=EXCLUDED)),
    "the volume's label": ("PersistentVolume has the label", {}, claim(volume_labels=EXCLUDED)),
    "the namespace's label": ("namespace has the label", {}, k.namespace(labels=EXCLUDED), claim()),
    "opted out": ("only the manifests", FILES, claim(), user(annotations=OPT_OUT)),
    "not mounted": ("only the manifests", FILES, claim()),
    "its pod does not run": ("no running pod", FILES, claim(), user(k.waiting())),
    "its pod is excluded": ("no running pod", FILES, claim(), user(labels=EXCLUDED)),
    "pods are excluded": ("no running pod", FILES | {"excludedResources": ["pods"]}, claim(), user()),
    "a block volume": ("block volume", FILES, claim(spec={"volumeMode": "Block"}), user()),
}


@pytest.mark.parametrize("case", TAKEN)
def test_taken(row, case):
    template, *objects = TAKEN[case]
    found = row(*objects, schedule(template, last=None, age=600))
    assert (found.state, [ref.name for ref in found.protected_by]) == ("pending", ["nightly"])


@pytest.mark.parametrize("case", LEFT_OUT)
def test_left_out(row, case):
    why, template, *objects = LEFT_OUT[case]
    found = row(*objects, schedule(template, last=None, age=600))
    assert (found.state, found.protected_by) == ("unprotected", ())
    assert why in found.why

"""Lines and alerts say whose data a finding is about."""

from eventwatch.diagnosis.observing.data import label_key
from eventwatch.report.alerts import FAILED, AlertBuilder
from tests.support.builders import kubernetes as k
from tests.support.builders import volsync
from tests.support.builders.backups import backup, upload
from tests.support.world import World

TEAMS = [k.namespace("wiki", labels={"team": "it"}), k.namespace("shop", labels={"team": "sales", "tier": "gold"})]


def played(*objects, **options):
    world = World(copy_labels=("team", "tier"), **options)
    world.act({"objects": [*TEAMS, *objects]})
    world.wait(120)
    return world


def whose(world):
    return {(line["ownerKind"], *map(line.get, ("dataNamespace", "claim", "label_team"))) for line in world.lines}


def test_a_backup_of_every_namespace_that_failed_for_one_claim_is_about_that_claim():
    run = backup(phase="PartiallyFailed", age=120, errors=1)
    world = played(run, upload(run), upload(run, "wiki/data", "Failed", message="no space"))
    assert whose(world) == {("Backup", "wiki", "data", "it"), ("DataUpload", "wiki", "data", "it")}

    diagnosis = world.diagnosis("nightly-0-wiki-data")
    (alert,) = AlertBuilder({}, lambda kind: kind.name).for_operation(
        FAILED, diagnosis.operation, diagnosis.findings, 0
    )
    assert {"namespace": "velero", "data_namespace": "wiki", "label_team": "it"}.items() <= alert.labels.items()
    assert alert.annotations["summary"].endswith("has failed (claim wiki/data)")


def test_a_finding_about_several_namespaces_names_none():
    world = played(backup({"includedNamespaces": ["wiki", "shop"]}, "Failed", age=120, failureReason="no bucket"))
    assert whose(world) == {("Backup", None, None, None)}


def test_a_snapshot_of_a_backup_of_every_namespace_is_about_its_claim():
    meta = {"labels": {"velero.io/backup-name": "nightly-0"}}
    snapshot = k.taken("velero-data", ready=False, error="too many snapshots", age=300, meta=meta)
    world = played(k.snapshot_class(), *k.bound("data"), *snapshot, backup({}, "InProgress", age=600))
    assert whose(world) == {("Backup", "shop", "data", "sales")}


def test_the_owners_label_comes_before_its_namespaces():
    source = volsync.source(status=volsync.failing("Fatal: wrong password"), meta={"labels": {"team": "dba"}})
    world = played(k.storage_class(), *k.bound("data"), source)
    assert whose(world) == {("ReplicationSource", "shop", "data", "dba")}
    assert {line["label_tier"] for line in world.lines} == {"gold"}


def test_a_label_is_spelt_as_kube_state_metrics_spells_it():
    assert label_key("app.kubernetes.io/part-of") == "label_app_kubernetes_io_part_of"
    assert label_key("costCenter") == "label_cost_center"

"""The joins and parsers behind the VolSync profile, on plain data."""

import pytest

from eventwatch.profiles.functions import volsync
from tests.support.builders import kubernetes as k
from tests.support.builders import volsync as v


def named(name, **metadata):
    return {"metadata": {"name": name, **metadata}}


@pytest.mark.parametrize(
    ("spec", "name", "lacks"),
    [
        ({"trigger": {}, "restic": {}}, "restic", ["repository"]),
        ({"rsyncTLS": {}}, "rsyncTLS", []),
        ({"restic": {}, "rsync": {}}, "", []),
        ({"external": {}}, "", []),
        ({"trigger": {}, "hooks": {}, "borg": {"copyMethod": "Direct"}}, "borg", []),
    ],
)
def test_volsync_has_a_mover_when_just_one_is_set(spec, name, lacks):
    mover = volsync.volsync_mover({"spec": spec})
    assert (mover["name"], mover["lacks"]) == (name, lacks)


@pytest.mark.parametrize(
    ("kind", "spec", "data", "own"),
    [
        ("Source", {"sourcePVC": "db", "restic": {"copyMethod": "Clone"}}, "volsync-a-src", "volsync-src-a-cache"),
        ("Source", {"sourcePVC": "db", "syncthing": {}}, "db", "volsync-a-config"),
        ("Destination", {"restic": {}}, "volsync-a-dest", "volsync-dst-a-cache"),
        ("Destination", {"rsyncTLS": {}}, "volsync-a-dst", ""),
        ("Destination", {"restic": {"destinationPVC": "db"}}, "db", "volsync-dst-a-cache"),
    ],
)
def test_volsync_names_its_claims(kind, spec, data, own):
    volumes = volsync.volsync_volumes(named("a") | {"kind": f"Replication{kind}", "spec": spec})
    assert (volumes["data"], volumes["own"]) == (data, own)


@pytest.mark.parametrize(
    ("wants", "class_name", "obstacles"),
    [
        ("1024Mi", "fixed", []),
        ("2Gi", "growing", [""]),
        ("2Gi", "unseen", [""]),
        ("1G", "growing", ["cannot shrink"]),
        ("2Gi", "", ["no StorageClass to expand it"]),
        ("2Gi", "fixed", ["StorageClass fixed does not allow expansion"]),
    ],
)
def test_a_resize_compares_quantities_and_says_what_prevents_it(wants, class_name, obstacles):
    claim = k.claim("a", "Bound", size="1Gi", storageClassName=class_name)
    classes = [named("fixed"), named("growing") | {"allowVolumeExpansion": True}]
    resizes = volsync.volsync_resizes(v.destination(capacity=wants), [], [claim])
    assert [volsync.volsync_resize_obstacle(each, classes) for each in resizes] == obstacles


def test_only_a_claim_that_volsync_makes_is_resized():
    owner = v.destination(capacity="9Gi", cacheCapacity="9Gi", destinationPVC="given")
    resizes = volsync.volsync_resizes(owner, [k.claim("cache", "Bound")], [k.claim("given", "Bound")])
    assert [(each["name"], each["field"]) for each in resizes] == [("cache", "cacheCapacity")]


@pytest.mark.parametrize(
    ("level", "annotations", "mover", "first_word"),
    [
        ("baseline", {}, "rsync", ""),
        ("restricted", {}, "rsync", "use"),
        ("restricted", {}, "restic", "set"),
        ("restricted", {"openshift.io/sa.scc.uid-range": "1000/10"}, "restic", ""),
        ("restricted", {"volsync.backube/privileged-movers": "True"}, "restic", "remove"),
    ],
)
def test_what_gets_a_mover_past_pod_security(level, annotations, mover, first_word):
    namespace = named("shop", labels={"pod-security.kubernetes.io/enforce": level}, annotations=annotations)
    assert volsync.volsync_security_remedy([namespace], mover, {}).partition(" ")[0] == first_word


@pytest.mark.parametrize(
    ("owner", "manual", "said"),
    [
        (v.source(), "", {"cron", "next"}),
        (v.source(), "new", {"cron", "manual", "pending"}),
        (v.source(), "served", {"cron", "manual", "overridden"}),
        (v.source("syncthing"), "", {"next"}),
        (v.destination("rsync"), "", {"next"}),
        (v.with_spec({"external": {}}), "", set()),
    ],
)
def test_a_schedule_counts_only_where_it_says_when_a_sync_is_due(owner, manual, said):
    spec = owner["spec"] | {"trigger": {"schedule": "@daily", "manual": manual}}
    status = {"lastManualSync": "served", "nextSyncTime": "2026-01-01T00:00:00Z"}
    trigger = volsync.volsync_trigger(owner | {"spec": spec, "status": status})
    assert {key for key, value in trigger.items() if value} == said


def test_a_copy_trigger_is_awaited_only_while_the_claim_asks_for_one():
    waiting = {"volsync.backube/latest-copy-status": "WaitingForTrigger"}
    asks = {"volsync.backube/use-copy-trigger": ""}
    claims = [[], *([named("a", annotations=notes)] for notes in (waiting, asks, waiting | asks))]
    assert [volsync.volsync_copy_trigger(each)["awaited"] for each in claims] == [False, False, False, True]


@pytest.mark.parametrize(
    ("kind", "mover", "config", "status", "said"),
    [
        ("Source", "rsync", {}, {}, {"awaitsAddress", "awaitsKeys"}),
        ("Source", "rsync", {}, {"address": "a", "sshKeys": "k"}, set()),
        ("Source", "rsyncTLS", {"keySecret": "k"}, {}, set()),
        ("Destination", "rsyncTLS", {"keySecret": "k"}, {}, {"awaitsAddress"}),
        ("Source", "rsync", {"sshKeys": "k", "address": "[fd00::1]:22"}, {}, {"addressHasPort"}),
        ("Source", "rsync", {"sshKeys": "k", "address": "fd00::1"}, {}, set()),
        ("Source", "syncthing", {"peers": [{"ID": "A"}, {"ID": "A"}]}, {}, {"peersClash"}),
        ("Source", "syncthing", {"peers": [{"ID": "A"}]}, {"ID": "A"}, {"peersClash"}),
        ("Source", "syncthing", {"peers": [{"ID": "A"}, {}]}, {}, set()),
        ("Destination", "restic", {}, {}, set()),
    ],
)
def test_what_a_connection_lacks(kind, mover, config, status, said):
    owner = v.with_spec({mover: config}, kind=f"Replication{kind}", status={mover: status})
    assert {key for key, value in volsync.volsync_connection(owner).items() if value is True} == said


def test_the_next_image_is_neither_the_latest_nor_a_discarded_one():
    owner = {"status": {"latestImage": {"name": "latest"}}}
    discarded = [named("a", deletionTimestamp="now"), named("b", labels={"volsync.backube/cleanup": "1"})]
    snapshots = [named("latest"), *discarded, named("new")]
    assert [each for each in snapshots if volsync.volsync_is_next_image(each, owner)] == [named("new")]


def test_a_copy_has_the_class_of_its_source_unless_the_mover_names_one():
    plain, chosen = v.source(copy="Clone"), v.source(copy="Clone", storageClassName="", capacity="9Gi")
    assert "storageClassName" not in volsync.volsync_copy_spec(plain, [])
    assert volsync.volsync_copy_spec(plain, [k.claim()])["storageClassName"] == "block"
    assert volsync.volsync_copy_spec(chosen, [k.claim()]) == {
        "storageClassName": "",
        "resources": {"requests": {"storage": "9Gi"}},
        "dataSource": {"kind": "PersistentVolumeClaim", "name": "data"},
    }


def test_a_snapshot_is_of_the_source_claim_or_of_the_destinations_data():
    assert volsync.volsync_snapshot_spec(v.source(copy="Snapshot")) == {"source": {"persistentVolumeClaimName": "data"}}
    assert volsync.volsync_snapshot_spec(v.destination(volumeSnapshotClassName="fast")) == {
        "source": {"persistentVolumeClaimName": "volsync-db-dest"},
        "volumeSnapshotClassName": "fast",
    }


def test_a_mover_or_an_ended_pod_is_no_application():
    mover = named("mover", labels={"app.kubernetes.io/created-by": "volsync"})
    assert volsync.volsync_applications([mover, named("a") | {"status": {"phase": "Failed"}}, named("b")]) == [
        named("b")
    ]

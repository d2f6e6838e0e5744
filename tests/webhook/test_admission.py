"""The webhook as its users meet it: registered with the API server, and heard through kubectl."""

import re
import subprocess
from pathlib import Path

from eventwatch.demo.api import Json
from eventwatch.demo.processes import poll
from tests.support import scenes
from tests.support.accounts import Account, kubeconfig_for, rule
from tests.support.builders import kubernetes as k
from tests.support.builders.volsync import with_spec as source
from tests.support.limits import WAIT_SECONDS
from tests.support.stage import Stage
from tests.webhook.hook import RESTIC, kubectl

SOUND = {"sourcePVC": "data", "restic": RESTIC}
NEVER = {
    "NoMover": source({"sourcePVC": "data"}),
    "SeveralMovers": source(SOUND | {"rsyncTLS": {"address": "standby", "copyMethod": "Direct"}}),
    "CloneOnDestination": source(
        {"restic": RESTIC | {"copyMethod": "Clone", "destinationPVC": "data"}}, kind="ReplicationDestination"
    ),
}


def try_out(stage: Stage, manifest: Json) -> subprocess.CompletedProcess:
    return kubectl(stage.plane, "apply", "--dry-run=server", "-f-", manifests=[manifest])


def warns(stage: Stage, manifest: Json, words: str) -> str:
    """Tries again: on a busy machine the first lists may miss the webhook's deadline."""
    poll(lambda: words in try_out(stage, manifest).stderr, WAIT_SECONDS)
    result = try_out(stage, manifest)
    assert (result.returncode, words in result.stderr) == (0, True), result
    return result.stderr


def test_without_deny_even_what_can_never_work_is_only_warned_of(shop, start_hook, register):
    shop.put(k.claim())
    register(start_hook())
    for reason, manifest in NEVER.items():
        warns(shop, manifest, f"Warning: eventwatch: {reason}: ")
    sound = try_out(shop, source(SOUND))
    assert (sound.returncode, sound.stderr) == (0, "")


def test_deny_rejects_what_can_never_work_but_not_what_may_come_a_moment_later(shop, start_hook, register):
    register(start_hook("--deny"))
    for reason, manifest in NEVER.items():
        result = try_out(shop, manifest)
        assert (result.returncode, f"denied the request: {reason}: " in result.stderr) == (1, True), result
    assert "Set one of spec.rclone" in try_out(shop, NEVER["NoMover"]).stderr
    warns(shop, source(SOUND), "PersistentVolumeClaim shop/data does not exist. Create it")


def test_a_claim_in_the_same_apply_is_not_called_missing(shop, start_hook, register, cleanup):
    register(start_hook())
    warns(shop, source(SOUND), "shop/data does not exist")
    manifests = []
    for number in range(5):
        manifests += [k.claim(f"data-{number}"), source(SOUND | {"sourcePVC": f"data-{number}"}, f"db-{number}")]
    for manifest in manifests:
        cleanup.callback(shop.api.delete, manifest, force=True)
    result = kubectl(shop.plane, "create", "-f-", manifests=manifests)
    assert (result.returncode, result.stderr) == (0, "")


def test_two_default_snapshot_classes_are_named_before_any_snapshot_exists(shop, start_hook, register):
    shop.act("""
    objects:
      - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: block}, provisioner: csi.example.com}
      - &class
        apiVersion: snapshot.storage.k8s.io/v1
        kind: VolumeSnapshotClass
        metadata: {name: keep, annotations: &default {snapshot.storage.kubernetes.io/is-default-class: 'true'}}
        driver: csi.example.com
        deletionPolicy: Retain
      - {<<: *class, metadata: {name: drop, annotations: *default}}
      - apiVersion: v1
        kind: PersistentVolume
        metadata: {name: disk}
        spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: csi.example.com, volumeHandle: a}}
    """)
    shop.put(k.claim(volumeName="disk"))
    shop.patch("PersistentVolumeClaim/shop/data", status={"phase": "Bound"})
    register(start_hook("--deny"))
    snapshots = source(SOUND | {"restic": RESTIC | {"copyMethod": "Snapshot"}})
    said = warns(shop, snapshots, "SeveralDefaultSnapshotClasses")
    assert "drop, keep" in said
    assert "set volumeSnapshotClassName" in said

    shop.act(delete=["VolumeSnapshotClass/drop"])
    assert poll(lambda: try_out(shop, snapshots).stderr == "", WAIT_SECONDS)


def test_a_broken_source_that_is_there_already_can_be_labelled_updated_by_its_operator_and_deleted(
    shop, start_hook, register
):
    shop.put(NEVER["NoMover"])
    register(start_hook("--deny"))
    target = ["-n", "shop", "replicationsource/db"]
    changed = kubectl(shop.plane, "patch", *target, "--type=merge", "-p", '{"spec": {"sourcePVC": "other"}}')
    assert "denied the request: NoMover" in changed.stderr
    for command in (
        ["label", *target, "team=shop"],
        ["patch", *target, "--type=merge", "--subresource=status", "-p", '{"status": {"lastManualSync": "1"}}'],
        ["delete", *target],
    ):
        result = kubectl(shop.plane, *command)
        assert (result.returncode, result.stderr) == (0, ""), command


def test_what_it_may_not_read_is_allowed_in_silence_and_the_missing_right_is_logged(shop, start_hook, register):
    hook = start_hook("--deny", kubeconfig=Account(shop).kubeconfig)
    register(hook)
    result = try_out(shop, source(SOUND))
    assert (result.returncode, result.stderr) == (0, "")
    assert poll(
        lambda: hook.admit(source(SOUND)) and "list and watch persistentvolumeclaims" in hook.stderr(), WAIT_SECONDS
    )


def test_the_rights_in_the_manual_are_enough_to_check_a_source_in_the_middle_of_a_sync(shop, start_hook, audit):
    manual = (Path(__file__).parents[2] / "docs/reference/webhook.md").read_text().partition("## Rights")[2]
    rows = re.findall(r"^\| (?:core|`(\S+)`) \| `(.*)` \|$", manual, re.MULTILINE)
    account = Account(shop, [rule("list watch", resources.replace("`, `", " "), group) for group, resources in rows])
    for act in scenes.load("volsync-two-default-snapshot-classes")["acts"]:
        shop.act(act)
    hook = start_hook(kubeconfig=account.kubeconfig)

    def updated(name: str) -> str:
        old = shop.read(f"ReplicationSource/shop/{name}")
        new = old | {"spec": old["spec"] | {"trigger": {"manual": "now"}}}
        return " ".join(hook.admit(new, "UPDATE", oldObject=old).get("warnings", ()))

    assert poll(lambda: "SeveralDefaultSnapshotClasses" in updated("orders"), WAIT_SECONDS)
    assert poll(lambda: updated("photos") or audit.requests(verb="watch", resource="nodes"), WAIT_SECONDS)
    assert (updated("photos"), audit.requests(code=403)) == ("", [])


def test_with_a_frozen_api_server_it_still_answers_and_still_judges_the_object_itself(shop, start_hook, new_relay):
    relay = new_relay(shop.plane)
    relay.freeze()
    hook = start_hook("--deny", kubeconfig=kubeconfig_for(shop.plane, port=relay.port))
    assert hook.admit(source(SOUND)) == {"uid": "request-1", "allowed": True}
    assert hook.admit(NEVER["SeveralMovers"])["allowed"] is False
    assert poll(lambda: "No answer in time for PersistentVolumeClaim" in hook.stderr(), WAIT_SECONDS)

    relay.resume()
    assert poll(lambda: "warnings" in hook.admit(source(SOUND)), WAIT_SECONDS)


def test_it_answers_from_its_caches_and_reads_no_events(shop, start_hook, audit):
    hook = start_hook()
    assert poll(lambda: "warnings" in hook.admit(source(SOUND)), WAIT_SECONDS)
    for number in range(10):
        assert hook.admit(source(SOUND, f"db-{number}"))["warnings"]
    assert len(audit.requests(verb="list", resource="persistentvolumeclaims")) == 1
    assert audit.requests(resource="events") == []
    assert {request.verb for request in audit.requests() if request.resource} == {"list", "watch"}


def test_more_mistakes_than_the_api_server_passes_on_are_counted(shop, start_hook, register):
    shop.put(k.claim())
    register(start_hook())
    claims = [f"absent-{number}-{'x' * 200}" for number in range(30)]
    volumes = [{"mountPath": name, "volumeSource": {"persistentVolumeClaim": {"claimName": name}}} for name in claims]
    said = warns(shop, source(SOUND | {"restic": RESTIC | {"moverVolumes": volumes}}), "more checks fail")
    assert claims[0] in said
    assert "correct spec.restic.moverVolumes" in said


def test_a_newline_in_a_name_does_not_lose_the_warning(shop, start_hook, register):
    register(start_hook())
    assert "\x1b" not in warns(shop, source(SOUND | {"sourcePVC": "da\nta\x1b[2J"}), r"shop/da ta\x1b[2J does not")

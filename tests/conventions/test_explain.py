"""What `explain` says of objects that have no profile, on a cluster in memory."""

import pytest

from eventwatch.diagnosis.settings import Settings
from eventwatch.explain.answer import Question
from eventwatch.explain.files import Files
from eventwatch.explain.offline import survey_files
from eventwatch.explain.screen import rendered
from eventwatch.model.errors import UserError
from eventwatch.model.objects import Kind
from eventwatch.model.selectors import parse_selector
from eventwatch.profiles.catalog import Catalog
from tests.support import acts
from tests.support.builders import kubernetes as k
from tests.support.builders.exports import EXPORT, NO_IMAGE, custom, not_ready, with_pod
from tests.support.world import World

HOUR = 3600


def explain(target, *objects, after=0, events=(), selector="", profiles=()):
    """The exit code and the answer, that many seconds after the objects were made."""
    world = World()
    world.act({"objects": list(objects), "events": list(events)})
    world.now += after
    kind, _, name = target.partition("/")
    served = frozenset(Kind(each["apiVersion"], each["kind"]) for each in objects)
    question = Question(kind, name, ("shop",), parse_selector(selector), upward=True)
    survey = survey_files(question, Files(world.source, True, served), Settings(Catalog(profiles)))
    print(text := rendered(survey, named=bool(name)))
    return survey.exit_code, text


def test_a_custom_resource_leads_down_to_its_pod_and_the_pod_up_to_it():
    for target in ("export/orders", "pod/orders-0-x", "job/orders-0", ""):
        code, text = explain(target, *with_pod(NO_IMAGE))
        assert (code, "manifest unknown" in text, "export" in text.lower()) == (1, True, True)


def test_not_ready_is_no_stall_while_its_job_runs():
    assert explain("export/orders", *with_pod(k.running(900)), after=3 * HOUR)[0] == 0


def test_a_stall_quotes_the_operator():
    assert explain("export/orders", not_ready(age=30))[0] == 0
    code, text = explain("export/orders", not_ready(), after=HOUR)
    assert (code, "Stalled" in text, "Waiting for the exporter" in text) == (1, True, True)


def test_a_new_error_counts_by_name_and_in_a_list_only_after_the_patience():
    export = not_ready("UploadFailed", "bucket is gone", age=5)
    assert [explain("export/orders", export)[0], explain("", export)[0], explain("", export, after=60)[0]] == [1, 0, 1]


def test_no_all_clear_for_what_is_not_understood_or_not_seen_to_work():
    for target in ("export/orders", ""):
        code, text = explain(target, custom(code=7))
        assert (code, "profile init export.exports.example.com" in text) == (2, True)
    assert [explain("export/orders", custom(phase="Running"), after=after)[0] for after in (60, HOUR)] == [0, 2]
    assert explain("", custom("Snapshot"), after=HOUR)[0] == 0


def test_ready_is_not_believed_over_a_pod_that_cannot_start():
    ready = custom("Database", conditions=[k.condition("Ready", True, HOUR)])
    assert explain("database/orders", ready, k.pod(ready, k.running()), after=100 * HOUR)[0] == 0
    assert explain("database/orders", ready, k.pod(ready, NO_IMAGE))[0] == 1


def test_a_failed_job_is_history_once_a_newer_one_exists():
    failed = k.job("first", owner=EXPORT, **k.job_end("Failed", "DeadlineExceeded", age=600))
    failed["metadata"]["creationTimestamp"] = k.ago(700)
    retry = k.job("second", owner=EXPORT)
    assert explain("export/orders", custom(phase="Running"), failed)[0] == 1
    assert explain("export/orders", custom(phase="Running"), failed, retry, k.pod(retry, k.running()))[0] == 0


def test_completed_is_not_believed_over_its_only_job_that_failed_just_then():
    done = custom(phase="Completed", completionTime=k.ago(60))
    for age, code in ((70, 1), (HOUR, 0)):
        failed = k.job("only", owner=EXPORT, **k.job_end("Failed", "DeadlineExceeded", age=age))
        assert explain("export/orders", done, failed)[0] == code


def test_a_volume_that_is_not_deleted_leads_to_the_pod_that_uses_its_claim():
    claim, volume = map(k.deleting, k.bound("data"))
    volume["spec"]["claimRef"] = {"namespace": "shop", "name": "data"}
    objects = claim, volume, k.pod(None, k.running(), claims=["data"])
    assert "still used by Pod shop/copy-x7k2p" in explain("pv/pv-data", *objects)[1]
    assert "still used by Pod" in explain("pvc/data", *objects)[1].partition("Cause: ")[2].splitlines()[1]


def test_a_profile_that_awaits_a_custom_resource_gets_its_error_and_its_pod(tmp_path):
    (profile := tmp_path / "plan.yaml").write_text(
        "version: 1\nname: plan\nowners:\n- {apiVersion: exports.example.com/v1, kind: Night, active: true, "
        "objects: {export: {kind: Export, name: orders}}, waitsOn: [export]}"
    )
    refused = not_ready("Denied", "the bucket is not ours")
    assert "not ours" in explain("night/orders", custom("Night"), refused, profiles=[profile])[1]
    assert "manifest unknown" in explain("night/orders", custom("Night"), *with_pod(NO_IMAGE), profiles=[profile])[1]


def test_a_selector_narrows_the_list():
    failed = [custom(name=name, meta={"labels": {"team": name}}, phase="Failed") for name in ("red", "blue")]
    code, text = explain("", *failed, selector="team=red")
    assert (code, "export/red" in text, "blue" in text) == (1, True, False)


def backup(group, name, phase="Completed"):
    return k.obj(f"{group}/v1", "Backup", name, spec={}, status={"phase": phase})


def test_a_name_that_several_kinds_have():
    # A staged object's key has no API group, so the namesakes go into the cluster directly.
    def ask(name, *objects):
        world = World()
        for number, each in enumerate(objects):
            world.source.local.put(acts.merge_patch(each, {"metadata": {"uid": str(number)}}))
        files = Files(world.source, True, frozenset(Kind(each["apiVersion"], "Backup") for each in objects))
        survey = survey_files(Question("backup", name, ("shop",)), files, Settings(Catalog()))
        return [each.diagnosis.operation.owner.kind.api_version for each in survey.explanations]

    assert ask("x", backup("a.example.com", "x"), backup("velero.io", "x")) == ["velero.io/v1"]
    assert ask("x", backup("a.example.com", "x"), backup("velero.io", "y")) == ["a.example.com/v1"]
    with pytest.raises(UserError, match=r"backup\.a\.example\.com/x.*backup\.b\.example\.com/x"):
        ask("x", backup("a.example.com", "x"), backup("b.example.com", "x"))


@pytest.mark.parametrize("target", ["secret/keys", "configmaps", "event/x"])
def test_secrets_are_never_read(target):
    with pytest.raises(UserError, match="does not read"):
        explain(target)


def growing(*conditions):
    claim, volume = k.bound("data", size="20Gi")
    claim["status"] |= {"capacity": {"storage": "5Gi"}, "conditions": list(conditions)}
    return k.storage_class(allowVolumeExpansion=True), claim, volume


def test_a_claim_that_cannot_grow():
    error = k.condition("ControllerResizeError", True, 900, message="pool has 3 GiB free")
    code, text = explain("pvc/data", *growing(error))
    assert (code, "3 GiB free" in text) == (1, True)
    assert explain("pvc/data", *growing(k.condition("Resizing", True, 20)))[0] == 0
    code, text = explain("pvc/data", *growing(), after=HOUR)
    assert (code, "csi-resizer" in text) == (1, True)


def test_a_file_system_that_waits_for_a_pod_is_a_stall_only_under_a_running_one():
    pending = growing(k.condition("FileSystemResizePending", True, HOUR))
    assert explain("pvc/data", *pending, after=100 * HOUR)[0] == 0
    assert explain("pvc/data", *pending, k.pod(None, k.running(), claims=["data"]), after=HOUR)[0] == 1


def test_a_claim_leads_up_to_what_waits_for_it():
    held = k.event("Pod/shop/copy-x7k2p", "FailedAttachVolume", "Multi-Attach error", first=600)
    for owner in ([], [k.job(age=900)]):
        pod = k.pod(*owner or [None], k.waiting(age=900), claims=["data"])
        code, text = explain("pvc/data", *k.bound("data"), *owner, pod, events=[held])
        assert (code, "Multi-Attach" in text, "Job shop/copy" in text) == (1, True, bool(owner))


def test_a_rollout_whose_old_pods_are_all_ready():
    def deployment(reason, **status):
        progressing = k.condition("Progressing", True, 900, reason=reason)
        return k.workload("Deployment", "web", readyReplicas=1, updatedReplicas=1, conditions=[progressing], **status)

    stuck = deployment("ReplicaSetUpdated", replicas=2)
    new = k.workload("ReplicaSet", "web-2", owner=stuck, replicas=1)
    code, text = explain("deploy/web", stuck, new, k.pod(new, NO_IMAGE))
    assert (code, "manifest unknown" in text) == (1, True)
    assert explain("deploy/web", deployment("NewReplicaSetAvailable", replicas=1), after=100 * HOUR)[0] == 0


def test_an_old_workload_that_has_just_begun_to_roll_out_is_not_late():
    old = {"metadata": {"creationTimestamp": k.ago(100 * HOUR)}}
    rolling = acts.merge_patch(
        k.workload("StatefulSet", "db", replicas=1, currentRevision="a", updateRevision="b"), old
    )
    assert explain("sts/db", rolling, k.pod(rolling, k.waiting(age=10)))[0] == 0


def test_following_pods_and_claims_raises_no_alarm_for_those_that_are_torn_down():
    world = World()
    world.settings = Settings(catalog := Catalog())
    for kind in ("Pod", "PersistentVolumeClaim"):
        catalog.follow(Kind("v1", kind))
    world.act({"objects": [*k.bound("prime"), k.pod(None, k.running())]})
    stopped = k.pod(None, k.exited(143), meta={"deletionTimestamp": k.ago(0)})
    assert world.act({"objects": [k.claim("prime", "Lost"), stopped]}) + world.wait(10) == []
    assert [line["eventReason"] for line in world.wait(60)] == ["ClaimLost"]


def test_a_hook_that_is_complete_and_cannot_be_deleted():
    hook = k.complete(k.job("hook", labelled=False), HOUR)
    assert explain("job/hook", hook)[0] == 0
    code, text = explain("job/hook", k.deleting(hook, HOUR))
    assert (code, "example.com/hold" in text) == (1, True)


def test_pods_and_volumes_at_rest():
    volume = k.obj("v1", "PersistentVolume", "old", namespace="", status={"phase": "Released"})
    assert explain("pod/copy-x7k2p", k.pod(None, k.running()), after=100 * HOUR)[0] == 0
    assert explain("pod/copy-x7k2p", k.pod(None, k.exited(1)))[0] == 1
    for policy, code in (("Retain", 0), ("Delete", 1)):
        assert explain("pv/old", volume | {"spec": {"persistentVolumeReclaimPolicy": policy}}, after=HOUR)[0] == code


def test_a_namespace_that_stays_terminating_names_the_object_that_holds_it():
    message = "Some resources are remaining: exports.exports.example.com has 1 resource instances"
    namespace = k.namespace(deletionTimestamp=k.ago(HOUR))
    namespace["status"] = {"conditions": [k.condition("NamespaceContentRemaining", True, HOUR, message=message)]}
    code, text = explain("ns/shop", namespace, k.deleting(custom(phase="Completed"), HOUR))
    assert (code, "Export shop/orders is held by finalizer example.com/hold" in text) == (1, True)

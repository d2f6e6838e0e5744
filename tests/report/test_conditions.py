"""What is written into a status, worked out from diagnoses of the pure core."""

from eventwatch.report.conditions import Fill, Own, edited, edits
from tests.support import scenes
from tests.support.builders import cassandra as b
from tests.support.world import World

THEIRS = {"type": "Synchronizing", "status": "True", "reason": "SyncInProgress", "lastTransitionTime": "then"}


def mine(true=True, reason="Step", message="request 1f0c6a52 failed"):
    return [Own("eventwatch/Progressing", true, reason, message)]


def test_a_new_condition_goes_last_and_leaves_the_others_alone():
    assert [c["type"] for c in edited([THEIRS], mine(), "now")] == ["Synchronizing", "eventwatch/Progressing"]
    assert edited([THEIRS], mine(), "now")[0] == THEIRS


def test_nothing_is_added_only_to_say_false():
    assert edited([THEIRS], mine(true=False), "now") == [THEIRS]


def test_a_new_request_id_is_no_change():
    present = edited([THEIRS], mine(), "first")
    assert edited(present, mine(message="request c47a19be failed"), "later") == present


def test_the_transition_time_moves_only_with_the_status():
    present = edited([], mine(), "first")
    assert edited(present, mine(reason="Next"), "later")[0]["lastTransitionTime"] == "first"
    assert edited(present, mine(true=False), "later")[0]["lastTransitionTime"] == "later"


def test_a_message_that_the_operator_has_changed_meanwhile_is_not_filled():
    failed = {"type": "Failed", "status": "True", "message": "its own words"}
    assert edited([failed], [Fill("Failed", "", "ours")], "now") == [failed]


def test_the_step_is_followed_by_its_cause():
    world = World(check_idle=True)
    world.act(scenes.load("volsync-waiting-for-job")["acts"][0])
    progressing, misconfigured = edits(world.diagnosis("warehouse-inventory-postgres-primary-data-0"), [])
    assert (progressing.true, progressing.reason, misconfigured.true) == (True, "WaitingForJob", False)
    assert progressing.message.startswith(
        "Waiting for Job to complete: Pod shop/volsync-rsync-tls-src-23771cff-q8v5n: "
    )
    assert "manifest unknown" in progressing.message


def test_nothing_is_written_to_mtcs_objects_or_before_the_operator_has_written():
    for scene in ("mtc-rsync-transfer-pod", "volsync-operator-not-running"):
        world = World(check_idle=True)
        world.act(scenes.load(scene)["acts"][0])
        assert world.diagnoses
        assert [edit for diagnosis in world.diagnoses.values() for edit in edits(diagnosis, [])] == []


def test_the_causes_of_a_failure_are_filled_in_only_once():
    world = World(check_idle=True)
    task = b.finished(message="1 pods failed during processing", failed=1, podStatuses={"a-0": {"status": "ERROR"}})
    world.act({"objects": [task]})
    [diagnosis] = world.diagnoses.values()
    present = [{"type": "Failed", "status": "True", "message": "1 pods failed during processing"}]
    filled = edited(present, list(edits(diagnosis, present)), "now")
    assert filled[0]["message"].startswith("eventwatch: Pod ledger/a-0: ")
    assert edited(filled, list(edits(diagnosis, filled)), "later") == filled

import pytest

from tests.support.builders.cdi import PRIME, TARGET, importer, not_running, populated, volume
from tests.support.builders.jobs import event, pending
from tests.support.builders.kubernetes import running
from tests.support.lines import only, told
from tests.support.world import World


@pytest.mark.parametrize("phase", ["WaitForFirstConsumer", "PendingPopulation", "UploadReady", "Paused", "Succeeded"])
def test_waiting_for_a_user_or_consumer_is_silent(phase):
    world = World()
    assert world.act({"objects": [volume(phase), *populated("Pending")]}) + world.wait(20_000) == []


def test_a_long_import_is_silent_though_its_target_claim_is_pending():
    world = World()
    objects = [volume("ImportInProgress"), *populated("Bound"), importer(running())]
    waiting = event("ExternalProvisioning", about=TARGET, type="Normal")
    assert world.act({"objects": objects, "events": [waiting]}) + world.wait(20_000) == []


def test_a_scheduled_import_that_never_starts_is_a_stall_at_its_pod():
    world = World()
    assert world.act({"objects": [volume("ImportScheduled"), *populated("Bound"), importer(pending())]}) == []
    assert only(world.wait(610), evidenceType="stall")["objectName"].startswith("importer-prime-")


def test_the_work_claims_event_is_not_repeated_from_the_target():
    events = [
        event("ProvisioningFailed", "pool is full", about=PRIME, first=100),
        event("ProvisioningFailed", f"[prime-$uid({TARGET})] : pool is full", about=TARGET, first=100),
    ]
    line = only(World().act({"objects": [volume("ImportScheduled"), *populated("Pending")], "events": events}))
    assert line["objectName"].startswith("prime-")


def test_a_failing_import_is_one_finding_until_it_succeeds():
    world = World()
    failing = volume("ImportInProgress", not_running("Error", "expected status code 200, got 404"))
    lines = world.act({"objects": [failing, *populated("Bound"), importer(running())]})
    for again in (volume("ImportInProgress"), failing, volume("ImportInProgress"), volume("Succeeded")):
        lines += world.wait(30) + world.act({"objects": [again]})
    assert told(lines) == ["open TransferFailed", "recovered TransferFailed"]


@pytest.mark.parametrize("reason", ["Completed", "Scratch space required", "ContainerCreating"])
def test_harmless_reasons_for_not_running_are_silent(reason):
    assert (
        World().act({"objects": [volume("ImportInProgress", not_running(reason, "words")), *populated("Bound")]}) == []
    )


@pytest.mark.parametrize(("reason", "expected"), [("ErrExceededQuota", ["open ErrExceededQuota"]), ("Pending", [])])
def test_a_refused_claim_is_reported_after_its_event_has_expired(reason, expected):
    unbound = {"type": "Bound", "status": "False", "reason": reason, "message": "words"}
    assert told(World().act({"objects": [volume("", unbound)]})) == expected


def test_a_failed_volume_gives_its_message():
    failed = volume("Failed", not_running("Error", "checksum mismatch"))
    assert only(World().act({"objects": [failed]}), findingState="failed")["eventMessage"] == "checksum mismatch"

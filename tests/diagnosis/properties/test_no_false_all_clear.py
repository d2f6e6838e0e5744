"""An operation has failed or is stuck, and stays so. Whatever eventwatch is kept from seeing, it gives no all-clear."""

import random
from itertools import product

import pytest

from eventwatch.explain.answer import Question
from eventwatch.explain.files import read
from eventwatch.explain.offline import survey_files
from eventwatch.model.errors import UserError
from eventwatch.model.view import Unknown
from eventwatch.store.memory import LOGS
from tests.support import matching, questions, scenes
from tests.support.alerting import AlertingWorld

TRIES = 2
"""Of the ways to disturb each cluster. To try them all, raise it to 99."""
LONGEST_PAUSE = 1500


def until_first_finding(scene):
    """The scene up to the first act that has to print a finding. None if it has no such act."""
    for count, act in enumerate(scene["acts"], 1):
        if any(each.get("findingState") != "resolved" and "phase" not in each for each in matching.awaited(act)):
            return scene | {"acts": scene["acts"][:count]}
    return None


SCENES = {name: scene for name in scenes.ALL if (scene := until_first_finding(scenes.load(name)))}
CASES = {name: questions.load(name) for name in questions.NAMES}
QUESTIONS = {name: case for name, case in CASES.items() if "objects" in case and case["ask"][0]["exit"] == [1]}
del QUESTIONS["causes/velero-outage-after-the-failure"]  # It failed too long ago to have an alert.
CLUSTERS = [*SCENES, *QUESTIONS]
SHOWS_ONLY_OVER_TIME = {"stuck/velero-upload-frozen"}


def in_trouble(name):
    if name in SCENES:
        world = scenes.simulate(SCENES[name], AlertingWorld)
    else:
        world = questions.staged(QUESTIONS[name], AlertingWorld)
    world.wait(10)
    assert world.firing
    return world


def kinds_needed(world):
    asked = {"log" if each.kind == LOGS else each.kind.name for each in world.source.asked}
    owners = {owner.obj.kind for owner in world.monitor.owners.values()}
    present = {"Event", "log", *(each["kind"] for each in world.staged.values())}
    return sorted((asked | owners | ({"log"} if world.logs else set())) & present)


def all_clears(world, first_alerts):
    """A symptom whose cause cannot be seen has an alert of its own meanwhile, which is not among the first."""
    ended = (alert.labels for alert in world.ended if alert.fingerprint in first_alerts)
    resolved = (line for line in world.lines if line["findingState"] == "resolved")
    return {
        *(f"resolved {line['eventReason']} of {line['ownerName']}" for line in resolved),
        *(f"ended {labels['reason']} of {labels['owner_name']}" for labels in ended),
        *(f"{each.operation.owner} succeeded" for each in world.diagnoses.values() if each.concluded == "succeeded"),
    }


@pytest.mark.parametrize("name", CLUSTERS)
def test_no_finding_is_resolved_and_no_alert_ends(name):
    """Time alone ends some, such as a failure's alert after --lookback. So a run that is left in peace is compared."""
    chance, undisturbed = random.Random(name), in_trouble(name)
    kinds, alerts = kinds_needed(undisturbed), set(undisturbed.stored)
    undisturbed.wait(3 * LONGEST_PAUSE)
    disturbances = [*product(kinds, Unknown, (False, True)), (None, None, True)]
    for kind, why, restart in chance.sample(disturbances, min(TRIES, len(disturbances))):
        world = in_trouble(name)
        world.wait(chance.choice([0, 30, LONGEST_PAUSE]))
        if kind:
            world.unknown[kind] = why
        if restart:
            world.restart()
        world.wait(LONGEST_PAUSE)
        world.unknown.clear()
        world.wait(LONGEST_PAUSE / 2)
        unearned = all_clears(world, alerts) - all_clears(undisturbed, alerts)
        assert not unearned, f"{kind} {why}, restart: {restart}"


def exit_code(world, question, path, **withheld):
    files = read([str(questions.write_recording(world, path, **withheld))], None, world.settings.catalog)
    try:
        return survey_files(question, files, world.settings).exit_code
    except UserError:
        return 2


@pytest.mark.parametrize("name", [name for name in CLUSTERS if name not in SHOWS_ONLY_OVER_TIME])
def test_explain_does_not_exit_with_0(name, tmp_path):
    chance, world, path = random.Random(name), in_trouble(name), tmp_path / "cluster.jsonl"
    owner = chance.choice([each.operation.owner for each in world.diagnoses.values() if each.findings])
    kind = f"{owner.kind.name}.{owner.kind.api_version.partition('/')[0]}" if "/" in owner.kind.api_version else "pvc"
    kinds, groups = kinds_needed(world), {each["kind"] for each in world.staged.values() if "/" in each["apiVersion"]}
    withheld = [{"without": each} for each in kinds] + [{"in_other_version": each} for each in kinds if each in groups]
    asked = [Question("", "", ("",)), Question(kind, owner.name, (owner.namespace,))]
    assert [exit_code(world, question, path) for question in asked] == [1, 1]
    for question in asked:
        for each in chance.sample(withheld, min(TRIES, len(withheld))):
            assert exit_code(world, question, path, **each), f"{question.kind}/{question.name}: {each}"

"""The profiles of the first release, kept in `released/` as a user may have stored them. Never edit those files."""

from pathlib import Path

import pytest

from tests.support import scenes
from tests.support.world import catalog

RELEASED = Path(__file__).parent / "released"
ADDED = {"DirectVolumeMigrationFailed"}
"""The reasons that the released profiles do not report."""
RENAMED = {"ApplicationNotQuiesced": "Stalled"}
"""The reasons that they report under another name, with the same id."""


def finding_ids(world):
    found = ((line["findingId"], line["eventReason"]) for line in world.lines if "findingId" in line)
    return {(id_, RENAMED.get(reason, reason)) for id_, reason in found}


def test_each_loads_as_a_users_file_in_place_of_the_built_in_one():
    stored = {profile.name for profile in catalog(RELEASED).profiles if profile.path.parent == RELEASED}
    assert stored == {"cassandra", "cdi", "forklift", "job", "kubevirt", "mtc", "velero", "volsync"}


@pytest.mark.parametrize("name", scenes.NAMES)
def test_they_solve_each_scene_with_the_finding_ids_of_the_built_in_ones(name):
    scene = scenes.load(name)
    released = finding_ids(scenes.simulate(scene, profiles=[RELEASED]))
    assert released == {found for found in finding_ids(scenes.simulate(scene)) if found[1] not in ADDED}
    assert released or not any("eventReason" in line for act in scene["acts"] for line in act.get("expect", ()))

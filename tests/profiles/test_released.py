"""The profiles of each release, kept in `released/` as a user may have stored them. Never edit those files."""

from pathlib import Path

import pytest
import yaml

from tests.recordings import labels
from tests.recordings.replaying import replay
from tests.support import scenes
from tests.support.world import catalog

RELEASED = Path(__file__).parent / "released"
FIRST, SECOND = RELEASED / "first", RELEASED / "second"
IDS = yaml.safe_load((RELEASED / "finding-ids.yaml").read_text())
NOT_IN_FIRST = {"mtc-pvc-quota": {"8214fe5ed174cb83"}}
"""DirectVolumeMigrationFailed, which the first release's profile does not report."""
NOW_EXPLAINED = {"stuck/volsync-manual-trigger-overrides-schedule": {"e0d06c08588280fd"}}
"""An Overdue that does not open beside its cause, ScheduleOverridden, which the built-in profile now finds."""
NOW_MERGED = {"mtc-hook-job": {"867c1f4801457885"}}
"""MTC's "Hook job ... failed", which only points at the Job whose failure is printed. It was a second root cause."""
stored_or_built_in = pytest.mark.parametrize("profiles", [[SECOND], []], ids=["stored", "built in"])


def lost(ids, lines):
    """A later release may find more."""
    return set(ids) - {line.get("findingId") for line in lines}


@pytest.mark.parametrize("release", [FIRST, SECOND], ids=lambda path: path.name)
def test_each_loads_as_a_users_file_in_place_of_the_built_in_one(release):
    stored = {profile.name for profile in catalog(release).profiles if profile.path.parent == release}
    assert stored == {"cassandra", "cdi", "forklift", "job", "kubevirt", "mtc", "velero", "volsync"}


@pytest.mark.parametrize("name", [name for name in IDS["scenes"] if "/" not in name])
def test_those_of_the_first_release_solve_its_scenes_with_the_same_finding_ids(name):
    lines = scenes.simulate(scenes.load(name), profiles=[FIRST]).lines
    assert lost(IDS["scenes"][name], lines) == NOT_IN_FIRST.get(name, set())


@stored_or_built_in
@pytest.mark.parametrize("name", IDS["scenes"])
def test_a_scene_of_the_second_release_is_solved_with_the_same_finding_ids(name, profiles):
    lines = scenes.simulate(scenes.load(name), profiles=profiles).lines
    expected = NOW_MERGED if profiles else NOW_MERGED | NOW_EXPLAINED
    assert lost(IDS["scenes"][name], lines) == expected.get(name, set())


@stored_or_built_in
@pytest.mark.parametrize("name", labels.sampled(IDS["recordings"]))
def test_a_recording_of_the_second_release_is_solved_with_the_same_finding_ids(name, profiles):
    label = labels.load(name)
    lines = replay(labels.recording(name), [*labels.flags(label), *(f"--profile={path}" for path in profiles)])
    labels.check(label, lines)
    assert not lost(IDS["recordings"][name], lines)

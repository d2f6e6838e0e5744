"""Nothing stuck stays silent: every phase of every built-in profile, held unchanged for a week, gives a finding.

The phases are taken from the profiles, so a new one fails here until phase_cases.py has an owner in it.
"""

import functools
from dataclasses import replace
from typing import NamedTuple
from unittest import mock

import pytest

from eventwatch.diagnosis import observe
from eventwatch.diagnosis.observation import ObservedPhase
from eventwatch.diagnosis.observing.phases import choose_phase
from eventwatch.diagnosis.state import Diagnosis
from eventwatch.profiles.catalog import Catalog
from eventwatch.profiles.schema import PhaseSpec
from tests.profiles.phase_cases import CASES
from tests.support import acts
from tests.support.world import START, World, catalog

WEEK = 7 * 86400
FIRST_MINUTE = 58  # The cluster's times are cut to whole seconds, so --patience may end a little early.
UNLISTED = PhaseSpec()

pytestmark = pytest.mark.xdist_group("every-phase")  # so that each week is played once

# The waits that are meant to have no end, each with the reason that its profile gives.
ENDLESS = {
    "ReplicationSource Syncing": "Syncthing never finishes",
    "ReplicationSource Paused": "A user has paused it",
    "ReplicationDestination WaitingForJob, listening": "It listens until its source connects",
    "PersistentVolumeClaim WaitingForConsumer": "Nothing is provisioned until a pod uses the claim",
    "Job Suspended": "A user or a queue has suspended it",
    "Job Running, parallelism 0": "A user has set its parallelism to 0",
    "DataVolume WaitForFirstConsumer": "Nothing is provisioned until a pod uses the claim",
    "DataVolume PendingPopulation": "Nothing is provisioned until a pod uses the claim",
    "DataVolume UploadReady": "It waits for a user to upload an image",
    "DataVolume Paused": "It waits for its next checkpoint",
    "Migration CopyingPaused, no cutover": "A warm migration waits until its user sets a cutover.",
    "Migration CopyingPaused, cutover next month": "It waits for the time of its next precopy or its cutover.",
    "VirtualMachineInstanceMigration WaitingForSync": "It waits until a user creates the other half of the migration.",
    "CassandraTask Scheduled": "It waits for spec.scheduledTime.",
    "Cluster WaitingForUser": "Its update waits for a user's switchover, or for the operator's rollout delay",
}

# Work that has no earlier run to be measured by and shows no progress, so that slow cannot be told from stuck.
FIRST_RUNS = {
    "ReplicationSource WaitingForJob, first sync": "VolSync's movers show no progress",
    "PersistentVolumeClaim WaitingForImage, first sync": "It waits for such a sync",
    "Job Running, first run": "It has no CronJob, and no completion yet",
    "DataVolume ImportInProgress, size unknown": "CDI gives its progress as N/A",
    "CassandraTask Running, streaming": "cass-operator does not show how much a new node has streamed",
    "CassandraTask ReplacingNode, streaming": "The same node, once the task has ended",
    "MigMigration PreBackupHooks": "A hook is a Job that runs once",
    "MigMigration InitialBackupCreated, nothing counted": "The Backup is no owner, and MTC gives no figures for it",
    "MigMigration FinalRestoreCreated, nothing counted": "The Restore is no owner, and MTC gives no figures for it",
    "DirectVolumeMigration RunRsyncOperations, no figures": "MTC gives neither a percentage nor rsync's output",
}


class Week(NamedTuple):
    phases: list[ObservedPhase]
    """As the owner was seen after the first minute, and from then on. An entry with `until` gives way to another."""
    places: set[str]
    early_lines: list[dict]
    lines: list[dict]
    diagnosis: Diagnosis


def place(profile, entry, own):
    """Names an entry of a profile, and one of the operator's own phases in it."""
    number = next((n for n, each in enumerate(profile.spec.phases) if each is entry), None)
    where = "unlisted" if number is None else f"phases[{number}] {own if entry.own else entry.name}"
    return f"{profile.name} {profile.kinds[0].name}: {where}".strip()


def places_of(profile):
    """Where an operation of this profile can be, each with its entry."""
    entries = [entry for entry in profile.spec.phases if not entry.idle]
    takes_the_rest = any(entry.when is True and not entry.own and not entry.until for entry in entries)
    if profile.spec.active is not False and not takes_the_rest:
        entries.append(UNLISTED)
    return {place(profile, entry, own): entry for entry in entries for own in entry.own or [""]}


BY_NAME = {case.name: case for case in CASES}
REPORTED = [name for name in BY_NAME if name not in ENDLESS | FIRST_RUNS]
PLACES = {name: entry for profile in catalog().owners for name, entry in places_of(profile).items()}


@functools.cache
def catalog_of(only):
    return Catalog(only=only) if only else catalog()


@functools.cache
def held(name):
    case, seen = BY_NAME[name], []
    owner = next(acts.key_of(each) for each in case.objects if each["kind"] == case.kind)
    world = World(remind_every=2 * WEEK)
    world.settings = replace(world.settings, catalog=catalog_of(case.only))
    world.stage({"objects": case.objects})
    uid = world.staged[owner]["metadata"]["uid"]

    # A line names only the phase, and several entries may have one name.
    def noting(reading):
        phase = choose_phase(reading)
        if reading.owner.metadata.uid == uid:
            seen.append((phase, place(reading.profile, phase.spec, phase.name)))
        return phase

    with mock.patch.object(observe, "choose_phase", noting):
        early_lines = world.wait(FIRST_MINUTE)
        del seen[:-1]  # While its look-ups were loading it may have passed through other phases.
        world.wait(WEEK)
    phases, places = zip(*seen, strict=True)
    assert phases[0].name == case.phase
    return Week(list(phases), set(places), early_lines, world.lines, world.diagnoses[uid])


@pytest.mark.parametrize("name", REPORTED)
def test_a_phase_that_lasts_a_week_is_reported(name):
    week = held(name)
    assert bool(week.early_lines) == BY_NAME[name].failed, week.early_lines
    # If it waits on another owner that is stuck, the finding is that one's.
    cause = week.diagnosis.cause
    assert cause, "it has stayed silent"
    standing = set()
    for line in week.lines:
        (standing.remove if line["findingState"] == "resolved" else standing.add)(line["findingId"])
        assert standing, f"nothing has changed, yet it seems to have recovered: {line}"
    assert cause.finding.id in standing


@pytest.mark.parametrize("name", ENDLESS)
def test_an_endless_wait_stays_silent_for_the_reason_that_its_profile_gives(name):
    week = held(name)
    assert week.lines == []
    assert {phase.spec.endless for phase in week.phases} == {ENDLESS[name]}


@pytest.mark.parametrize("name", FIRST_RUNS)
def test_a_first_run_that_shows_no_progress_overruns_after_a_day(name):
    week = held(name)
    assert week.lines[0]["eventReason"] == "Overrunning"
    assert week.lines[0]["ts"] / 1000 - START == pytest.approx(86400, abs=60)
    assert all(phase.spec.long and not phase.spec.endless for phase in week.phases)
    assert not week.diagnosis.measured
    assert not (week.diagnosis.recurrence and week.diagnosis.recurrence.last_success)


def reached(names):
    return {where for name in names for where in held(name).places}


def test_every_phase_of_every_profile_has_a_case():
    assert len(BY_NAME) == len(CASES), "two cases have one name"
    assert PLACES
    assert sorted(PLACES.keys() - reached(BY_NAME)) == []


def test_the_list_has_every_endless_wait():
    assert reached(ENDLESS) == {name for name, entry in PLACES.items() if entry.endless}


def test_every_kind_of_owner_has_a_case():
    assert {case.kind for case in CASES} == {kind.name for kind in catalog().by_kind}


def test_every_kind_with_a_schedule_is_overdue_when_it_stays_idle():
    scheduled = {kind.name for profile in catalog().owners if profile.spec.schedule for kind in profile.kinds}
    idle = [name for name in REPORTED if held(name).phases[0].spec.idle]
    assert {BY_NAME[name].kind for name in idle} == scheduled
    assert {held(name).diagnosis.cause.finding.evidence.reason for name in idle} == {"Overdue"}

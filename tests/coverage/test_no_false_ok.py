"""On random histories, `ok` is said exactly of the claims that last night's run copied, and never for lack of sight."""

import random

import pytest

from tests.support.builders.backups import DAY, LAST_NIGHT, backup, claim, schedule, upload

PATHS = ["shop/data", "shop/more", "wiki/data", "crm/data"]
KINDS = [
    "Schedule",
    "Backup",
    "DataUpload",
    "PodVolumeBackup",
    "VolumeSnapshot",
    "Pod",
    "PersistentVolume",
    "Namespace",
]


def history(chance):
    """The objects, and the claims that have a backup from last night."""
    newest = chance.choice([0, 0, 0, 3])
    objects, good = [[claim(path) for path in PATHS], schedule(last=newest * DAY + LAST_NIGHT)], set()
    for days in range(newest, newest + chance.randint(0, 3)):
        phases = {path: chance.choice(["Completed"] * 4 + ["Failed", "Canceled", None]) for path in PATHS}
        errors = sum(phase in ("Failed", "Canceled") for phase in phases.values())
        phase = chance.choice(["Failed", *["PartiallyFailed" if errors else "Completed"] * 5])
        run = backup(phase=phase, days=days, errors=errors)
        objects += [run, [upload(run, path, its) for path, its in phases.items() if its]]
        if days == 0 and phase != "Failed":
            good = {path for path, its in phases.items() if its == "Completed"}
    return objects, good


@pytest.mark.parametrize("seed", range(25))
def test_ok_is_earned(rows, seed):
    chance = random.Random(seed)
    objects, good = history(chance)

    def said_ok(**options):
        return {path for path, row in rows(*objects, **options).items() if row.state == "ok"}

    assert said_ok() == good
    for kind in chance.sample(KINDS, 3):
        assert said_ok(unreadable=[kind]) <= good, kind

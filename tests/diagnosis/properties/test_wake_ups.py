"""A diagnosis that nothing called for changes no finding. If it did, a timer or a subscription would be missing."""

import random

import pytest

from eventwatch.diagnosis.monitor import Monitor
from tests.recordings import labels
from tests.recordings.replaying import replay
from tests.support import scenes

COMPARED = ("ownerName", "findingId", "findingState", "resolution", "eventReason", "rootCause", "causeId")


def restless(seed, seconds):
    """A type of Monitor that also diagnoses all of its owners at random times."""
    chance = random.Random(seed)

    class Restless(Monitor):
        due = 0
        extra = 0
        longest_rest = seconds

        @property
        def next_wake(self):
            return min(filter(None, (super().next_wake, self.due)), default=None)

        def step(self, now):
            if now >= self.due:
                self.due = now + chance.uniform(0.1, 1) * self.longest_rest
                Restless.extra += len(self.owners)
                for owner in self.owners.values():
                    owner.wake()
            return super().step(now)

    return Restless


def assert_same(lines, expected):
    """Owners that are due at one time may be diagnosed in any order."""

    def findings(lines):
        found = (line for line in lines if "findingId" in line)
        return sorted(found, key=lambda line: (line["ownerName"], line["findingId"]))

    def words(lines):
        return [[line.get(key) for key in COMPARED] for line in findings(lines)]

    assert words(lines) == words(expected)
    times = [[line["ts"] / 1000 for line in findings(each)] for each in (lines, expected)]
    assert times[0] == pytest.approx(times[1], abs=0.5)


@pytest.mark.parametrize("name", scenes.ALL)
def test_in_a_scene_and_the_hour_after_it(name, monkeypatch):
    expected = scenes.simulate(scenes.load(name))
    expected.wait(3600)
    monkeypatch.setattr("tests.support.world.Monitor", monitor := restless(name, 2))
    world = scenes.simulate(scenes.load(name))
    monitor.longest_rest = 400
    world.wait(3600)
    assert_same(world.lines, expected.lines)
    assert monitor.extra


@pytest.mark.parametrize("name", labels.sampled(labels.NAMES))
def test_in_a_recording(name, monkeypatch, request):
    if name == "mtc/mtc-transfer-image-missing":
        why = "a wake-up in the middle of a retried pull prints an `ongoing` line with the status's words"
        request.applymarker(pytest.mark.xfail(reason=why, strict=True, raises=AssertionError))
    recording, flags = labels.recording(name), labels.flags(labels.load(name))
    expected = replay(recording, flags)
    monkeypatch.setattr("eventwatch.replay.replay.Monitor", monitor := restless(name, 20))
    assert_same(replay(recording, flags), expected)
    assert monitor.extra

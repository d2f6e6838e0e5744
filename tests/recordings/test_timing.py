"""A recording shows one timing of many. Its label must also hold for others that the same cluster could have given."""

import random

import pytest

from eventwatch.model.times import format_time, parse_time
from tests.recording.rig import encode, entries
from tests.recordings import labels
from tests.recordings.replaying import replay

HEALTHY = [name for name in labels.NAMES if (label := labels.load(name)).get("silent") and not label.get("idle")]
LONGEST_LAG = 2


def at(time, entry):
    return entry | {"time": format_time(time, "microseconds")}


def out_of_step(recorded, rng):
    """The watch of each kind is late by a time of its own. Logs come with their pods."""
    start, *changes, end = recorded
    lags = {}

    def late(entry):
        lag = lags.setdefault(entry.get("object", {"kind": "Pod"})["kind"], rng.random() * LONGEST_LAG)
        return entry if entry["time"] == start["time"] else at(parse_time(entry["time"]) + lag, entry)

    in_order = sorted(map(late, changes), key=lambda entry: parse_time(entry["time"]))
    return [start, *in_order, at(parse_time(end["time"]) + LONGEST_LAG, end)]


def begun_at(recorded, time):
    """What a recorder would have written that began at that time."""
    past = [entry for entry in recorded[1:] if parse_time(entry["time"]) <= time]
    newest = {entry["object"]["metadata"]["uid"]: entry for entry in past if "object" in entry}
    listed = [entry | {"type": "ADDED"} for entry in newest.values() if entry["type"] != "DELETED"]
    logs = [entry for entry in past if entry["type"] == "LOG"]
    return [*(at(time, entry) for entry in (recorded[0], *listed, *logs)), *recorded[1 + len(past) :]]


def check(name, recorded, folder):
    label, path = labels.load(name), folder / "recording.jsonl"
    path.write_bytes(encode(recorded))
    labels.check(label, replay(path, labels.flags(label)))


@pytest.mark.parametrize("name", labels.sampled(labels.NAMES))
def test_a_label_holds_when_the_watches_are_out_of_step(name, tmp_path):
    check(name, out_of_step(entries(labels.recording(name)), random.Random(name)), tmp_path)


@pytest.mark.parametrize("name", labels.sampled(HEALTHY))
def test_a_healthy_run_is_silent_to_a_daemon_that_starts_in_the_middle_of_it(name, tmp_path):
    phases = replay(labels.recording(name), labels.flags(labels.load(name)))
    time = random.Random(name).uniform(phases[0]["ts"], phases[-1]["ts"]) / 1000
    check(name, begun_at(entries(labels.recording(name)), time), tmp_path)

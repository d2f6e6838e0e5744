"""Every recording of a real cluster, replayed and judged by its label."""

import pytest

from tests.recordings import labels, score
from tests.recordings.replaying import replay


@pytest.mark.parametrize("name", labels.NAMES)
def test_the_replay_prints_what_the_label_says(name):
    label = labels.load(name)
    labels.check(label, replay(labels.recording(name), labels.flags(label)))


def test_every_recording_has_a_label():
    files = {*labels.FOLDER.rglob("*.jsonl.gz"), *labels.EXAMPLES.glob("*.jsonl.gz")}
    assert files == set(map(labels.recording, labels.NAMES)) != set()


def test_a_run_in_which_nothing_was_seen_is_not_healthy():
    with pytest.raises(AssertionError, match="printed nothing"):
        labels.check({"title": "Healthy", "silent": True}, [])


def test_root_causes_are_counted_by_finding():
    def line(finding, root):
        return {"findingState": "open", "findingId": finding, "rootCause": root, "ownerKind": "Job", "ownerName": "a"}

    label = {"title": "One cause", "causes": 1}
    labels.check(label, [line("1", True), line("1", True), line("2", False)])
    with pytest.raises(AssertionError, match="Job/a has 2 root causes"):
        labels.check(label, [line("1", True), line("2", True)])


def test_a_late_first_finding_breaks_the_label():
    lines = [{"findingState": "open", "time": "2026-03-04T12:05:00.000Z"}]
    labels.check({"title": "In time", "by": "2026-03-04T12:06:00Z"}, lines)
    with pytest.raises(AssertionError, match="came after"):
        labels.check({"title": "Late", "by": "2026-03-04T12:04:00Z"}, lines)


@pytest.mark.parametrize(
    ("label", "reasons", "right"),
    [
        ({"first": {"eventReason": "OOMKilled"}}, ["OOMKilled", "BackOff"], True),
        ({"first": {"eventReason": "OOMKilled"}}, ["BackOff", "OOMKilled"], False),
        ({"first": {"eventReason": "OOMKilled"}}, [], False),
        ({"silent": True}, [], True),
        ({"silent": True}, ["BackOff"], False),
    ],
)
def test_the_score_counts_a_symptom_first_a_miss_and_a_false_alarm_against_it(label, reasons, right):
    lines = [{"phase": "Running"}, *({"findingState": "open", "eventReason": reason} for reason in reasons)]
    assert score.is_right(label, lines) == right
    assert not score.is_right(label, [])

"""Every recording of a real cluster, replayed and judged by its label."""

import pytest

from tests.recordings import labels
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

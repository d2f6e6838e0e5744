"""What eventwatch prints beside a real kubelet. The node runs once, for all the cases that are selected."""

import json
import os
import sys

import pytest

from tests.node import traces
from tests.node.cases import CASES
from tests.node.sandbox import Sandbox
from tests.recordings import labels
from tests.recordings.replaying import replay

RUN_SECONDS = 900
pytestmark = [pytest.mark.heavy, pytest.mark.timeout(2 * RUN_SECONDS), pytest.mark.parametrize("name", CASES)]


@pytest.fixture(scope="module")
def results(request):
    selected = {item.callspec.params["name"] for item in request.session.items if item.module is request.module}
    with Sandbox(sys.executable, "-m", "tests.node.play", *(name for name in CASES if name in selected)) as sandbox:
        sandbox.wait(RUN_SECONDS)
        yield sandbox.results


@pytest.fixture
def lines(results, name):
    if (error := results / f"{name}.error").exists():
        pytest.fail(error.read_text(), pytrace=False)
    return json.loads((results / f"{name}.lines").read_text())


def test_the_daemon_prints_what_the_label_says(name, lines):
    labels.check(labels.load(f"node/{name}"), lines)


@pytest.mark.usefixtures("lines")
def test_its_recording_does_too(name, results):
    recording = results / f"{name}.jsonl.gz"
    content = traces.remove(recording.read_bytes())
    assert not traces.find(content)
    recording.write_bytes(content)
    if os.environ.get("REWRITE_RECORDINGS"):
        labels.recording(f"node/{name}").write_bytes(content)
    label = labels.load(f"node/{name}")
    labels.check(label, replay(recording, labels.flags(label)))

"""`explain --from` must find in a scene's opening what `explain` finds on the live cluster.

The objects are taken with the real kubectl, and then laid out as each collector does. Where a form cannot say that a
kind has no objects, the answer must name it, and be complete once the commands that it gives have been run. Most
scenes run under `-m heavy`.
"""

import dataclasses
import json
import shlex
import subprocess
import time

import pytest
import yaml

from eventwatch.demo.api import ApiError
from eventwatch.diagnosis.settings import Settings
from eventwatch.dump.names import resource
from eventwatch.explain.answer import Question
from eventwatch.explain.document import document
from eventwatch.explain.files import read
from eventwatch.explain.offline import survey_files
from eventwatch.kinds.registry import rules_of
from eventwatch.model.text import substance
from tests.dump import formats
from tests.dump.formats import FORMATS, Snapshot, write
from tests.dump.samples import catalog
from tests.explain.test_scenes import flags_of_explain
from tests.support import matching, scenes
from tests.support.daemon import eventwatch

QUICK = {"cassandra-error-only-in-log", "mtc-pvc-quota", "forklift-conversion-error-in-log"}
NAMES = [name for folder in ("", "causes", "quiet", "stuck") for name in scenes.names(folder)]
# It has all the Namespaces, a list for each kind in each of them, even an empty one, and the logs of both runs.
COMPLETE = formats.support_bundle_kit
_MOST_ROUNDS = 4
"""One for the objects, one for a namespace that only those reveal, one for logs, and the answer."""
_SETTINGS = {field.name for field in dataclasses.fields(Settings)}


class Kubectl:
    def __init__(self, plane):
        self._command = [plane.kubectl, f"--kubeconfig={plane.kubeconfig}", f"--cache-dir={plane.folder / 'cache'}"]
        self._answers = {}

    def __call__(self, *words):
        if words not in self._answers:
            result = subprocess.run([*self._command, *words], capture_output=True, text=True, timeout=60)
            not_installed = "doesn't have a resource type" in result.stderr
            assert result.returncode == 0 or words[0] == "logs" or not_installed, result.stderr
            self._answers[words] = result.stdout
        return self._answers[words]


def findings_in(answer):
    """By id, with all that does not depend on the moment of asking."""
    findings = [finding for operation in answer["operations"] for finding in operation["findings"]]
    keys = ("ownerName", "objectKind", "objectName", "eventReason", "findingState", "phase", "rootCause", "causeId")
    return {
        each["findingId"]: {key: each.get(key) for key in keys} | {"message": substance(each["eventMessage"])}
        for each in findings
    }


def logs_of(stage, objects):
    logs = {}
    for pod in (obj for obj in objects if obj["kind"] == "Pod"):
        for container in (*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]):
            for previous in (False, True):
                query = {"container": container["name"], "previous": str(previous).lower()}
                try:
                    text = stage.api.request("GET", f"{stage.api.path(pod)}/log", **query) or ""
                except ApiError:
                    text = ""
                logs[pod["metadata"]["namespace"], pod["metadata"]["name"], container["name"], previous] = text
    return logs


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.heavy) for name in NAMES]
)
def test_files_give_the_findings_of_the_live_cluster(name, stage, tmp_path):
    scene = scenes.load(name)
    first, flags, kubectl = scene["acts"][0], flags_of_explain(scene), Kubectl(stage.plane)
    stage.act(first)
    kinds = {kind: rules_of(kind).namespaced for kind in sorted(catalog().kinds) if stage.api.serves(*kind)}
    everything = kubectl("get", ",".join(map(resource, kinds)), "-A", "-o", "yaml")
    objects = yaml.load(everything, yaml.CSafeLoader)["items"]
    snapshot = Snapshot(kinds, objects, logs_of(stage, objects))

    live = eventwatch(
        "explain", "-A", "-o", "json", "--read-logs", *flags, env={"KUBECONFIG": str(stage.plane.kubeconfig)}
    )
    answer = json.loads(live.stdout)
    expected = findings_in(answer)
    assert expected or first.get("silent") or not list(matching.awaited(first)), "the scene's findings are not there"
    lines = [finding for operation in answer["operations"] for finding in operation["findings"]]
    now = max((line["ts"] / 1000 for line in lines), default=time.time())
    timing = {key: value for key, value in scenes.options(scene).items() if key in _SETTINGS}
    settings = Settings(catalog(), **timing | {"read_logs": True, "logs_optional": True})

    def offline(*paths):
        found = survey_files(Question(), read([str(path) for path in paths], now, settings.catalog), settings)
        # Agreement on no findings shows nothing unless an owner was looked at.
        assert found.explanations or found.at_rest
        return json.loads(document(found))

    sent = {"kubectl": write({"all.yaml": everything}, tmp_path / "kubectl")}
    for layout, form in FORMATS.items():
        if name.rpartition("/")[2].startswith(formats.ONLY_FOR.get(layout, "")):
            sent[layout] = write(layout(snapshot), tmp_path / layout.__name__, form)
    for layout, path in sent.items():
        more = tmp_path / f"{path.name}-more"
        more.mkdir()
        for round_ in range(_MOST_ROUNDS):
            got = offline(path, more)
            lines = (line for reason in got["unseen"] for line in reason.splitlines())
            commands = [line for line in lines if line.startswith("kubectl ") and "@" not in line]
            if not commands:
                break
            assert layout is not COMPLETE, got["unseen"]
            # A vaguer finding may rightly stand in for what a log gives, or for the cause of a failure.
            for_logs = [command for command in commands if command.startswith("kubectl logs")]
            alarms = {id_ for id_, finding in findings_in(got).items() if finding["findingState"] != "failed"}
            assert for_logs or alarms <= expected.keys(), f"{path.name}, round {round_}: a false alarm"
            for command in commands:
                _, *words, _, target = shlex.split(command)
                (more / target).write_text(kubectl(*words))
        assert not commands, f"{path.name}: the commands do not bring what is lacking"
        assert findings_in(got) == expected, path.name
        assert states_in(got) == states_in(answer), path.name


def states_in(answer):
    return {(each["ownerKind"], each["ownerName"]): each["state"] for each in answer["operations"]}

"""The cases in tests/questions, and a World's cluster as a file to ask about with `--from`.

A case is a cluster at one moment, NOW. Its `objects` and `events` are as in a scene, and are months old unless they
say otherwise. `logs` has a text for each `namespace/pod/container`. In place of these three, `files` has a
dump, as the text for each path. Each entry of `ask` has

    run:          a command
    exit:         the exit codes that are right
    says, never:  regular expressions that its output must, and must not, match
    causes:       the right lengths of `causes[]` with `-o json`

The cases are written from the operators' sources, and their answers are model-labelled.
"""

import json
from datetime import UTC, datetime
from pathlib import Path

import yaml

from eventwatch.model.times import format_time
from tests.support import acts
from tests.support.world import World

FOLDER = Path(__file__).parents[1] / "questions"
NAMES = sorted(path.relative_to(FOLDER).with_suffix("").as_posix() for path in FOLDER.rglob("*.yaml"))
NOW = datetime(2026, 3, 4, 12, tzinfo=UTC).timestamp()
_OLD = {"metadata": {"creationTimestamp": "$ago(9000000)"}}


def load(name):
    return yaml.load((FOLDER / f"{name}.yaml").read_text(), yaml.CSafeLoader)


def staged(case, world_type=World):
    """A World with the case's cluster, in which eventwatch has yet to start."""
    world = world_type(read_logs=True)
    world.now = NOW
    logs = {path.rpartition("/")[0]: text for path, text in case.get("logs", {}).items()}
    objects = [acts.merge_patch(_OLD, entry) for entry in case["objects"]]
    world.stage({"objects": objects, "events": case.get("events", []), "logs": logs})
    return world


def write(case, path):
    """What `--from` is to read."""
    for name, text in case.get("files", {}).items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)
    return path if "files" in case else write_recording(staged(case), path)


def write_recording(world, path, *, without="", in_other_version=""):
    """Of the cluster as it is now. The kind `without` ("log" too) could not be read; the other is served as v9."""

    def served(manifest):
        group = manifest["apiVersion"].rpartition("/")[0]
        return manifest | {"apiVersion": f"{group}/v9"} if manifest["kind"] == in_other_version else manifest

    objects = [*world.staged.values(), *world.events.values()]
    kinds = {*world.settings.catalog.kinds, ("v1", "Event"), *((each["apiVersion"], each["kind"]) for each in objects)}
    kinds = [served({"apiVersion": version, "kind": kind}) for version, kind in sorted(kinds)]
    withheld = (without, f"Pod/{without}")
    covers = [each for each in (*kinds, {"apiVersion": "v1", "kind": "Pod/log"}) if each["kind"] not in withheld]
    lines = [{"type": "START", "recording": 1, "kinds": kinds} | ({"covers": covers} if without else {})]
    lines += [{"type": "ADDED", "object": served(each)} for each in objects if each["kind"] != without]
    for name, text in world.logs.items() if without != "log" else ():
        namespace, pod = name.split("/")
        stamped = "".join(f"{format_time(world.now - 60)} {line}\n" for line in text.splitlines())
        spec = world.staged.get(f"Pod/{name}", {}).get("spec", {})
        where = {"namespace": namespace, "pod": pod}
        lines += [{"type": "LOG", "container": c["name"], "text": stamped} | where for c in spec.get("containers", ())]
    time = {"time": format_time(world.now, "milliseconds")}
    path.write_text("".join(json.dumps(time | line) + "\n" for line in [*lines, {"type": "END"}]))
    return path

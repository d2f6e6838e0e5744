"""The schema that every other test holds lines to must itself refuse what would hurt a log store."""

import json

import pytest

from eventwatch.demo.api import Json
from tests.deploy import tools
from tests.support.acts import merge_patch
from tests.support.daemon import parse_line

COMMON = {"level": "warn", "ts": 1617296522250, "time": "2021-04-01T17:02:02.250Z", "logger": "job|3f9c2", "msg": "m"}
OWNER = {"ownerKind": "Job", "ownerNamespace": "shop", "ownerName": "copy", "phase": "Running", "waitingSeconds": 5}
FINDING = {"findingId": "8c1e0b7a52d94f06", "findingState": "open", "eventReason": "FailedMount", "eventMessage": "no"}
POD = {"objectCluster": "host", "objectKind": "Pod", "objectNamespace": "shop", "objectName": "p", "pod": "shop/p"}
OPEN = COMMON | OWNER | FINDING | POD | {"schemaVersion": 1, "evidenceType": "event", "eventType": "Warning"}
BLIND = COMMON | FINDING | {"schemaVersion": 1, "evidenceType": "blind", "objectCluster": "host"}
PROGRESS = COMMON | OWNER | {"schemaVersion": 1, "level": "info"}
RESOLVED = OPEN | {"level": "info", "findingState": "resolved", "resolution": "recovered"}


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        (OPEN, {"ts": 1617296522.25}),
        (OPEN, {"time": "2021-04-01T17:02:02Z"}),
        (OPEN, {"eventFirstTimestamp": "2021-04-01 15:24:57+00:00"}),
        (OPEN, {"eventCount": "n/a"}),
        (OPEN, {"eventMessage": ""}),
        (OPEN | {"rootCause": False}, {"rootCause": "false"}),
        (OPEN | {"progressPercent": 0}, {"progressPercent": 12.5}),
        (OPEN | {"progressPercent": 100}, {"progressPercent": 101}),
        (PROGRESS, {"rootCause": True}),
        (OPEN, {"waitingSeconds": -1}),
        (OPEN, {"pod": None}),
        (OPEN, {"ownerName": None}),
        (OPEN, {"level": "info"}),
        (OPEN, {"resolution": "recovered"}),
        (OPEN, {"evidenceType": "status"}),
        (OPEN, {"findingState": "failed"}),
        (OPEN | {"dvm": "move"}, {"dvm": 7}),
        (OPEN, {"pod.name": "p"}),
        (OPEN, {"service": "web"}),
        (RESOLVED, {"resolution": None}),
        (BLIND, {"ownerName": "copy"}),
        (BLIND, {"objectCluster": None}),
        (PROGRESS, {"findingId": "8c1e0b7a52d94f06"}),
        (PROGRESS, {"phase": None}),
    ],
)
def test_one_fault_spoils_a_good_line(line: Json, fault: Json) -> None:
    parse_line(json.dumps(line).encode())
    with pytest.raises(AssertionError, match="against the line schema"):
        parse_line(json.dumps(merge_patch(line, fault)).encode())


def test_the_index_template_types_every_key_as_the_schema_does() -> None:
    mapped = json.loads((tools.DEPLOY / "logs" / "index-template.json").read_text())["template"]["mappings"]
    for key, rule in json.loads((tools.DEPLOY / "line.schema.json").read_text())["properties"].items():
        if "timestamp" in rule.get("$ref", ""):
            expected = ["date"]
        elif "const" in rule or rule.get("type") == "integer":
            expected = ["long"]
        else:
            expected = ["boolean"] if rule.get("type") == "boolean" else ["keyword", "text"]
        assert mapped["properties"][key]["type"] in expected, key

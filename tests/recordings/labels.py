"""Reads what a recording's NAME.yaml says that eventwatch must print, and judges lines by it. See README.md."""

import zlib
from collections import defaultdict
from pathlib import Path

import pytest
import yaml

from tests.support import matching
from tests.support.matching import Json

FOLDER = Path(__file__).parent
NAMES = sorted(path.relative_to(FOLDER).with_suffix("").as_posix() for path in FOLDER.rglob("*.yaml"))
SAMPLE = [name for name in NAMES if zlib.crc32(name.encode()) % 3 == 0]
"""A third of them, for the tests that replay each several times. Adding a recording displaces none."""
EXAMPLES = FOLDER.parents[1] / "examples"
_SHIPPED = {"node/job-crash-loop": EXAMPLES / "job-crash-loop.jsonl.gz"}
_SHOWN = ("time", "findingState", "rootCause", "objectKind", "eventReason", "eventMessage")


def load(name: str) -> Json:
    return yaml.safe_load((FOLDER / f"{name}.yaml").read_text())


def recording(name: str) -> Path:
    return _SHIPPED.get(name, FOLDER / f"{name}.jsonl.gz")


def flags(label: Json) -> list[str]:
    """With --progress, so that a healthy run can be told from one in which eventwatch saw nothing."""
    return ["--read-logs", "--progress", *label.get("args", ())]


def sampled(names: list[str]) -> list[object]:
    """As test parameters: `make test` takes those in the sample, and `make recording-test` the rest."""
    return [name if name in SAMPLE else pytest.param(name, marks=pytest.mark.heavy) for name in names]


def check(label: Json, lines: list[Json]) -> None:
    """Fails, with all that is wrong and what was printed, unless the label holds for the lines of a whole run."""
    findings = [line for line in lines if "findingState" in line]
    problems = [*matching.judge(label, findings), *_surplus_causes(label, findings)]
    if findings and "by" in label and findings[0]["time"] > label["by"]:
        problems.append(f"the first finding came after {label['by']}")
    if not lines and not label.get("idle"):
        problems.append("printed nothing, not even a change of phase")
    if problems:
        printed = (" | ".join(str(line.get(key, "")) for key in _SHOWN) for line in findings)
        raise AssertionError("\n".join([label["title"], *problems, f"Printed ({', '.join(_SHOWN)}):", *printed]))


def _surplus_causes(label: Json, findings: list[Json]) -> list[str]:
    causes = defaultdict(set)
    for line in findings:
        if line.get("rootCause") and "ownerName" in line:
            causes[f"{line['ownerKind']}/{line['ownerName']}"].add(line["findingId"])
    return [
        f"{owner} has {len(ids)} root causes"
        for owner, ids in causes.items()
        if len(ids) > label.get("causes", len(ids))
    ]

"""Replays every real run in this folder, and prints how many eventwatch judges rightly: `make score`."""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.recordings import labels
from tests.recordings.replaying import replay
from tests.support import matching
from tests.support.matching import Json

QUESTIONS = {
    "first": "Faults whose first line has the true cause",
    "silent": "Healthy runs that stay silent",
    "other": "Runs whose label names no first line, and holds",
}


def question(label: Json) -> str:
    return next((key for key in ("first", "silent") if label.get(key)), "other")


def is_right(label: Json, lines: list[Json]) -> bool:
    """A run in which eventwatch saw no operation at all is wrong, unless its label says that none runs."""
    key = question(label)
    findings = [line for line in lines if "findingState" in line]
    return bool(lines or label.get("idle")) and not matching.judge(
        label if key == "other" else {key: label[key]}, findings
    )


def judge(name: str) -> tuple[str, bool]:
    label = labels.load(name)
    return question(label), is_right(label, replay(labels.recording(name), labels.flags(label)))


def main() -> int:
    with ProcessPoolExecutor(2) as pool:
        results = dict(zip(labels.NAMES, pool.map(judge, labels.NAMES), strict=True))
    counts = Counter(results.values())
    for key, words in QUESTIONS.items():
        print(f"{words}: {counts[key, True]} of {counts[key, True] + counts[key, False]}")
    wrong = [name for name, (_, right) in results.items() if not right]
    for name in wrong:
        print(f"Wrong: {name}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())

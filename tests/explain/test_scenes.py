"""explain must tell of each scene's opening what the daemon does. Most of them run under `-m heavy`."""

import json

import pytest

from tests.support import matching, scenes

QUICK = {"cassandra-error-only-in-log", "mtc-healthy", "volsync-healthy", "volsync-restic-repository-locked"}


def flags_of_explain(scene: dict) -> list[str]:
    words = iter(map(str, scene.get("args", ())))
    kept = []
    for word in words:
        if word in ("--format", "--remind-every", "--report"):
            next(words)
        elif word != "--progress":
            kept.append(word)
    return kept


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.heavy) for name in scenes.NAMES]
)
def test_it_agrees_with_the_daemon(name, stage, explain, run_daemon):
    scene = scenes.load(name)
    first, flags = scene["acts"][0], flags_of_explain(scene)
    stage.act(first)
    daemon = run_daemon(*flags)
    for matcher in matching.awaited(first):
        daemon.wait_for(**matcher)
    printed = {line["findingId"] for line in daemon.lines() if line["evidenceType"] != "blind"}
    assert printed or first.get("silent"), "the opening must either bring a finding or ask for silence"

    result = explain("-A", "-o", "json", *flags)
    operations = json.loads(result.stdout)["operations"]
    findings = {finding["findingId"]: finding for operation in operations for finding in operation["findings"]}
    if not operations:
        # -A leaves out idle owners, so they are asked about by name: silence about nothing would show nothing.
        idle = [each for each in first["objects"] if each["kind"].startswith("Replication")]
        assert idle
        for owner in idle:
            name, namespace = owner["metadata"]["name"], owner["metadata"]["namespace"]
            drawn = explain(f"{owner['kind']}/{name}", "-n", namespace, *flags)
            assert (drawn.returncode, name in drawn.stdout) == (0, True)
    assert printed <= findings.keys()
    assert matching.judge({key: first.get(key, ()) for key in ("forbid", "silent")}, list(findings.values())) == []
    assert result.returncode == bool(findings)
    for operation in operations:
        target = [f"{operation['ownerKind']}/{operation['ownerName']}", "-n", operation["ownerNamespace"]]
        drawn = explain(*target, *flags, COLUMNS="80")
        assert drawn.returncode == bool(operation["findings"])
        assert all(finding["eventReason"] in drawn.stdout for finding in operation["findings"])
        assert max(map(len, drawn.stdout.splitlines())) <= 80

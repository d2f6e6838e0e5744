"""The commands of examples/README.md, as they stand there, with no cluster."""

import re
from pathlib import Path

import pytest

from tests.support.daemon import eventwatch

ROOT = Path(__file__).parents[2]
EXPLAIN, REPLAY = re.findall(r"^eventwatch (.*)", (ROOT / "examples" / "README.md").read_text(), re.MULTILINE)


@pytest.mark.parametrize(("command", "code"), [(EXPLAIN, 1), (REPLAY, 0)], ids=["explain", "replay"])
def test_the_cause_comes_first_and_nothing_is_missing(command, code, monkeypatch):
    monkeypatch.chdir(ROOT)
    result = eventwatch(*command.split())
    assert (result.returncode, result.stderr) == (code, "")
    cause = r"ErrorInLog on Pod crm/contacts-migrate-\w+\s+ERROR: column region_id does not exist"
    assert re.search(f"(?s){cause}.*ContainerFailed.*Back-off", result.stdout)
    assert "could be checked" not in result.stdout

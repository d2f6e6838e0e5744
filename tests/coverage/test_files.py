"""Real runs of Velero, and files that lack something."""

import json
from pathlib import Path

import pytest

from eventwatch.coverage.ask import ask_files
from eventwatch.diagnosis.settings import Settings
from eventwatch.explain.files import read
from eventwatch.model.times import parse_time
from tests.support.world import catalog

RECORDINGS = Path(__file__).parents[1] / "recordings" / "velero"


def report_of(path, at=None):
    return ask_files(None, read([str(path)], parse_time(at), catalog()), Settings(catalog()))


@pytest.mark.parametrize(
    ("name", "at", "state"),
    [
        ("healthy-fs-backup", "2026-12-31T09:35:00Z", "pending"),
        ("healthy-fs-backup", "2026-12-31T09:35:12Z", "ok"),
        ("healthy-fs-backup", None, "unprotected"),  # The claim has been deleted and restored since.
        ("mover-no-agent-mended", None, "ok"),
        ("server-pod-deleted", None, "failing"),
    ],
)
def test_a_real_run(name, at, state):
    rows = report_of(RECORDINGS / f"velero-{name}.jsonl.gz", at).rows
    assert [row.state for row in rows if row.claim.name == "db-data"] == [state]


def test_all_that_a_dump_lacks_is_asked_for_at_once(tmp_path):
    metadata = {"name": "once", "namespace": "velero", "creationTimestamp": "2026-01-01T00:00:00Z"}
    (tmp_path / "a.json").write_text(json.dumps({"apiVersion": "velero.io/v1", "kind": "Backup", "metadata": metadata}))
    report = report_of(tmp_path)
    assert report.exit_code() == 2
    for resource in ("persistentvolumeclaims", "pods -A", "persistentvolumes", "schedules", "datauploads"):
        assert resource in report.unseen[0]

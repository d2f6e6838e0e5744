import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from rich.cells import cell_len
from rich.text import Text

from eventwatch.diagnosis.ledger import Change
from eventwatch.model.text import CUT
from eventwatch.report.lines import Printer, encode, line_of
from tests.support import scenes
from tests.support.builders.jobs import event, stuck
from tests.support.daemon import parse_line
from tests.support.world import World


def printed(diagnosis, format_, state="open", resolution=None, colour=False):
    output = []
    printer = Printer(output.append, format_, progress=False, colour=colour)
    printer(Change(diagnosis.operation))
    for finding in diagnosis.findings:
        printer(Change(diagnosis.operation, finding, state, resolution))
    return output


def of_scene(name, owner):
    world = World()
    world.act(scenes.load(name)["acts"][0])
    return world.diagnosis(owner)


def of_events(*events):
    return stuck(*events)[0].diagnosis("copy")


@pytest.fixture
def new_york(monkeypatch):
    monkeypatch.setenv("TZ", "EST5EDT")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def keys(state="open", operation=None, place=None, **finding):
    diagnosis = of_events(event())
    found = replace(diagnosis.findings[0], place=replace(diagnosis.findings[0].place, **place or {}), **finding)
    return parse_line(encode(line_of(Change(replace(diagnosis.operation, **operation or {}), found, state), 2e9)))


def test_a_line_says_whether_it_is_a_cause_and_which():
    cause, symptom = keys(cause_id=""), keys(root_cause=False, cause_id="0123456789abcdef")
    assert (cause["rootCause"], cause["causeId"]) == (True, cause["findingId"])
    assert (symptom["rootCause"], symptom["causeId"]) == (False, "0123456789abcdef")


def test_a_line_has_the_parent_the_details_and_a_progress_of_zero():
    parent = of_events(event()).operation.owner
    line = keys(operation={"parent": parent, "progress_percent": 0}, place={"details": (("nodeName", "node-7"),)})
    assert (
        line.items() >= {"parentKind": "Job", "parentName": "copy", "progressPercent": 0, "nodeName": "node-7"}.items()
    )


def test_only_a_failed_line_has_the_outcome():
    assert keys("failed", {"outcome": "partial"})["outcome"] == "partial"
    assert "outcome" not in keys("open", {"outcome": "partial"})


@pytest.mark.parametrize("name", ["vm", "nodeName", "outcome", "causeId", "parentName"])
@pytest.mark.parametrize("state", ["open", "failed"])
def test_a_tag_keeps_a_name_that_the_line_has_taken_since(name, state):
    line = keys(state, {"tags": {name: "mine"}}, {"details": (("vm", "web"), ("nodeName", "node-7"))})
    assert line[name] == "mine"


def test_mtc_format_gives_mig_controllers_two_lines_key_for_key(new_york):
    diagnosis = of_scene("mtc-rsync-transfer-pod", "mssql-stage-k4v9q")
    lines = [json.loads(raw) for raw in printed(diagnosis, "mtc")]
    pod = "mssql-persistent/directvolumemigration-rsync-transfer"
    attach = (
        '(combined from similar events): AttachVolume.Attach failed for volume "pvc-7b2e41c6" : '
        "InvalidVolume.NotFound: "
        "The volume 'vol-0f462fe4046adad48' does not exist. status code: 400, request id: "
        "c47a19be-5d02-4e63-8f91-3b6e0a7d52c8"
    )
    mount = (
        "Unable to attach or mount volumes: unmounted volumes=[mssql-pvc], unattached volumes=[mssql-pvc]: "
        "timed out waiting for the condition"
    )
    events = [("FailedAttachVolume", attach, "02:45:00"), ("FailedMount", mount, "02:42:05")]
    assert [list(line.items()) for line in lines] == [
        [
            ("level", "info"),
            ("ts", line["ts"]),
            ("logger", f"directvolume|{diagnosis.operation.uid[:5]}"),
            ("msg", "Found abnormal event for Rsync transfer Pod on destination cluster"),
            ("dvm", "mssql-stage-k4v9q"),
            ("migMigration", "mssql-stage"),
            ("phase", "WaitForRsyncTransferPodsRunning"),
            ("pod", pod),
            ("Pod", pod),
            ("eventType", "Warning"),
            ("eventReason", reason),
            ("eventMessage", message),
            ("eventFirstTimestamp", f"2027-01-15 {first} -0500 EST"),
        ]
        for line, (reason, message, first) in zip(lines, events, strict=True)
    ]
    assert all(isinstance(line["ts"], int) and line["ts"] > 1e12 for line in lines)


def test_mtc_format_names_the_resource_by_its_kind_and_has_dvm_only_on_a_dvms_lines():
    (line,) = map(json.loads, printed(of_scene("mtc-hook-job", "orders-final-2"), "mtc"))
    assert line["job"] == line["Job"] == "orders/orders-prebackup-n6t3v"
    assert line["logger"].startswith("migration|")
    assert "dvm" not in line


def test_mtc_format_has_only_warning_events_and_no_resolved_lines():
    assert printed(of_scene("mtc-rsync-route", "wiki-stage-p5h8x"), "mtc") == []
    assert printed(of_scene("mtc-hook-job", "orders-final-2"), "mtc", "resolved", "recovered") == []


def test_mtc_format_prints_other_owners_as_json():
    (raw,) = printed(of_events(event()), "mtc")
    assert parse_line(raw)["ownerKind"] == "Job"


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(st.text(min_size=1), st.text(), st.sampled_from([1, 300, 40_000]))
def test_any_text_gives_one_valid_line_within_the_limit(message, reason, times):
    diagnosis = of_events(event(reason, "earlier " + message * times, first=5, last=5), event(reason, message * times))
    for raw in printed(diagnosis, "json"):
        assert len(raw) <= 8000
        assert len(raw.decode().splitlines()) == 1
        assert parse_line(raw)["eventMessage"]


@pytest.mark.parametrize("filler", ["x", "\x01", "\U0001f4a5"])
def test_a_long_message_is_cut_in_the_middle_and_marked(filler):
    (raw,) = printed(of_events(event(message="what failed " + filler * 2**20 + " and why")), "json")
    message = parse_line(raw)["eventMessage"]
    assert (message[:11], message[-7:], CUT in message) == ("what failed", "and why", True)


def test_the_console_format_reads_as_text_and_lets_no_escape_code_through(monkeypatch):
    monkeypatch.setenv("COLUMNS", "0")
    (raw,) = printed(of_events(event(message="denied\x1b[2J\r\n12:00:00 RESOLVED all", count=3)), "console")
    head, *details = raw.decode().splitlines()
    assert "OPEN     Job shop/copy in Running for " in head
    assert details == [
        "    FailedMount x3 on Pod shop/copy-a",
        "    denied\\x1b[2J\\r",
        "    12:00:00 RESOLVED all",
    ]


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("width", [40, 61, 80])
def test_the_console_format_wraps_between_words(monkeypatch, width, colour):
    monkeypatch.setenv("COLUMNS", str(width))
    message = "could not attach the read-write volume 磁盘磁盘 to node-7 " * 9 + "/long" * 30
    (raw,) = printed(of_events(event(message=message)), "console", colour=colour)
    head, *rows = Text.from_ansi(raw.decode()).plain.splitlines()
    assert " ".join(rows).split()[-len(message.split()) :] == message.split()
    assert all(cell_len(row) <= width for row in [head, *rows[:-1]])
    assert all(row.startswith("    ") for row in rows)


def test_the_console_format_shows_the_date_the_progress_and_a_symptom(new_york, monkeypatch):
    monkeypatch.setenv("COLUMNS", "0")
    diagnosis, output = of_events(event()), []
    printer = Printer(output.append, "console", progress=False, colour=False, clock=lambda: 1_800_000_000)
    operation, finding = replace(diagnosis.operation, progress_percent=0), diagnosis.findings[0]
    printer(Change(operation, replace(finding, root_cause=False), "open"))
    printer(Change(operation, replace(finding, root_cause=True), "open"))
    (head, symptom, _), (_, cause, _) = (raw.decode().splitlines() for raw in output)
    assert (head[:24], head[-9:]) == ("2027-01-15 03:00:00 OPEN", ", 0% done")
    assert symptom == f"{cause} (symptom)"


def test_the_cause_survives_the_lines_limit():
    cause = "open /repository/.shards: permission denied"
    message, earlier = (f"{word}: " + "ошибка шага: " * 900 + cause for word in ("backup", "an earlier backup"))
    (raw,) = printed(of_events(event(message=earlier, first=5, last=5), event(message=message)), "json")
    line = parse_line(raw)
    assert len(raw) <= 8000
    assert line["eventMessage"].endswith(cause)
    assert line["eventEarlierMessage"].endswith(cause)

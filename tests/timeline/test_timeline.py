"""A timeline from a dump, from a recording and from the daemon's lines, in each of its forms."""

import csv
import functools
import gzip
import io
import json
from html.parser import HTMLParser

import pytest
from rich.cells import cell_len

from eventwatch.diagnosis.settings import Settings
from eventwatch.explain.answer import Question
from eventwatch.model.errors import UserError
from eventwatch.model.objects import Kind
from eventwatch.model.times import format_time
from eventwatch.timeline import terminal
from eventwatch.timeline.assemble import finish
from eventwatch.timeline.build import build
from eventwatch.timeline.document import document
from eventwatch.timeline.exports import read_lines
from eventwatch.timeline.model import Mark, OwnerName, Row, Timeline
from eventwatch.timeline.page import page
from tests.dump.samples import catalog, stored, stuck_job
from tests.support.daemon import eventwatch
from tests.timeline.waves import FAILURE, START, wave


def timeline(target, namespaces=None, **sources):
    settings = Settings(catalog(), read_logs=True, logs_optional=True)
    sources = {key: [str(value)] if key != "at" else value for key, value in sources.items()}
    return build(Question(*target.split("/"), namespaces), settings, **sources)


def of_wave(folder, size, name="app"):
    objects, now = wave(size, name)
    (folder / "wave.json").write_text(json.dumps(objects))
    return timeline("plan/wave", paths=folder, at=now)


def test_a_wave_has_a_bar_for_each_vm_with_its_steps_and_findings(tmp_path):
    found = json.loads(document(of_wave(tmp_path, 40)))
    assert found["tally"] == {"total": 40, "done": 18, "failed": 2, "stuck": 1, "running": 9, "queued": 10}
    first = found["parts"][0]
    assert (first["name"], first["startTime"], first["endTime"]) == ("app-00", *map(format_time, (START, START + 1710)))
    steps = [(step["name"], step["seconds"]) for step in first["steps"]]
    assert steps == [("Initialize", 90), ("DiskTransfer", 1200), ("ImageConversion", 420)]
    ends = {part["name"]: part.get("endTime") for part in found["parts"]}
    assert [(f["part"], f["eventReason"], f["findingState"], f["startTime"]) for f in found["findings"]] == [
        ("app-05", "VMMigrationFailed", "failed", ends["app-05"]),
        ("app-18", "VMMigrationFailed", "failed", ends["app-18"]),
        ("app-21", "Stalled", "open", format_time(START + 6020)),
    ]
    assert "only the findings that stand now" in found["notKnown"][0]


@pytest.mark.parametrize("width", [60, 80, 200])
@pytest.mark.parametrize("size", [40, 1000])
def test_the_text_fits_the_screen_and_keeps_what_is_in_trouble(size, width, tmp_path):
    text = terminal.rendered(of_wave(tmp_path, size), width=width)
    rows = [row for row in text.splitlines() if "kubectl " not in row]
    assert max(map(cell_len, rows)) <= width and len(rows) < 110
    (stuck,) = (row for row in rows if row.startswith("  app-21 "))
    assert "!" in stuck and " ".join(text.split()).count(FAILURE) == 1
    assert ("and 950 more" in text) == (size == 1000)


def test_a_bar_lies_where_its_times_are(tmp_path):
    found = of_wave(tmp_path, 40)
    rows = {row.split()[0]: row for row in terminal.rendered(found, width=120).splitlines() if row.strip()}
    left, right = rows["wave-1"].index("━"), rows["wave-1"].rindex("━") + 1
    share = (rows["app-21"].index("!") - left) / (right - left)
    assert share == pytest.approx(6020 / (found.now - START), abs=1 / (right - left))


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.names, self.attributes, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.names.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


def test_text_from_the_cluster_stays_text(tmp_path):
    name = "\"'><script src=//x.test></script>[red]\x1b[2Jé"
    found = of_wave(tmp_path, 40, name)
    hostile, plain = Tags(page(found)), Tags(page(of_wave(tmp_path, 40)))
    assert (hostile.names, len(hostile.attributes)) == (plain.names, len(plain.attributes))
    assert name.replace("\x1b", "\\x1b") + "-05" in hostile.text
    assert "\x1b" not in page(found) + document(found) + terminal.rendered(found, width=400)
    assert "[red]" in terminal.rendered(found, width=400)


def test_the_page_has_every_part_and_loads_nothing(tmp_path):
    text = page(of_wave(tmp_path, 1000))
    tags = Tags(text)
    assert sum(key == "class" and "row part" in value for key, value in tags.attributes) == 1000
    links = {value for key, value in tags.attributes if key in ("href", "src")}
    assert links == {f"#{value}" for key, value in tags.attributes if key == "id" and "finding" in value} != set()
    assert not tags.names & {"script", "link", "img"} and "url(" not in text and "@import" not in text


def _recording(folder, *, deleted=False):
    """A Job's pod cannot mount its volume from the 10th second, starts at the 300th and has ended at the 400th."""

    def at(seconds):
        return format_time(START + seconds)

    job, pod, event = stuck_job()
    event |= {"firstTimestamp": at(10), "lastTimestamp": at(10), "count": 1}
    ready = {"conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": at(300)}]}
    running = {"name": "main", "ready": True, "state": {"running": {"startedAt": at(300)}}}
    ended = {"name": "main", "state": {"terminated": {"exitCode": 0, "startedAt": at(300), "finishedAt": at(400)}}}
    complete = {"type": "Complete", "status": "True", "lastTransitionTime": at(401)}
    done = job | {"status": {"startTime": at(0), "completionTime": at(401), "succeeded": 1, "conditions": [complete]}}
    changes = [
        (0, "ADDED", job),
        (0, "ADDED", pod),
        (10, "ADDED", event),
        (60, "MODIFIED", event | {"lastTimestamp": at(60), "count": 7}),
        (130, "MODIFIED", event | {"lastTimestamp": at(130), "count": 9}),
        (300, "MODIFIED", pod | {"status": {"phase": "Running", "containerStatuses": [running], **ready}}),
        (400, "MODIFIED", pod | {"status": {"phase": "Succeeded", "containerStatuses": [ended]}}),
        (401, "MODIFIED", done),
        *[(500, "DELETED", done)] * deleted,
    ]
    kinds = [{"apiVersion": version, "kind": kind} for version, kind in catalog().kinds]
    lines = [{"time": at(0), "type": "START", "recording": 1, "kinds": kinds}]
    lines += [{"time": at(time), "type": type_, "object": obj} for time, type_, obj in changes]
    path = folder / "copy.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in [*lines, {"time": at(600), "type": "END"}]))
    (folder / "end.json").write_text(json.dumps(done))
    return path


def course(found):
    (mark,) = found.marks
    return mark.reason, mark.state, *(time and round(time - START) for time in (mark.since, mark.reported, mark.ended))


@pytest.mark.parametrize("deleted", [False, True])
def test_a_recording_shows_what_its_end_no_longer_does(deleted, tmp_path):
    found = timeline("job/copy", paths=_recording(tmp_path, deleted=deleted))
    assert (found.verdict, found.exit_code, found.limits) == ("deleted" if deleted else "succeeded", 0, [])
    assert course(found) == ("FailedMount", "resolved", 10, 70, 300)
    (pod,) = found.parts
    assert (found.marks[0].part, pod.state, found.whole.seconds) == ("copy-x", "done", 401)
    assert [(step.name, step.end - step.start) for step in pod.steps] == [("Pending", 300), ("Running", 100)]


def test_a_recording_is_played_no_further_than_the_given_time(tmp_path):
    found = timeline("job/copy", paths=_recording(tmp_path), at=START + 200)
    assert (found.verdict, found.exit_code, found.parts[0].state) == ("stuck", 1, "stuck")
    assert course(found) == ("FailedMount", "open", 10, 70, None)


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    """The daemon's lines for that Job, and the folder with the Job as it ended."""
    folder = tmp_path_factory.mktemp("lines")
    return eventwatch("replay", str(_recording(folder)), "--progress").stdout.splitlines(), folder


def _csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list({key: None for row in rows for key in row}), restval="-")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _each(form):
    return lambda lines: "".join(f"{form(line)}\n" for line in reversed(lines))


def _hits(key, form, lines):
    hits = [{"_index": "eventwatch-1", key: form(json.loads(line))} for line in lines]
    return json.dumps({"took": 1, "hits": {"total": {"value": len(hits)}, "hits": hits}}, indent=2)


LABELS = {"app": "eventwatch", "ownerName": "copy"}
EXPORTS = {
    "as printed": "\n".join,
    "twice, amid other text": lambda lines: "\n".join(["Starting {", '{"msg": "ready"}', *lines, *lines]),
    "kubectl logs --prefix": _each(lambda line: f"[pod/eventwatch-0/main] 2026-03-01T10:00:00.1Z {line}"),
    "logcli": _each(lambda line: f'2026-03-01T10:00:00Z {{app="eventwatch", level="warn"}} {line}'),
    "logcli jsonl": _each(lambda line: json.dumps({"labels": LABELS, "line": line, "timestamp": "2026"})),
    "loki api": lambda lines: json.dumps(
        {"data": {"result": [{"stream": LABELS, "values": [["1", x] for x in lines]}]}}
    ),
    "grafana json": lambda lines: json.dumps([{"line": line, "fields": json.loads(line)} for line in lines]),
    "grafana csv": lambda lines: _csv([{"Time": "2026-03-01 10:00:00", "Line": line} for line in lines]),
    "search": functools.partial(_hits, "_source", dict),
    "search fields": functools.partial(_hits, "fields", lambda line: {key: [line[key]] for key in line}),
    "search, unparsed": functools.partial(_hits, "_source", lambda line: {"log": json.dumps(line) + "\n"}),
    "elasticdump": _each(lambda line: json.dumps({"_id": "1", "_source": json.loads(line)})),
    "kibana csv": lambda lines: _csv([row | {"ts": f"{row['ts']:,}"} for row in map(json.loads, lines)]),
    "jq": lambda lines: "\n".join(json.dumps(json.loads(line), indent=2) for line in lines),
    "windows": lambda lines: "\r\n".join(lines).encode("utf-16"),
    "gzip": lambda lines: gzip.compress("\n".join(lines).encode("utf-8-sig")),
}


@pytest.mark.parametrize("form", EXPORTS)
def test_lines_read_the_same_however_they_were_exported(form, printed, tmp_path):
    data = EXPORTS[form](printed[0])
    (path := tmp_path / "export").write_bytes(data if isinstance(data, bytes) else data.encode())
    found = timeline("jobs/copy", lines=path)
    assert course(found) == ("FailedMount", "resolved", 10, 70, 300)
    assert (found.phases[0].name, round(found.phases[0].seconds)) == ("Running", 401)
    assert (len(read_lines([str(path)]).lines), read_lines([str(path)]).limits) == (len(printed[0]), [])
    assert (json.loads(document(found))["state"], found.exit_code) == ("unknown", 2), (
        "lines do not say that it has succeeded"
    )


def test_lines_add_the_past_to_the_objects(printed, tmp_path):
    lines, folder = printed
    (path := tmp_path / "lines").write_text("\n".join(line for line in lines if "findingId" in line))
    found = timeline("job/copy", paths=folder / "end.json", lines=path)
    assert (found.verdict, course(found)) == ("succeeded", ("FailedMount", "resolved", 10, 70, 300))
    assert "The lines begin at 2026-03-01T10:01:10Z" in found.limits[-2] and "--progress" in found.limits[-1]


def test_what_an_export_lacks_is_said(printed, tmp_path):
    hits = {"hits": {"total": {"value": 99}, "hits": [{"_source": json.loads(printed[0][0])}]}}
    (tmp_path / "hits.json").write_text(json.dumps(hits))
    (tmp_path / "torn.log").write_text(printed[0][1][:-20])
    limits = " ".join(read_lines([str(tmp_path)]).limits)
    assert "1 of the search's 99 hits" in limits and "1 of the lines could not be read" in limits


@pytest.mark.parametrize(
    ("target", "edit", "words"),
    [
        ("job/cop", str, "nothing of job/cop. They have: job/copy"),
        ("plan/wave", str, "Lines name a run and not its plan"),
        ("job/copy", lambda text: f"{text}\n{text.replace('shop', 'bar')}", "namespaces bar, shop: give -n"),
        ("job/copy", lambda _: "{" * 5000 + '{"a": ' * 5000, "no lines of eventwatch"),
    ],
)
def test_a_mistake_is_named(target, edit, words, printed, tmp_path):
    (path := tmp_path / "lines").write_text(edit("\n".join(printed[0])))
    with pytest.raises(UserError, match=words):
        timeline(target, lines=path)


def test_the_command_needs_no_cluster_for_lines(printed, tmp_path):
    (path := tmp_path / "lines").write_text("\n".join(printed[0][:2]))
    result = eventwatch("timeline", "job/copy", "--lines", str(path), "-o", "html", env={"KUBECONFIG": "/no/such/file"})
    assert (result.returncode, result.stderr) == (1, "")
    assert "Job shop/copy is stuck" in Tags(result.stdout).text


def test_a_backup_that_has_succeeded_still_shows_its_volumes(tmp_path):
    def ran(start, end):
        times = {"startTimestamp": format_time(START + start), "completionTimestamp": format_time(START + end)}
        return {"spec": {}, "status": {"phase": "Completed", **times}}

    backup, volume = (Kind("velero.io/v1", name) for name in ("Backup", "PodVolumeBackup"))
    labels = {"labels": {"velero.io/backup-uid": "uid-b"}}
    objects = [stored(backup, "b", **ran(0, 100)), stored(volume, "other", **ran(0, 5))]
    objects += [stored(volume, f"b-{n}", meta=labels, **ran(n, 3 * n)) for n in (10, 30)]
    (tmp_path / "objects.json").write_text(json.dumps(objects))
    found = timeline("backup/b", paths=tmp_path)
    assert (found.verdict, found.whole.seconds) == ("succeeded", 100)
    assert [(part.name, part.state, part.seconds) for part in found.parts] == [
        ("b-10", "done", 20),
        ("b-30", "done", 60),
    ]
    assert "Some parts may be lacking" in found.limits[0], "the files say nothing of DataUploads"


def test_a_finding_goes_to_the_pod_that_had_the_name_at_the_time():
    pods = [Row("db-0", "done", 100, 200), Row("db-0", "running", 300, 900), Row("db-0", "failed", 200, 300)]
    mark = Mark("1", "Unhealthy", "", "Pod db-0", "resolved", since=250, names=("db-0",))
    found = finish(
        Timeline(OwnerName("Task", "", "t"), "succeeded", 900, Row("t", "done", 100, 400), [], pods, marks=[mark])
    )
    assert [(part.name, part.end) for part in found.parts] == [("db-0", 200), ("db-0 (2)", 300), ("db-0 (3)", 400)]
    assert mark.part == "db-0 (2)"


def test_a_kind_with_no_profile_has_a_timeline_too(tmp_path):
    times = {"startTime": format_time(START), "completionTime": format_time(START + 50)}
    status = {"phase": "Failed", "error": "the bucket is full", **times}
    (tmp_path / "a.json").write_text(json.dumps(stored(Kind("example.com/v1", "Export"), "a", status=status)))
    found = timeline("export/a", paths=tmp_path)
    assert (found.verdict, found.whole.seconds) == ("failed", 50)
    assert "the bucket is full" in found.marks[0].message


def test_a_recording_dates_the_steps_of_parts_whose_operator_does_not(tmp_path):
    lines = [{"time": format_time(START), "type": "START", "recording": 1, "kinds": []}]
    for seconds, phase in ((0, "CreateDataVolumes"), (30, "CopyDisks"), (100, "Completed")):
        migration = wave(1)[0][1]
        vm = {"id": "vm-1", "name": "db", "phase": phase, "started": format_time(START)}
        migration["status"]["vms"] = [vm | ({"completed": format_time(START + 100)} if seconds == 100 else {})]
        lines.append({"time": format_time(START + seconds), "type": "MODIFIED", "object": migration})
    (path := tmp_path / "wave.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    (part,) = timeline("migration/wave-1", paths=path).parts
    assert [(s.name, round(s.end - s.start)) for s in part.steps] == [("CreateDataVolumes", 30), ("CopyDisks", 70)]

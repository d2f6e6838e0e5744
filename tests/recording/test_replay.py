"""A replay prints what a live run would have, the same each time, and is plain about files that it cannot read."""

import gc
import gzip
import io
import json
import subprocess
import tracemalloc
from pathlib import Path

import pytest

from eventwatch.diagnosis.settings import Settings
from eventwatch.kinds import registry
from eventwatch.kinds.rules import POD
from eventwatch.model.errors import UserError
from eventwatch.model.objects import LOCAL, Cluster, Ref
from eventwatch.model.view import LogQuery, Query, Unknown
from eventwatch.recording.format import MAX_LINE
from eventwatch.recording.player import Player, load
from eventwatch.recording.reader import RecordingReader, open_recording
from eventwatch.replay.replay import updates
from eventwatch.report.lines import line_of
from tests.recording import rig
from tests.recording.rig import T0, at, change, crashed, encode, end, job, logged, running, start
from tests.support.daemon import COMMAND, clean_environment, eventwatch
from tests.support.world import catalog

STORED = Path(__file__).with_name("format-1.jsonl")
CAUSE = "error: no space left on device"
CRASH = [start(), change(0, job()), change(0, running()), logged(9, CAUSE), change(10, crashed(10), "MODIFIED")]


def reader(lines):
    return RecordingReader(io.BytesIO(lines if isinstance(lines, bytes) else encode(lines)), "file")


def play(lines, **options):
    player = Player(lines if isinstance(lines, RecordingReader) else reader(lines))
    changes = (c for u in updates(player, Settings(catalog(), read_logs=True, **options)) for c in u.changes)
    return [line_of(each, player.now) for each in changes if each.finding]


def quoted(lines):
    return [line["eventMessage"] for line in lines if line["evidenceType"] == "log" and line["findingState"] == "open"]


def test_the_stored_recording_of_format_1_replays_whole():
    with open_recording(str(STORED)) as stored:
        lines = play(stored)
    assert not stored.cut_short
    assert quoted(lines) == ["rsync error: no space left on device"]
    assert ("stuck", "FailedMount") in {(line["ownerName"], line["eventReason"]) for line in lines}
    with open_recording(str(STORED)) as stored, load(stored).source.view(lambda: None) as view:
        assert [pod.metadata.name for pod in view.find(Query(Cluster("east"), POD, "target"))] == ["transfer"]
        assert view.find(Query(Cluster("east"), POD, "other")) is Unknown.UNREADABLE
        assert view.find(Query(LOCAL, POD, "later")) == []


def test_lines_have_the_recordings_times_and_timers_run_until_its_end():
    opened = play([*CRASH, end(20)])[0]
    assert opened["time"] == at(10.02)
    reminders = [line for line in play([*CRASH, end(250)], remind_every=100) if line["findingState"] == "ongoing"]
    assert sorted({(line["ts"] // 1000 - T0) // 10 for line in reminders}) == [11, 21]


def test_changes_that_come_in_a_burst_make_one_diagnosis():
    def diagnoses(gap):
        burst = [change(5 + n * gap, running(restartCount=n + 1), "MODIFIED") for n in range(3)]
        player = Player(reader([*CRASH[:3], *burst, end(6)]))
        return sum(player.now > T0 + 5 for _ in updates(player, Settings(catalog())))

    assert (diagnoses(0.005), diagnoses(0.1)) == (1, 3)


def test_the_bytes_are_the_same_whatever_the_hash_seed_and_from_stdin_too(tmp_path):
    names = [f"copy-{number}" for number in range(8)]
    state = [change(0, obj) for name in names for obj in (job(name), running(owner=name))]
    data = encode([start(), *state, *(change(5, crashed(5, owner=name), "MODIFIED") for name in names), end(700)])
    (path := tmp_path / "crowd.jsonl").write_bytes(data)
    first = eventwatch("replay", path, "--progress", env={"PYTHONHASHSEED": "1"})
    environment = clean_environment({"PYTHONHASHSEED": "2"})
    argv = [*COMMAND, "replay", "-", "--progress"]
    second = subprocess.run(argv, input=gzip.compress(data), env=environment, capture_output=True, check=True)
    assert first.stdout.encode() == second.stdout
    assert {json.loads(line)["ownerName"] for line in first.stdout.splitlines()} == set(names)


def test_a_log_that_reaches_the_recorder_after_the_crash_is_read_as_it_would_be_live():
    assert quoted(play([*CRASH[:3], CRASH[4], logged(11.5, CAUSE, written=9), end(20)])) == [CAUSE]


def test_a_pod_does_not_inherit_the_log_of_its_namesake():
    again = [change(11, running(), "DELETED"), logged(11.5, CAUSE), change(12, running(uid="second"))]
    lines = play([*CRASH[:4], *again, logged(30, "error: other"), change(31, crashed(31, uid="second")), end(40)])
    assert quoted(lines) == ["error: other"]


def whole(text):
    return [{"message": text}]


@pytest.mark.parametrize(
    ("state", "options", "expected"),
    [
        ("running", {}, "new\nnewer\n"),
        ("running", {"previous": True}, "old\n"),
        ("running", {"since": T0 + 5.5}, "newer\n"),
        ("waiting", {"previous": True}, "new\nnewer\nlate\n"),
    ],
)
def test_a_query_gets_the_run_and_the_lines_that_a_kubelet_would_give(state, options, expected):
    logs = [logged(1, "old"), logged(4, "new", restart=1), logged(6, "newer", restart=1), logged(8, "late", restart=1)]
    player = load(reader([start(), change(0, rig.pod({state: {}}, restartCount=1)), *logs, end(9)]), T0 + 7)
    with player.source.view(lambda: None) as view:
        assert view.log(LogQuery(Ref(LOCAL, POD, "shop", "copy-a"), "c", whole, "", **options)) == whole(expected)


def test_a_kind_that_was_not_recorded_is_unknown_and_not_missing(tmp_path):
    (path := tmp_path / "jobs.jsonl").write_bytes(encode([start([("batch/v1", "Job")]), change(0, job()), end(30)]))
    done = eventwatch("replay", path)
    assert (done.returncode, done.stdout) == (0, "")
    assert "Pod objects in namespace shop" in done.stderr
    assert "ReplicationSource" not in done.stderr


def test_a_displaced_profile_and_the_kinds_of_a_users_profile_that_the_file_lacks_are_named(tmp_path):
    (profile := tmp_path / "mine.yaml").write_text(
        "{version: 1, name: mine, owners: [{apiVersion: batch/v1, kind: [Job, Jbo, Gadget], active: true, "
        "phases: [{name: Running}]}]}"
    )
    first = start()
    first["kinds"].append({"apiVersion": "batch/v1", "kind": "Jbo", "plural": ""})
    (path := tmp_path / "jobs.jsonl").write_bytes(encode([first, end(1)]))
    displaced, *lacking, _ = map(json.loads, eventwatch("replay", path, "--profile", profile).stderr.splitlines())
    assert "displaces the built-in profile job" in displaced["msg"]
    assert [entry["errorMessage"] for entry in lacking] == [
        "profile mine watches Jbo in batch/v1, which the cluster did not serve",
        "profile mine watches Gadget in batch/v1, which was not recorded",
    ]
    assert "lacks" not in eventwatch("replay", path).stderr


def test_a_namespace_with_no_owner_is_named(tmp_path):
    (path := tmp_path / "crash.jsonl").write_bytes(encode([*CRASH, end(20)]))
    warning = json.loads(eventwatch("replay", path, "-n", "shop,depot").stderr.splitlines()[0])
    assert ("holds no operation" in warning["msg"], warning["namespaces"]) == (True, "depot")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_cut_anywhere_replays_as_far_as_it_goes(pack):
    data, counts = pack(encode([*CRASH, end(20)])), []
    for size in range(len(data) - 12):
        try:
            cut = reader(data[:size])
        except UserError as error:
            assert "is not a recording" in str(error)
            assert not counts
            continue
        counts.append(len(list(cut)))
        assert cut.cut_short
    assert counts == sorted(counts)
    assert set(counts) == set(range(len(CRASH)))


def test_a_cut_file_says_so_and_exits_0(tmp_path):
    (path := tmp_path / "cut.gz").write_bytes(gzip.compress(encode([*CRASH, logged(15, "x" * 50), end(20)]))[:-12])
    done = eventwatch("replay", path, "--read-logs")
    assert (done.returncode, CAUSE in done.stdout, "cut short" in done.stderr) == (0, True, True)


def test_a_file_as_an_editor_saves_it_reads_the_same():
    data = encode([*CRASH, {"time": at(11), "type": "LATER", "new": 1}, end(20)])
    assert play(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n")) == play([*CRASH, end(20)]) != []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is not a recording"),
        (b"apiVersion: v1\nkind: Pod\n", "is not a recording"),
        (b"\x1f\x00\xff\xfe", "is not a recording"),
        (gzip.compress(b"[1]\n"), "is not a recording"),
        (b"[" * 100_000, "is not a recording"),
        (encode(CRASH[1:]), "is not a recording"),
        (encode([start(recording=2, kinds=[]) | {"kinds": "changed"}]), "version 2"),
        (encode([start()]) + b"oops\n" + encode([end(1)]), "file:2: the recording is damaged"),
        (encode([start(), {"time": "noon", "type": "END"}]), "'noon' is not a time"),
        (encode([start(), change(1, {"kind": "Pod"}), end(2)]), "file:2: .*apiVersion"),
        (encode([start(), change(1, job() | {"status": 3}), end(2)]), "file:2: .*status"),
        (encode([start(), end(1), start()]), "after its END"),
        (gzip.compress(encode([start()]) + b"x" * (MAX_LINE + 1), 1), "file:2: .* at most 16 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_replayed_is_refused_with_the_cause(data, message):
    with pytest.raises(UserError, match=message):
        play(data)


def test_a_refusal_is_one_line_and_exit_2(tmp_path):
    done = eventwatch("replay", tmp_path / "absent")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_what_is_held_follows_the_cluster_and_not_the_file():
    def held(turns):
        lines = [start()]
        for n in range(turns):
            pod = running(owner=f"job-{n}")
            event = {"apiVersion": "v1", "kind": "Event", "involvedObject": {"uid": str(n)}, "message": "x" * 500}
            lines += [change(n * 10, pod), change(n * 10, event), logged(n * 10, "y" * 500, pod=f"job-{n}-a")]
            lines += [change(n * 10 + 1, pod, "DELETED"), change(n * 10 + 1, event, "DELETED")]
        recording = reader(lines)
        registry._shared.cache_clear()
        registry._shared_owners.cache_clear()
        tracemalloc.start()
        player = load(recording)
        gc.collect()  # It also empties Python's free lists, which would count as held.
        size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        assert player.now == T0 + turns * 10 - 9
        return size

    # Both are long enough to fill the caches of shared metadata, which have a fixed size.
    assert held(4000) < 1.2 * held(1000)

"""Files in the forms in which people send them, and those that have to be skipped or refused."""

import bz2
import gzip
import json
import re
import tarfile
import textwrap
import zipfile

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from eventwatch.dump import logs, yaml_documents
from eventwatch.dump.contents import Contents
from eventwatch.dump.files import Given, Limits
from eventwatch.kinds.rules import CLAIM, JOB, POD
from eventwatch.model.errors import UserError
from eventwatch.model.objects import LOCAL, Cluster, Kind
from eventwatch.model.times import format_time, parse_time
from eventwatch.model.view import Query
from tests.dump import formats
from tests.dump.formats import FORMATS, as_list, as_yaml, pack, write
from tests.dump.samples import (
    MADE,
    MESSAGE,
    SEEN,
    ask,
    catalog,
    find,
    loaded,
    log,
    messages,
    snapshot,
    stored,
    stuck_job,
)

CLEAN = as_list(stuck_job())
JSON = json.dumps(yaml.safe_load(CLEAN), indent=4, ensure_ascii=False)
MIG_CLUSTER = Kind("migration.openshift.io/v1alpha1", "MigCluster")


def holds_the_job(dump):
    return (find(dump, JOB), find(dump, POD), messages(dump)) == (["copy"], ["copy-x"], [MESSAGE])


SAVED = {
    "yaml": CLEAN,
    "json": JSON,
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 json": JSON.replace("\n", "\r\n").encode("utf-16"),
    "bom": CLEAN.encode("utf-8-sig"),
    "bom json": JSON.encode("utf-8-sig"),
    "crlf and comments": f"# from the customer\n{CLEAN}\n# end\n".replace("\n", "\r\n"),
    "unquoted times": CLEAN.replace("'2026", "2026").replace("Z'", "Z"),
    "nulls": JSON.replace('"name": "copy-x",', '"name": "copy-x", "labels": null,'),
    "documents": "".join(f"---\n{as_yaml(obj)}" for obj in stuck_job()) + "---\n",
    "appended lists": "".join(as_list([obj]) for obj in stuck_job()),
    "appended json": "\n".join(json.dumps(obj, indent=2) for obj in stuck_job()),
    "json lines": "\n".join(map(json.dumps, stuck_job())),
    "array": as_yaml(stuck_job()),
    "redacted": CLEAN.replace("image: rsync", "image: ***HIDDEN***:5000/rsync"),
    "prompts": f"me@bastion:~$ kubectl get jobs,pods,events -o yaml\n{CLEAN}[me@bastion ~]$ \n",
    "prompt and json": f"PS C:\\Users\\me> kubectl get all -o json\r\n{JSON}\r\nPS C:\\Users\\me>",
    "warning": f"Warning: v1 Endpoints is deprecated in v1.33+; use: EndpointSlice\n{CLEAN}error: a: b\n",
    "fence": f"It hangs: see below.\n\n- one\n\n```yaml\n$ kubectl get\n{CLEAN}```\n\nAny idea?\n",
    "fences": "".join(f"The {obj['kind']}:\n~~~\n{as_list([obj])}~~~\n" for obj in stuck_job()),
    "commands": "".join(f"$ kubectl get {obj['kind']} -o yaml\n{as_list([obj])}" for obj in stuck_job()),
    "indented": f"Here it is\n\n{textwrap.indent(CLEAN, '    ')}\nThanks",
    "quoted": f"You wrote\n{textwrap.indent(CLEAN, '> ')}",
    "colours": re.sub(r"(\w+):", "\x1b[36m\\1\x1b[0m:", CLEAN.replace("10:", "10@").replace(":00Z", "@00Z")).replace(
        "@", ":"
    ),
    "no-break spaces": CLEAN.replace("  ", "\xa0 "),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2 -1": bz2.compress(CLEAN.encode(), 1),
    "nested": pack({"a/inner.zip": pack({"b.tgz": pack({"objects": CLEAN}, "tar.gz")}, "zip")}, "tar.xz"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(form, tmp_path):
    dump = loaded(write({"sent": SAVED[form]}, tmp_path) / "sent")
    assert holds_the_job(dump)
    assert (format_time(dump.now), dump.skipped) == (SEEN, [])


@pytest.mark.parametrize(
    "layout",
    [each for each in FORMATS if each not in (formats.mtv, formats.velero_debug)],
    ids=lambda layout: layout.__name__,
)
def test_each_layout_gives_its_objects_and_logs(layout, tmp_path):
    cluster = snapshot(logs={("shop", "copy-x", "main", False): "one\ntwo\n"})
    dump = loaded(write(layout(cluster), tmp_path / "sent", FORMATS[layout]))
    assert holds_the_job(dump)
    assert log(dump) == "one\ntwo\n"
    assert find(dump, POD, "quiet") == ([] if layout is not formats.crust_gather else "unreadable")
    assert find(dump, POD, "elsewhere") == "unreadable"


def test_cluster_info_on_stdout_has_lists_and_logs_in_one_stream(tmp_path):
    parts = formats.cluster_info(snapshot(logs={("shop", "copy-x", "main", False): "{\n"}))
    dump = loaded(write({"all.txt": "\n".join(text for _, text in parts)}, tmp_path))
    assert holds_the_job(dump)
    assert log(dump) == "{\n"


_VALUES = st.recursive(
    st.booleans() | st.integers(-(2**63), 2**63) | st.floats(allow_nan=False) | st.text(max_size=12)
    | st.sampled_from(["no", "1", "1e3", "~", "0x1f", "12:30", SEEN, ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("abno1 ", max_size=3), inner, max_size=3),
)  # fmt: skip


@settings(max_examples=100, derandomize=True, deadline=None)
@given(_VALUES)
def test_yaml_gives_back_what_was_written(value):
    written = {"spec": value, "again": value}
    assert list(yaml_documents.documents(as_yaml(written).encode())) == [written]


def test_the_newer_copy_counts_in_either_order(tmp_path):
    def claim(phase, **meta):
        return as_yaml(stored(CLAIM, "data", meta=meta, status={"phase": phase}))

    pairs = [
        (claim("Pending"), claim("Bound", resourceVersion="10")),
        (claim("Lost", resourceVersion="99"), claim("Bound", uid="new", creationTimestamp=SEEN)),
    ]
    for older, newer in pairs:
        write({"older": older, "newer": newer}, tmp_path)
        for order in (["older", "newer"], ["newer", "older"]):
            dump = loaded(*(tmp_path / name for name in order))
            (found,) = ask(dump, lambda view: view.find(Query(LOCAL, CLAIM, "shop")))
            assert found.status.phase == "Bound"


def test_events_of_the_newer_api_count_too(tmp_path):
    event = stuck_job()[2]
    new = {"apiVersion": "events.k8s.io/v1", "kind": "Event", "metadata": event["metadata"], "type": "Warning"}
    new |= {"regarding": event["involvedObject"], "note": MESSAGE, "reason": "FailedMount", "eventTime": SEEN}
    assert messages(loaded(write({"e.yaml": as_list([new])}, tmp_path))) == [MESSAGE]


def test_now_is_the_newest_time_that_has_happened(tmp_path):
    later = "2026-04-01T00:00:00Z"
    planned = stored(POD, "going", meta={"deletionTimestamp": later}, status={"nextSyncTime": later})
    absurd = stuck_job()[2] | {"lastTimestamp": "2999-01-01T00:00:00Z"}
    write({"a.yaml": CLEAN, "b.yaml": as_list([planned, absurd])}, tmp_path)
    assert format_time(loaded(tmp_path).now) == SEEN
    write({"timestamp": "2026-03-01 12:25:00.91 +0200 CEST m=+1.65\n"}, tmp_path)
    assert format_time(loaded(tmp_path).now) == "2026-03-01T10:25:00Z"
    assert loaded(tmp_path, at=5.0).now == 5


def test_each_cluster_of_an_mtc_dump_is_its_migcluster(tmp_path):
    here, there = (stored(MIG_CLUSTER, name, spec={"isHostCluster": name == "new"}) for name in ("new", "old"))
    host, remote = snapshot(here, there), snapshot(stored(POD, "far"))
    host.kinds[MIG_CLUSTER] = True
    dump = loaded(write([*formats.mtc(host), *formats.mtc(remote, "old")], tmp_path))
    assert find(dump, POD) == ["copy-x"]
    assert find(dump, POD, cluster=Cluster("old")) == ["copy-x", "far"]
    assert find(dump, POD, cluster=Cluster("third")) == "unreadable"
    assert find(loaded(tmp_path / "must-gather/clusters/old"), POD) == ["copy-x", "far"]


@pytest.mark.parametrize("form", ["folder", "tar"])
def test_a_log_is_served_as_the_api_would_serve_it(form, tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "TAIL_BYTES", 1 << 20)
    folder = "namespaces/shop/pods/copy-x"
    files = {
        "all.yaml": CLEAN,
        f"{folder}/main/main/logs/current.log": "unable to retrieve container logs for containerd://0a",
        f"{folder}/main/main/logs/previous.log": f"{MADE[:-1]}.000000000Z old\n{SEEN[:-1]}.000000000Z new\n",
        f"{folder}/main/main/logs/previous.insecure.log": "",
        f"{folder}/long/long/logs/current.log": "".join(f"line {number}\n" for number in range(300_000)),
    }
    dump = loaded(write(files, tmp_path / "sent", form))
    assert log(dump) == log(dump, previous=True) == "old\nnew\n"
    assert log(dump, since=parse_time(SEEN)) == "new\n"
    assert log(dump, "long").splitlines() == [f"line {number}" for number in range(298_000, 300_000)]
    assert log(dump, "long", since=1.0).startswith("line 2")
    assert log(dump, "long", previous=True) == log(dump, "other") == "unreadable"


def test_logs_past_the_room_for_them_are_unreadable(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "KEPT_BYTES", 1)
    cluster = snapshot(logs={("shop", "copy-x", name, False): "text\n" for name in ("main", "late")})
    dump = loaded(write(formats.troubleshoot(cluster), tmp_path / "sent", "zip"))
    assert (log(dump), log(dump, "late")) == ("text\n", "unreadable")
    assert "1 log" in dump.skipped[0]


BOMB = "apiVersion: v1\nkind: Pod\na0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)
)
DAMAGED = {
    "aliases expand": BOMB,
    "no anchor": "kind: Pod\nspec: &a [*a]\n",
    "nested more than": "kind: Pod\nspec: " + "[" * 150,
    "nest": "[" * 100_000,
    "breaks off": CLEAN[: CLEAN.index("  spec:")],
    "in the middle": "$ kubectl get\n" + as_yaml(stuck_job()[1]).replace("spec:", "spec:\n[snip] more"),
    "no apiVersion or no kind": as_yaml({key: value for key, value in stuck_job()[0].items() if key != "kind"}),
    "line ": JSON[:-40],
    "Pod odd: Expected": as_yaml(stored(POD, "odd", spec={"containers": "none"})),
    "no kind or no name": as_list([stored(POD, ""), stored(CLAIM, "data")]),
    "end-of-stream": gzip.compress(CLEAN.encode())[:-20],
    "not a zip": pack({"a": CLEAN}, "zip")[:-30],
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_damaged_and_foreign_files_are_skipped_and_counted(cause, tmp_path):
    files = {"good.yaml": CLEAN, "bad.yaml": DAMAGED[cause], "values.yaml": "replicas: 2", "a.png": b"\x89PNG\0"}
    dump = loaded(write(files, tmp_path))
    damaged, foreign = dump.skipped
    assert holds_the_job(dump)
    assert "1 damaged file" in damaged and "bad.yaml" in damaged and cause in damaged
    assert foreign.startswith("Skipped 2 files") or cause.startswith("Pod odd")


def test_a_torn_archive_gives_what_came_before_the_tear(tmp_path):
    whole = pack({"a.yaml": CLEAN, "b.yaml": "#" * 50_000}, "tar")
    dump = loaded(write({"sent.tar": whole[:30_000]}, tmp_path))
    assert holds_the_job(dump)
    assert "sent.tar" in dump.skipped[0]


def test_nothing_to_read_is_a_mistake(tmp_path):
    with pytest.raises(UserError, match=r"cannot read .*absent: No such file"):
        loaded(tmp_path / "absent")
    with pytest.raises(UserError, match="no Kubernetes objects in"):
        loaded(write({"notes.txt": "It hangs.\n"}, tmp_path) / "notes.txt")


DESCRIBED = "Name:         copy\nNamespace:    shop\nLabels:       a=b\nEvents:\n  Warning  Failed  x: y: z\n"
TABLE = "$ kubectl get pods\nNAME     READY   STATUS\ncopy-x   0/1     Pending\n"


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    ("text", "form"),
    [(DESCRIBED, "kubectl describe"), (DESCRIBED.encode("utf-16"), "kubectl describe"), (TABLE, "a table")],
)
def test_what_kubectl_prints_for_people_is_named(text, form, named, tmp_path):
    write({"sent.yaml": text}, tmp_path)
    with pytest.raises(UserError, match=f"(?s)sent.yaml is .*{form}.*kubectl get .* -o yaml"):
        loaded(tmp_path / "sent.yaml" if named else tmp_path)
    (sentence,) = loaded(write({"good.yaml": CLEAN}, tmp_path)).passed_over
    assert form in sentence


def test_links_are_not_followed(tmp_path):
    outside = write({"claim.yaml": as_list([stored(CLAIM, "outside")])}, tmp_path / "outside")
    sent = write({"all.yaml": CLEAN}, tmp_path / "sent")
    (sent / "file.yaml").symlink_to(outside / "claim.yaml")
    (sent / "folder").symlink_to(outside)
    with tarfile.open(tmp_path / "sent.tar", "w") as archive:
        archive.add(sent, "sent")
    with zipfile.ZipFile(tmp_path / "sent.zip", "w") as archive:
        archive.writestr("all.yaml", CLEAN)
        link = zipfile.ZipInfo("file.yaml")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, str(outside / "claim.yaml"))
    for path in (sent, tmp_path / "sent.tar", tmp_path / "sent.zip"):
        dump = loaded(path)
        assert holds_the_job(dump)
        assert (find(dump, CLAIM), dump.skipped) == ("unreadable", [])
    assert find(loaded(sent / "file.yaml"), CLAIM) == ["outside"]


def test_a_secret_is_not_kept(tmp_path):
    applied = {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}}
    objects = [*stuck_job(), stored(Kind("v1", "Secret"), "keys", meta=applied, data={"password": "hunter2"})]
    contents = Contents(catalog(), Limits(), lambda *_: None, also=lambda _: True)
    contents.walk.through(Given(str(write({"all.yaml": as_list(objects)}, tmp_path))))
    kept = repr(contents.clusters)
    assert "copy-x" in kept
    assert "hunter2" not in kept and "Secret" not in kept


@pytest.mark.parametrize("form", ["folder", "tar.gz", "zip"])
@pytest.mark.parametrize(
    ("limits", "words"),
    [
        (Limits(files=5), "limit of 5 files"),
        (Limits(unpacked_bytes=64 << 10), "limit of 64 KiB unpacked"),
        (Limits(file_bytes=16 << 10), "larger than 16 KiB"),
        (Limits(nesting=3), "nested more than 3 deep"),
    ],
)
def test_a_dump_past_a_limit_is_refused(form, limits, words, tmp_path):
    files = {f"{number}.yaml": CLEAN + "#" * 20_000 for number in range(6)}
    files["deep.tgz"] = pack({"deeper.tgz": pack({"a.yaml": CLEAN}, "tar.gz")}, "tar.gz")
    sent = write(files, tmp_path / "sent", form)
    assert holds_the_job(loaded(sent))
    with pytest.raises(UserError, match=words):
        loaded(sent, limits=limits)


def test_an_archive_that_states_a_huge_size_is_refused_unread(tmp_path):
    member = tarfile.TarInfo("zeros")
    member.size = 1 << 40
    with pytest.raises(UserError, match="limit of 16 GiB"):
        loaded(write({"sent.tar": member.tobuf(tarfile.GNU_FORMAT)}, tmp_path))

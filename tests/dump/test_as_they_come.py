"""Dumps as collectors write them and as people clean them: what is passed over is named, and gives no all-clear."""

import json

import pytest

from eventwatch.diagnosis.settings import Settings
from eventwatch.dump import logs
from eventwatch.explain.answer import Question
from eventwatch.explain.files import read
from eventwatch.explain.offline import survey_files
from eventwatch.kinds.rules import JOB, NAMESPACE, POD, ROUTE, SNAPSHOT
from eventwatch.model.errors import UserError
from eventwatch.model.events import EVENT
from eventwatch.model.objects import LOCAL, Kind, Ref
from eventwatch.model.times import parse_time
from eventwatch.model.view import LogQuery
from eventwatch.profiles.catalog import Catalog
from tests.dump import formats
from tests.dump.formats import Snapshot, as_list, as_yaml, write
from tests.dump.samples import MADE, SEEN, ask, catalog, find, loaded, log, snapshot, stored, stuck_job

BACKUP, VOLUME_BACKUP = Kind("velero.io/v1", "Backup"), Kind("velero.io/v1", "PodVolumeBackup")
CRD = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition")
DONE = stored(JOB, "done", meta={"labels": {"eventwatch": "true"}}, spec={})
DONE["status"] = {"conditions": [{"type": "Complete", "status": "True"}], "succeeded": 1}


def answer(*paths, at=SEEN, question=Question(), profiles=None):  # noqa: B008
    settings = Settings(profiles or Catalog(), read_logs=True, logs_optional=True)
    return survey_files(question, read([str(path) for path in paths], parse_time(at), settings.catalog), settings)


def reasons(survey):
    return {
        each.diagnosis.operation.owner.name: [cause.finding.evidence.reason for cause in each.causes()]
        for each in survey.explanations
    }


@pytest.fixture(params=["dump", "recording"])
def saved(request, tmp_path):
    def save(objects):
        if request.param == "dump":
            return write({"objects.yaml": as_list(objects)}, tmp_path) / "objects.yaml"
        kinds = {*catalog().kinds, *((obj["apiVersion"], obj["kind"]) for obj in objects)}
        start = {"type": "START", "recording": 1, "kinds": [{"apiVersion": v, "kind": k} for v, k in kinds]}
        lines = [start, *({"type": "ADDED", "object": obj} for obj in objects), {"type": "END"}]
        text = "".join(json.dumps({"time": SEEN} | line) + "\n" for line in lines)
        return write({"objects.jsonl": text}, tmp_path) / "objects.jsonl"

    return save


def with_uids(value, uid, *, in_references=True):
    """None removes them."""
    if isinstance(value, list):
        return [with_uids(item, uid, in_references=in_references) for item in value]
    if not isinstance(value, dict) or (not in_references and "kind" in value and "metadata" not in value):
        return value
    inner = {key: with_uids(item, uid, in_references=in_references) for key, item in value.items() if key != "uid"}
    return inner | ({"uid": uid} if uid and "uid" in value else {})


@pytest.mark.parametrize("in_references", [True, False])
@pytest.mark.parametrize("uid", [None, "REDACTED"])
def test_objects_without_their_own_uids_are_linked_by_name(uid, in_references, saved):
    other = json.loads(json.dumps(stuck_job()[:2]).replace("copy", "other"))
    other[1]["status"] = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    found = answer(saved(with_uids([*stuck_job(), *other], uid, in_references=in_references)))
    assert reasons(found) == {"copy": ["FailedMount"], "other": []}


@pytest.mark.parametrize(("named", "linked"), [(True, ["one-x"]), (False, [])])
def test_a_redacted_uid_in_a_label_is_resolved_or_named(named, linked, tmp_path):
    labels = {"velero.io/backup-uid": "X"} | ({"velero.io/backup-name": "one"} if named else {})
    objects = [stored(BACKUP, "one"), stored(BACKUP, "two"), stored(VOLUME_BACKUP, "one-x", meta={"labels": labels})]
    dump = loaded(write({"objects.yaml": as_list(with_uids(objects, "X"))}, tmp_path))
    assert find(dump, VOLUME_BACKUP, labels=(("velero.io/backup-uid", "Backup/shop/one"),)) == linked
    assert any("velero.io/backup-uid" in sentence for sentence in dump.passed_over) is not named


def test_an_owner_is_read_in_whichever_version_it_was_saved(saved):
    job, *rest = stuck_job()
    rest[0]["metadata"]["ownerReferences"][0]["apiVersion"] = "batch/v2"
    assert reasons(answer(saved([job | {"apiVersion": "batch/v2"}, *rest, DONE]))) == {"copy": ["FailedMount"]}


def test_an_owner_that_cannot_be_read_is_named_and_never_absent(tmp_path):
    odd = stuck_job()[0] | {"apiVersion": "batch/v2", "status": {"active": "some"}}
    write({"jobs.yaml": as_list([DONE, odd])}, tmp_path)
    assert answer(tmp_path).exit_code == 2
    with pytest.raises(UserError, match="in what could be read"):
        answer(tmp_path, question=Question("job", "copy"))


@pytest.mark.parametrize(
    ("version", "kind", "code"),
    [
        ("batch/v1", "Cronjob", 2),
        ("velero.io/v1", "Backups", 2),
        ("bacth/v1", "CronJob", 2),
        ("v1", "Job", 2),
        ("postgresql.cnpg.io/v1", "Widget", 0),
        ("velero.io/v1", "ServerStatusRequest", 0),
    ],
)
def test_a_misspelt_kind_gives_no_all_clear(version, kind, code, saved):
    found = answer(saved([DONE, stored(Kind(version, kind), "odd")]))
    assert (found.exit_code, any(f"{kind} in {version}" in each for each in found.unseen)) == (code, bool(code))


@pytest.mark.parametrize(("kind", "code"), [("Widget", 0), ("Wdgt", 2)])
def test_a_kind_misspelt_in_a_profile_gives_no_all_clear(kind, code, saved, tmp_path_factory):
    owner = {"apiVersion": "example.com/v1", "kind": kind, "active": False, "phases": [{"name": "Done", "idle": True}]}
    folder = write({"w.yaml": as_yaml({"version": 1, "name": "w", "owners": [owner]})}, tmp_path_factory.mktemp("w"))
    found = answer(saved([DONE, stored(Kind("example.com/v1", "Widget"), "a")]), profiles=Catalog([folder]))
    assert (found.exit_code, any("Profile w watches" in each for each in found.unseen)) == (code, bool(code))


@pytest.mark.parametrize(
    "text", ["", "It hangs.", as_yaml(formats.typed(JOB, [DONE]) | {"metadata": {"continue": "more"}})]
)
def test_a_named_file_that_is_not_all_read_gives_no_all_clear(text, tmp_path):
    write({"jobs.yaml": as_list([DONE]), "more.yaml": text}, tmp_path)
    assert answer(tmp_path / "jobs.yaml").exit_code == 0
    assert "more.yaml" in answer(tmp_path / "jobs.yaml", tmp_path / "more.yaml").unseen[0]


def velero(*more, logs=None, **status):
    status = {"phase": "InProgress", "startTimestamp": MADE, "progress": {"totalItems": 5, "itemsBackedUp": 5}} | status
    ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    spec = {"containers": [{"name": "velero"}]}
    objects = [
        stored(Kind("v1", "Namespace"), "velero", ""),
        stored(BACKUP, "b", "velero", spec={}, status=status),
        stored(POD, "velero-1", "velero", {"labels": {"deploy": "velero"}}, spec=spec, status=ready),
    ]
    kinds = {kind: True for kind in catalog().kinds if "velero" in kind.api_version or kind in (POD, EVENT, SNAPSHOT)}
    return Snapshot(kinds | {NAMESPACE: False}, [*objects, *more], logs or {})


@pytest.mark.parametrize("layout", [formats.velero_debug, formats.oadp], ids=lambda layout: layout.__name__)
def test_veleros_collectors_give_a_verdict_and_say_what_they_leave_out(layout, tmp_path):
    sent = write(layout(velero()), tmp_path / "bundle.tar.gz", "tar.gz")
    early, late = answer(sent), answer(sent, at="2026-03-01T19:00:00Z")
    assert (early.explanations[0].verdict, early.exit_code, reasons(late)) == ("running", 2, {"b": ["Stalled"]})
    (request,) = early.unseen
    assert "volumesnapshots" in request and "velero.io" not in request


def test_one_file_of_a_bundle_says_nothing_of_the_other_kinds(tmp_path):
    write(formats.velero_debug(velero()), tmp_path)
    assert find(loaded(tmp_path), VOLUME_BACKUP, "velero") == []
    assert find(loaded(*tmp_path.rglob("backups-*")), VOLUME_BACKUP, "velero") == "unreadable"


def _crd(plural, group, kind):
    return stored(CRD, f"{plural}.{group}", "", spec={"group": group, "names": {"kind": kind, "plural": plural}})


CRDS = [_crd("backups", "velero.io", "Backup"), _crd("policies", "kasten.io", "Policy")]
_FOLDER = "cluster-scoped-resources/apiextensions.k8s.io/customresourcedefinitions"
LISTED = {
    "list": {"crds.json": json.dumps(formats.typed(CRD, CRDS, bare=True))},
    "singles": {f"{_FOLDER}/{crd['metadata']['name']}.yaml": as_yaml(crd) for crd in CRDS},
    "names": {"crds.txt": "".join(f"{CRD.name.lower()}.apiextensions.k8s.io/{c['metadata']['name']}\n" for c in CRDS)},
}


@pytest.mark.parametrize("form", LISTED)
def test_a_kind_that_is_not_installed_is_never_asked_for(form, tmp_path):
    write(dict(formats.velero_debug(velero())) | LISTED[form], tmp_path)
    (request,) = answer(tmp_path).unseen
    assert "events" in request and "snapshot" not in request and "customresource" not in request
    dump = loaded(tmp_path)
    assert find(dump, ROUTE) == "unreadable", "OpenShift serves Routes without a CRD"
    assert Kind("kasten.io/v1", "policies" if form == "names" else "Policy") in dump.served


def test_crds_that_lack_a_kind_in_the_dump_are_not_all(tmp_path):
    write(dict(formats.velero_debug(velero())) | {"crds.yaml": as_list(CRDS[1:])}, tmp_path)
    assert find(loaded(tmp_path), SNAPSHOT) == "unreadable"


def test_a_log_without_its_pod_is_quoted_for_the_vm_that_failed(tmp_path):
    migration, plan = (Kind("forklift.konveyor.io/v1beta1", name) for name in ("Migration", "Plan"))
    vm = {
        "id": "vm-1",
        "name": "db",
        "phase": "Completed",
        "error": {"phase": "ConvertGuest", "reasons": ["See logs."]},
    }
    status = {"started": MADE, "completed": SEEN, "conditions": [{"type": "Failed", "status": "True"}], "vms": [vm]}
    objects = [
        stored(Kind("v1", "Namespace"), "shop", ""),
        stored(migration, "m", spec={"plan": {"name": "p"}}, status=status),
        stored(plan, "p", spec={"targetNamespace": "vms"}),
    ]
    logs = {("vms", f"p-{id_}-abcde", "v2v", False): f"virt-v2v: error: {id_} is full\n" for id_ in ("vm-1", "vm-12")}
    said = "".join(answer(write(formats.mtv(Snapshot({migration: True, plan: True}, objects, logs)), tmp_path)).unseen)
    assert "vm-1 is full" in said and "vm-12" not in said


@pytest.mark.parametrize("own", ["velero-bundle/backup_b.log", "oadp/namespaces/velero/velero.io/restores/r.log"])
def test_a_backups_own_log_is_read_as_part_of_the_servers(own, tmp_path):
    first, second, third = (f'time="2026-03-01T10:0{minute}:00Z" level=error msg="{minute}"\n' for minute in (1, 2, 3))
    files = dict(formats.velero_debug(velero(logs={("velero", "velero-1", "velero", False): second})))
    files |= {own: first + third, "velero-bundle/backup_old.log": first.replace("03-01", "02-01")}
    dump = loaded(write(files, tmp_path / "bundle.tar.gz", "tar.gz"))
    query = LogQuery(Ref(LOCAL, POD, "velero", "velero-1"), "velero", str.splitlines, "", since=parse_time(MADE))
    assert ask(dump, lambda view: view.log(query)) == (first + second + third).splitlines()


def test_only_the_last_lines_of_a_log_of_short_lines_are_held(tmp_path):
    text = "x\n" * 2 * logs.TAIL_LINES + "the end\n"
    dump = loaded(write(formats.troubleshoot(snapshot(logs={("shop", "copy-x", "main", False): text})), tmp_path))
    assert log(dump, since=0) == "x\n" * (logs.TAIL_LINES - 1) + "the end\n"


def test_the_cause_of_a_failed_backup_comes_from_its_own_log_when_the_servers_has_lost_it(tmp_path):
    failed = velero(phase="PartiallyFailed", errors=1, completionTimestamp=SEEN)
    line = 'time="2026-03-01T10:05:00Z" level=error msg="Error backing up item" backup=velero/b error="no space left"\n'
    write(dict(formats.velero_debug(failed)) | {"velero-bundle/backup_b.log": line}, tmp_path)
    (backup,) = answer(tmp_path).explanations
    assert any("no space left" in cause.finding.evidence.message for cause in backup.causes())


def test_some_namespaces_are_searched_and_the_rest_asked_for(tmp_path):
    dump = loaded(write(formats.oadp(velero()), tmp_path))
    assert find(dump, NAMESPACE, "") == ["velero"]
    assert [asked.kind for asked in dump.source.unanswered] == [NAMESPACE]

"""When an object that is not in the files is missing, and when nobody can tell."""

import json

import pytest

from eventwatch.kinds.rules import CLAIM, NAMESPACE, POD, SERVICE_ACCOUNT, SNAPSHOT, STORAGE_CLASS
from tests.dump import formats
from tests.dump.formats import as_list, as_yaml, typed, write
from tests.dump.samples import find, loaded, messages, snapshot, stored, stuck_job

JOB_AND_POD = as_list(stuck_job()[:2])
OTHER, FAR = stored(CLAIM, "other"), stored(CLAIM, "far", "depot")
NAMESPACES = as_list([stored(NAMESPACE, name, "") for name in ("default", "kube-system", "shop", "depot")])
MISSING, UNREADABLE = [], "unreadable"

# The files beside a Job and its pod, and what they say of a claim that they lack: in shop, and in depot.
CASES = {
    "nothing of the kind": ({}, UNREADABLE, UNREADABLE),
    "an empty answer to who knows what": ({"more.yaml": as_list([])}, UNREADABLE, UNREADABLE),
    "one claim by name": ({"more.yaml": as_yaml(OTHER)}, UNREADABLE, UNREADABLE),
    "one page of a list": (
        {"more.json": json.dumps(typed(CLAIM, [OTHER]) | {"metadata": {"continue": "x"}})},
        UNREADABLE,
        UNREADABLE,
    ),
    "a list with a claim that cannot be read": (
        {"more.yaml": as_list([OTHER, stored(CLAIM, "data", spec=[])])},
        UNREADABLE,
        UNREADABLE,
    ),
    "a list of one namespace": ({"more.yaml": as_list([OTHER])}, MISSING, UNREADABLE),
    "a list of another namespace": ({"more.yaml": as_list([FAR])}, UNREADABLE, MISSING),
    "a list of all namespaces": ({"more.yaml": as_list([stored(POD, "p", "third"), OTHER])}, MISSING, MISSING),
    "an empty typed list": ({"more.json": json.dumps(typed(CLAIM, []))}, MISSING, MISSING),
    "an empty typed list of a namespace": ({"shop/a.json": json.dumps(typed(CLAIM, []))}, MISSING, UNREADABLE),
    "an empty typed list named for a namespace": ({"x-shop.json": json.dumps(typed(CLAIM, []))}, MISSING, UNREADABLE),
    "an empty list named for its kind": ({"pvc.yaml": as_list([])}, MISSING, MISSING),
    "an empty list named for kind and namespace": ({"depot_pvc.yaml": as_list([])}, UNREADABLE, MISSING),
    "a list named for a kind that it has none of": ({"shop_pods+pvc.yaml": JOB_AND_POD}, MISSING, UNREADABLE),
    "a list named for all namespaces": ({"all-namespaces_pvc.yaml": as_list([OTHER])}, MISSING, MISSING),
    "a list of another cluster": (
        {"shop_pvc@old.yaml": as_list([]), "a@host.yaml": JOB_AND_POD},
        UNREADABLE,
        UNREADABLE,
    ),
    "a whole cluster, kind by kind": ({"a.yaml": as_list([OTHER]), "b.yaml": NAMESPACES}, MISSING, MISSING),
}


@pytest.mark.parametrize("case", CASES)
def test_what_the_files_say_of_a_claim_that_they_lack(case, tmp_path):
    files, *expected = CASES[case]
    dump = loaded(write({"job.yaml": JOB_AND_POD} | files, tmp_path))
    assert [find(dump, CLAIM, namespace, "data") for namespace in ("shop", "depot")] == expected


def test_single_objects_are_found_and_say_nothing_of_the_others(tmp_path):
    objects = [*stuck_job(), stored(STORAGE_CLASS, "slow", "")]
    dump = loaded(write({f"{number}.yaml": as_yaml(obj) for number, obj in enumerate(objects)}, tmp_path))
    assert find(dump, POD, link="uid-copy") == ["copy-x"]
    assert find(dump, POD, link="uid-other") == UNREADABLE
    assert find(dump, STORAGE_CLASS, "", "slow") == ["slow"]
    assert find(dump, STORAGE_CLASS, "") == UNREADABLE


def test_no_events_in_the_files_is_not_no_events(tmp_path):
    assert messages(loaded(write({"job.yaml": JOB_AND_POD}, tmp_path))) == UNREADABLE
    assert messages(loaded(write({"events.yaml": as_list([])}, tmp_path))) == []


@pytest.mark.parametrize(
    ("layout", "in_quiet"),
    [(formats.must_gather, UNREADABLE), (formats.crust_gather, MISSING), (formats.troubleshoot, MISSING)],
)
def test_a_collectors_files_are_all_there_were_unless_one_is_torn(layout, in_quiet, tmp_path):
    files = dict(layout(snapshot(stored(SNAPSHOT, "a"), stored(SNAPSHOT, "b"), stored(POD, "idle", "quiet"))))
    dump = loaded(write(files, tmp_path))
    assert [find(dump, SNAPSHOT, namespace, "c") for namespace in ("shop", "quiet")] == [MISSING, in_quiet]
    torn = next(path for path, text in files.items() if "uid-b" in text)
    assert find(loaded(write({torn: files[torn] + "  x: ["}, tmp_path)), SNAPSHOT, "shop", "b") == UNREADABLE


def test_a_must_gather_has_only_the_accounts_that_something_refers_to(tmp_path):
    files = {"namespaces/shop/core/serviceaccounts/operator.yaml": as_yaml(stored(SERVICE_ACCOUNT, "operator"))}
    assert find(loaded(write(files, tmp_path)), SERVICE_ACCOUNT, "shop", "mover") == UNREADABLE


def test_a_namespace_is_missing_only_from_a_list_of_them_all(tmp_path):
    some = loaded(write(formats.troubleshoot(snapshot()), tmp_path / "some"))
    assert [find(some, NAMESPACE, "", "new"), find(some, POD, "new"), find(some, CLAIM, "")] == [UNREADABLE] * 3
    cluster = snapshot(*(stored(NAMESPACE, name, "") for name in ("default", "kube-system")))
    every = loaded(write(formats.troubleshoot(cluster), tmp_path / "every"))
    assert [find(every, NAMESPACE, "", "new"), find(every, POD, "new"), find(every, CLAIM, "")] == [MISSING] * 3


def test_a_search_by_label_is_answered_from_several_namespaces_but_not_from_one(tmp_path):
    labels = (("name", "operator"),)
    assert find(loaded(write({"job.yaml": JOB_AND_POD}, tmp_path / "one")), POD, "", labels=labels) == UNREADABLE
    assert find(loaded(write(formats.must_gather(snapshot()), tmp_path / "two")), POD, "", labels=labels) == MISSING

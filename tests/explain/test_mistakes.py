"""How an owner may be spelled, and what explain does when it cannot find it or cannot look."""

import json

import pytest

from tests.support.accounts import Account, kubeconfig_for, rule
from tests.support.builders import kubernetes as k

JOBS = rule("list", "jobs", group="batch")


def test_a_kind_is_spelled_in_any_way_that_kubectl_takes(stuck_job, explain):
    for words in (["JOB/copy"], ["jobs/copy"], ["job.batch/copy"], ["jobs.v1.batch/copy"], ["Job", "copy"]):
        assert explain(*words, "-n", "shop").stdout.startswith("Job shop/copy is stuck"), words


def test_a_short_name_is_the_clusters(stage, explain):
    stage.put(k.claim(storageClassName=None))
    result = explain("pvc/data", "-n", "shop")
    assert result.stdout.startswith("PersistentVolumeClaim shop/data ")


def test_the_namespace_is_that_of_the_context_unless_a_flag_or_variable_names_one(stuck_job, explain, tmp_path):
    config = json.loads(stuck_job.plane.kubeconfig.read_text())
    config["contexts"][0]["context"]["namespace"] = "shop"
    (path := tmp_path / "config").write_text(json.dumps(config))
    assert explain("job/copy", "--kubeconfig", path).returncode == 1
    assert explain("job/copy", "--kubeconfig", path, "-n", "default").returncode == 2
    assert explain("job/copy", EVENTWATCH_NAMESPACE="default,shop").returncode == 1


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (["job/cop", "-n", "shop"], "there is no Job named cop in namespace shop; did you mean copy?"),
        (["job/copy"], "there is no Job named copy in namespace default; -A looks in every namespace"),
        (["replicationsorce/db"], "did you mean replicationsource?"),
        (["gizmo/web"], "there is no kind 'gizmo' in this cluster"),
        (["secret/web"], "does not read 'secret'"),
        (["job/copy", "-l", "a=b"], "either a name or a selector"),
        (["-l", "a=b=c"], "-l: cannot read"),
        (["job/"], "is not of the form KIND/NAME"),
        (["job/a", "job/b"], "is not of the form KIND/NAME"),
        (["-n", "Shop!"], "is not the name of a namespace"),
        (["-o", "yaml"], "'yaml' is not one of"),
        (["--context", "prod"], "has no context named prod"),
    ],
)
def test_a_mistake_is_one_line_that_names_it(stuck_job, explain, args, complaint):
    result = explain(*args)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert complaint in result.stderr


def test_on_a_cluster_without_operators_the_list_is_empty_and_a_named_kind_is_called_absent(new_plane, explain):
    bare = ["--kubeconfig", new_plane(crds=()).kubeconfig]
    assert explain("-A", *bare).returncode == 0
    assert "this cluster has no kind MigMigration" in explain("migmigrations/move", *bare).stderr


def test_a_server_that_is_down_frozen_or_refuses_the_token_is_never_an_empty_list(plane, new_relay, explain):
    down, frozen = new_relay(plane), new_relay(plane)
    down.cut()
    frozen.freeze()
    for kubeconfig, complaint in (
        (kubeconfig_for(plane, port=down.port), "cannot read from"),
        (kubeconfig_for(plane, port=frozen.port), "does not answer"),
        (kubeconfig_for(plane, "expired"), "cannot sign in"),
    ):
        for target in ("-A", "job/copy"):
            result = explain(target, "--kubeconfig", kubeconfig)
            assert (result.returncode, result.stdout, complaint in result.stderr) == (2, "", True)


def test_an_owner_that_may_not_be_listed_is_not_called_missing(stuck_job, explain):
    result = explain("job/copy", "-n", "shop", "--kubeconfig", Account(stuck_job).kubeconfig)
    assert (result.returncode, "may not list jobs.batch in namespace shop" in result.stderr) == (2, True)


def test_what_it_could_not_see_is_never_called_healthy_and_hides_no_finding(stuck_job, explain, audit):
    stuck_job.act(objects=[k.job("archive", age=30), k.pod("Job/shop/archive", k.running(20), "archive-1")])
    account = Account(stuck_job, [JOBS, rule("list", "pods serviceaccounts")], namespace="shop")
    flags = ["-n", "shop", "--kubeconfig", account.kubeconfig]
    blind = explain("job/copy", *flags)
    assert (blind.returncode, blind.stdout.splitlines()[0]) == (2, "Job shop/copy could not be fully checked")
    assert ("list events in namespace shop" in blind.stdout, "No finding" in blind.stdout) == (True, False)

    account.grant([rule("list", "events")], namespace="shop")
    partly = explain("job/copy", *flags)
    assert (partly.returncode, "Cause: FailedMount" in partly.stdout) == (1, True)
    assert "may not list nodes" in partly.stdout
    listed = json.loads(explain("jobs", "-o", "json", *flags).stdout)
    assert [operation["state"] for operation in listed["operations"]] == ["stuck", "unknown"]
    assert "may not list nodes" in listed["unseen"][0]

    account.grant([rule("list", "nodes events")])
    assert explain("job/archive", *flags).returncode == 0
    assert {request.verb for request in audit.requests() if request.resource} == {"list"}


def test_a_profile_whose_expression_fails_gives_unknown(stage, explain, tmp_path):
    stage.put(k.job("archive", age=30))
    owner = {"apiVersion": "batch/v1", "kind": "Job", "active": "owner.status.absent > 1"}
    (path := tmp_path / "job.yaml").write_text(json.dumps({"version": 1, "name": "job", "owners": [owner]}))
    result = explain("-A", "--profile", path)
    assert (result.returncode, result.stdout.split()[:2]) == (2, ["unknown", "job/archive"])
    assert "An expression of profile job fails on Job shop/archive" in result.stdout

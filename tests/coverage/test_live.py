"""The command and the metric, on a real API server."""

import json

import pytest

from tests.cluster.rig import eventually, launch, series
from tests.support.accounts import Account, rule
from tests.support.builders import kubernetes as k
from tests.support.builders import volsync
from tests.support.builders.backups import backup, schedule, upload
from tests.support.daemon import eventwatch

__all__ = ["launch"]

# The server dates the claims now, so the run has to end after that.
RUN = backup(phase="PartiallyFailed", age=-600, errors=1)


@pytest.fixture
def staged(stage):
    claims = [k.claim(name, meta={"namespace": namespace}) for namespace, name in map(str.split, CLAIMS)]
    uploads = upload(RUN), upload(RUN, "wiki/data", "Failed", message="no space left \x1b[2J")
    template = {"includedNamespaces": ["shop", "wiki"], "snapshotMoveData": True}
    synced = volsync.source(status=volsync.idle(-600), meta={"namespace": "docs"})
    stage.act(objects=[*claims, schedule(template), RUN, *uploads, synced])
    return stage


CLAIMS = ["shop data", "wiki data", "docs data", "docs scratch"]


def coverage(kubeconfig, *args):
    result = eventwatch("coverage", *args, env={"KUBECONFIG": str(kubeconfig), "COLUMNS": ""})
    assert "Traceback" not in result.stderr, result.stderr
    return result


def states(result):
    return {f"{claim['namespace']}/{claim['name']}": claim["state"] for claim in json.loads(result.stdout)["claims"]}


def test_the_table_has_the_worst_first_and_one_namespace_has_its_own_verdict(staged, plane):
    result = coverage(plane.kubeconfig, "-A")
    summary, _, _, first, *_ = result.stdout.splitlines()
    assert (result.returncode, summary) == (1, "4 claims: 1 failing, 1 unprotected, 2 ok")
    assert first.split()[:3] == ["failing", "wiki/data", "schedule/nightly"]
    assert "no space left" in first and "\x1b" not in result.stdout

    result = coverage(plane.kubeconfig, "-n", "shop", "-o", "json")
    (claim,) = json.loads(result.stdout)["claims"]
    assert (result.returncode, claim["state"]) == (0, "ok")
    assert claim["protectedBy"] == [{"kind": "Schedule", "namespace": "velero", "name": "nightly"}]
    assert claim["lastSuccessTime"] == staged.read("Backup/velero/nightly-0")["status"]["completionTimestamp"]


def test_a_user_who_cannot_see_velero_is_told_so(staged):
    account = Account(staged, [])
    rules = [rule("list", "persistentvolumeclaims pods"), rule("list", "cronjobs", "batch")]
    account.grant([*rules, rule("list", "replicationsources", "volsync.backube")], namespace="docs")
    result = coverage(account.kubeconfig, "-n", "docs", "-o", "json")
    assert (result.returncode, states(result)) == (2, {"docs/data": "ok", "docs/scratch": "unknown"})
    assert "schedules.velero.io" in " ".join(json.loads(result.stdout)["unseen"])

    result = coverage(account.kubeconfig, "-n", "shop")
    assert (result.returncode, result.stdout) == (2, "")
    assert "persistentvolumeclaims" in result.stderr


def test_the_metric_follows_the_claims_of_a_shard_whose_backups_lie_outside_it(staged, launch):
    daemon = launch("--coverage", "-n", "shop,wiki", only="velero")

    def counts():
        found = series(daemon)
        return {(its["data_namespace"], its["state"]): n for name, its, n in found if name == "eventwatch_claims"}

    eventually(lambda: counts() == {("shop", "ok"): 1, ("wiki", "failing"): 1})
    staged.patch("PersistentVolumeClaim/wiki/data", metadata={"annotations": {"eventwatch/no-backup": "a cache"}})
    eventually(lambda: counts() == {("shop", "ok"): 1, ("wiki", "exempt"): 1}, 90)

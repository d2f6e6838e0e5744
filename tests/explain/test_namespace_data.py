"""A namespace means its data too."""

import pytest

from eventwatch.explain.answer import Question
from eventwatch.explain.files import Files
from eventwatch.explain.offline import survey_files
from eventwatch.explain.screen import rendered
from tests.support.accounts import Account, rule
from tests.support.builders import kubernetes as k
from tests.support.builders.backups import MOVE, backup, night, schedule, upload
from tests.support.world import World


def listed(namespace, *objects):
    world = World()
    world.act({"objects": list(objects)})
    survey = survey_files(Question(namespaces=(namespace,), upward=True), Files(world.source, True), world.settings)
    return survey.exit_code, rendered(survey, named=False)


def shared_run(days=0, **options):
    run = backup(phase="PartiallyFailed", days=days, errors=2, **options)
    failed = (
        upload(run, "wiki/data", "Failed", message="no repository"),
        upload(run, "crm/db", "Failed", message="disk full"),
    )
    return [run, upload(run), *failed]


@pytest.mark.parametrize(
    ("namespace", "own", "other"), [("wiki", "no repository", "disk full"), ("crm", "disk full", "no repository")]
)
def test_last_nights_failure_is_listed_with_the_namespaces_own_cause(namespace, own, other):
    code, said = listed(namespace, schedule(), *shared_run())
    assert code == 1
    assert "backup/nightly-0 -n velero" in said and f"for volume {namespace}/" in said
    assert own in said and other not in said


def test_a_failure_for_other_namespaces_alone_is_not_listed_however_long_it_lasts():
    assert listed("shop", schedule(), *(obj for days in range(4) for obj in shared_run(days)))[0] == 0


def test_a_run_that_is_stuck_on_another_namespace_is_only_running():
    run = backup(phase="WaitingForPluginOperations", age=7200)
    objects = run, upload(run), upload(run, "wiki/data", "Accepted")
    assert (listed("shop", *objects)[0], listed("wiki", *objects)[0]) == (0, 1)


def test_a_failure_that_was_made_good_or_leaves_the_namespace_out_is_not_listed():
    assert listed("shop", schedule(), *night(1, "Failed"), *night())[0] == 0
    elsewhere = MOVE | {"excludedNamespaces": ["sh*"]}
    assert listed("shop", schedule(elsewhere), backup(elsewhere, "Failed", failureReason="no bucket"))[0] == 0


def test_a_user_whose_rights_do_not_reach_the_backups_is_told_so(stage, explain):
    run = backup(phase="Failed", age=120, of=None, failureReason="no bucket")
    stage.act(objects=[k.namespace(), run])
    result = explain("-n", "shop", "--only", "velero")
    assert (result.returncode, "no bucket" in result.stdout) == (1, True)

    account = Account(stage, [rule("list", "*", "velero.io")], namespace="shop")
    result = explain("-n", "shop", "--only", "velero", KUBECONFIG=str(account.kubeconfig))
    assert result.returncode == 2
    assert "backups.velero.io" in result.stderr
